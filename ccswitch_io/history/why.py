"""Explains a session or an account at some time, with the ranking as it stood."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ccswitch_core import actions as do
from ccswitch_core.events import Clock
from ccswitch_core.evolve import evolve
from ccswitch_core.present import explain
from ccswitch_core.state import Session, State
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.errors import Problem
from ccswitch_io.history import lines, naming
from ccswitch_io.history.steps import Step, steps
from ccswitch_io.store import codec

DECISIONS_SHOWN = 5
_DECISIONS = (do.Place, do.Respawn, do.Park, do.Stay, do.MoveFailed)


class Decision(NamedTuple):
    seq: int
    action: do.Action
    # Just before it, with the moves chosen earlier in the same step counted.
    state: State


class _Past:
    """What the log says of one name, which may be an account's or a session's."""

    def __init__(self, word: str) -> None:
        self.word = word
        self.state = State()
        self.session: Session | None = None
        self.decisions: deque[Decision] = deque(maxlen=DECISIONS_SHOWN)
        self.move: Decision | None = None

    def take(self, step: Step, only: str | None) -> None:
        self.state = step.after
        for decision in _decisions(step):
            if self._concerns(decision.action, only):
                self.decisions.append(decision)
                if isinstance(decision.action, do.Place | do.Respawn):
                    self.move = decision

    def _concerns(self, action: do.Action, only: str | None) -> bool:
        if only:
            return lines.session_of(action) == only
        return self.word in (getattr(action, "account", None), getattr(action, "to", None))


def _decisions(step: Step) -> Iterator[Decision]:
    if not any(isinstance(action, _DECISIONS) for action in step.batch.actions):
        return
    state = step.seen
    for seq, action in enumerate(step.batch.actions, step.batch.first_seq + len(step.batch.events)):
        if isinstance(action, _DECISIONS):
            yield Decision(seq, action, state)
        state = evolve(state, action)


def explanation(path: Path, word: str, at_ms: int, now: State | None) -> dict[str, Any]:
    """`now` is the state at `at_ms`, where that is the present and so ahead of the log."""
    past, session = _read(path, word, at_ms, now)
    state = now or evolve(past.state, Clock(now_ms=at_ms))
    live = state.sessions.get(session.id) if session else None
    if session is None:
        verdict = explain.account(state, word)
    else:
        verdict = explain.session(state, live) if live else "it had ended"
    return {
        "at": rfc3339(at_ms),
        "session": session and session.id,
        "pane": session and session.launch.pane,
        "account": (live or session).account if session else word,
        "verdict": verdict,
        "doubts": explain.proof(state, live) if live else None,
        # They can hold what a person typed, so the log has none.
        "losses": [],
        "ranking": [row._asdict() for row in explain.ranked(state, live)],
        "last_move": past.move and _with_ranking(past.move),
        "decisions": [_as_json(decision) for decision in past.decisions],
    }


def _read(path: Path, word: str, at_ms: int, now: State | None) -> tuple[_Past, Session | None]:
    if now and word not in now.policy.accounts and naming.candidates(now.sessions.values(), word):
        session: Session | None = naming.one(now.sessions.values(), word)
    else:
        session = None if now and word in now.policy.accounts else _last_known(path, word, at_ms)
    past = _Past(word)
    for step in steps(path, until_ms=at_ms):
        past.take(step, session.id if session else None)
    return past, session


def _last_known(path: Path, word: str, at_ms: int) -> Session | None:
    """The latest session of that name, since panes are used again. None if it is an account's."""
    latest: list[Session] = []
    is_account = False
    for step in steps(path, until_ms=at_ms):
        is_account = is_account or word in step.after.policy.accounts
        latest = naming.candidates(step.after.sessions.values(), word) or latest
    if not (is_account or latest):
        raise Problem(f"the log knows no session or account called {word} by that time")
    return None if is_account else naming.one(latest, word)


def _as_json(decision: Decision) -> dict[str, object]:
    line = lines.text(decision.action) or codec.tag(decision.action)
    return lines.as_json(decision.seq, decision.state.now_ms, decision.action, line)


def _with_ranking(decision: Decision) -> dict[str, object]:
    mover = decision.state.sessions.get(lines.session_of(decision.action) or "")
    ranking = [row._asdict() for row in explain.ranked(decision.state, mover)]
    return {**_as_json(decision), "ranking": ranking}
