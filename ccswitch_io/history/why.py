"""Explains a session or an account at some time, with the ranking as it stood."""

from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from ccswitch_core import actions as do
from ccswitch_core.assess import pools
from ccswitch_core.events import Clock
from ccswitch_core.evolve import evolve
from ccswitch_core.present import explain
from ccswitch_core.state import Session, State
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.history import lines, naming, states, why_ended, why_pool, why_search
from ccswitch_io.history.why_ended import Bearer
from ccswitch_io.history.why_search import Line, Span
from ccswitch_io.store import codec, stretches


def explanation(path: Path, word: str, at_ms: int, now: State | None) -> dict[str, Any]:
    """`now` is the state at `at_ms`, where that is the present and so ahead of the log."""
    if now:
        point, state = None, now
    else:
        point = states.at(path, at_ms)
        state = evolve(point.state, Clock(now_ms=at_ms))
    session, skipped = _present(state, word) or why_ended.last_bearer(_spans(path, point), word)
    spans = islice(_spans(path, point), skipped, None)
    past = why_search.latest(spans, session.id if session else word, of_session=bool(session))
    return {
        "at": rfc3339(at_ms),
        **(_of_session(state, session) if session else _of_account(state, word)),
        # They can hold what a person typed, so the log has none.
        "losses": [],
        "last_move": past.move and _with_ranking(past.move),
        "decisions": [_as_json(line, session or _subject(line, state)) for line in past.decisions],
        "restores": [_as_json(line, session) for line in past.restores],
    }


def _present(state: State, word: str) -> Bearer | None:
    """An account comes first, then a session that runs, then one that is lost."""
    if word in state.policy.accounts:
        return Bearer(None)
    for sessions in ([*state.sessions.values()], [k.session for k in state.lost.values()]):
        if naming.candidates(sessions, word):
            return Bearer(naming.one(sessions, word))
    return None


def _spans(path: Path, until: states.Point | None) -> Iterator[Span]:
    """Newest first."""
    parts = stretches.newest_first(path)
    if until is None:
        yield from map(Span, parts)
    elif last := until.part:
        yield Span(last, until.seq)
        older = dropwhile(lambda part: part.first_line != last.first_line, parts)
        yield from map(Span, islice(older, 1, None))


def _of_session(state: State, session: Session) -> dict[str, Any]:
    live, lost = state.sessions.get(session.id), state.lost.get(session.id)
    if live:
        session, verdict = live, explain.session(state, live)
    elif lost:
        session, verdict = lost.session, explain.lost(state, lost)
    else:
        verdict = "it had ended"
    return {
        "session": session.id,
        "label": session.label,
        "pane": session.launch.pane,
        "account": session.account,
        "status": "live" if live else "lost" if lost else "ended",
        "pool": pools.pool_of(state.policy, session.launch),
        "pool_why": why_pool.cause(state.policy, session.launch),
        "pools": _pools_with(state, session.account),
        "priority": session.priority.value,
        "verdict": verdict,
        "doubts": explain.proof(state, live) if live else None,
        "ranking": _ranking(state, session),
    }


def _of_account(state: State, name: str) -> dict[str, Any]:
    """It is ranked, as in its verdict, among the accounts that it competes with."""
    owner = pools.owner(state.policy, name)
    rivals = pools.accounts_of(state.policy, owner)
    return {
        **dict.fromkeys(("session", "label", "pane")),
        "account": name,
        "status": None,
        "pool": owner,
        "pool_why": None,
        "pools": _pools_with(state, name),
        "priority": None,
        "verdict": explain.account(state, name),
        "doubts": None,
        "ranking": [row for row in _ranking(state, None) if row["account"] in rivals],
    }


def _pools_with(state: State, account: str) -> list[dict[str, object]] | None:
    """None where no pools are configured."""
    every = state.policy.pools.items()
    found = [{"name": n, "exclusive": p.exclusive} for n, p in every if account in p.accounts]
    return found if every else None


def _ranking(state: State, session: Session | None) -> list[dict[str, object]]:
    return [row._asdict() for row in explain.ranked(state, session)]


def _as_json(line: Line, session: Session | None) -> dict[str, object]:
    text = lines.text(line.entry) or codec.tag(line.entry)
    fields = lines.as_json(line.seq, line.at_ms, line.entry, text)
    return {**fields, "label": session and session.label}


def _subject(line: Line, state: State) -> Session | None:
    """The line's session as `state` has it or, if it had ended by then, as it was at the line."""
    known = state.sessions.get(lines.session_of(line.entry) or "")
    if known or not isinstance(line.entry, do.Place):
        return known or _mover(line, states.before(line.part, line.seq))
    return _mover(line, State(now_ms=line.at_ms))


def _mover(line: Line, before: State) -> Session | None:
    """A session that is being placed is not in the state yet."""
    state = evolve(before, line.entry) if isinstance(line.entry, do.Place) else before
    return state.sessions.get(lines.session_of(line.entry) or "")


def _with_ranking(line: Line) -> dict[str, object]:
    state = states.before(line.part, line.seq)
    mover = _mover(line, state)
    pool = mover and pools.pool_of(state.policy, mover.launch)
    return {**_as_json(line, mover), "pool": pool, "ranking": _ranking(state, mover)}
