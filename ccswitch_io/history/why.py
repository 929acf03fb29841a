"""Explains a session or an account at some time, with the decisions that led there."""

from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.assess import pools
from ccswitch_core.evolve import evolve, fold
from ccswitch_core.facts import Launch
from ccswitch_core.policy import Policy
from ccswitch_core.present import explain
from ccswitch_core.state import Session, State
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.errors import Problem
from ccswitch_io.history import lines, naming, readers, timeline
from ccswitch_io.history.readers import Line, as_logged, backward, evolve_quickly, tag_of, tags
from ccswitch_io.store import archive, codec

SHOWN = 5
_DECISIONS = (do.Place, do.Respawn, do.Park, do.Stay, do.MoveFailed)
_RESTORES = (on.Gone, on.Rebooted, do.Restore, on.Reopened, do.RestoreFailed, on.Forgotten)
# The lines that can give a name to a session or an account.
_NAMING = tags(
    on.Checkpoint, on.PolicySet, do.Place, on.Launched, on.WindowSeen, on.RegistrySeen, on.Hooked
)


class _Past(NamedTuple):
    """The subject's last placement or move, and its latest lines, oldest first."""

    move: Line | None
    decisions: list[Line]
    restores: list[Line]


def explanation(path: Path, word: str, at_ms: int, now: State | None) -> dict[str, Any]:
    """What `why --json` prints of the session or account that `word` names.

    To explain the present, pass its state as `now`.
    """
    state, until_seq = (now, None) if now else _state_at(path, at_ms)
    session = _subject(path, word, state, until_seq)
    found = _past(path, session, word, until_seq)
    shown = sorted((*found.decisions, *found.restores))
    ids = {lines.session_of(line.entry) or "" for line in shown}
    if session:
        labels = {session.id: session.label}
    else:
        labels = timeline.last_labels(path, ids, state, shown[0].seq if shown else 0, until_seq)
    return {
        "at": rfc3339(at_ms),
        **(_of_session(state, session) if session else _of_account(state, word)),
        # Losses can hold what a person typed, so the log has none. The caller adds them.
        "losses": [],
        "last_move": found.move and _with_ranking(found.move),
        "decisions": [_as_json(line, labels) for line in found.decisions],
        "restores": [_as_json(line, labels) for line in found.restores],
    }


def _state_at(path: Path, at_ms: int) -> tuple[State, int]:
    """The state at that time, and the seq of the last line before it."""
    state, seq = State(), 0
    begun = (part for part in archive.parts(path) if part.began_ms <= at_ms)
    for step in readers.forward(islice(begun, 1), evolve_quickly):
        if step.at_ms > at_ms:
            break
        state, seq = step.after, step.batch.end.seq
    return evolve(state, on.Clock(now_ms=at_ms)), seq


def _subject(path: Path, word: str, state: State, until_seq: int | None) -> Session | None:
    """The session that `word` names, or None if it names an account.

    An account comes first, then a session that runs, then one that is lost. Otherwise the word
    means whatever had that name last, since panes and folders are used again.
    """
    if word in state.policy.accounts:
        return None
    for sessions in ([*state.sessions.values()], [each.session for each in state.lost.values()]):
        if naming.candidates(sessions, word):
            return naming.one(sessions, word)
    # A tmux window's label is logged in two pieces.
    first, *others = map(as_logged, word.split(":"))

    def wanted(text: bytes) -> bool:
        return tag_of(text) in _NAMING and all(each in text for each in others)

    searched = None
    for line in backward(path, wanted, until_seq=until_seq, having=first):
        has_policy = isinstance(line.entry, on.Checkpoint | on.PolicySet)
        if has_policy and word in evolve(State(), line.entry).policy.accounts:
            return None
        if line.part != searched and _may_name(line.entry, word):
            searched = line.part
            if sessions := _last_called(line.part, word, until_seq):
                return naming.one(sessions, word)
    raise Problem(f"the log knows no session or account called {word} by that time")


def _may_name(entry: codec.Entry, word: str) -> bool:
    """True if the entry seems to give that name to a session. Only the state can tell for sure."""
    match entry:
        case on.WindowSeen(window=window):
            return word in (window.label, window.name, f"{window.session}:{window.index}")
        case on.RegistrySeen() if word == entry.name:
            return True
        case on.RegistrySeen() | on.Hooked():
            return (entry.conversation or "").startswith(word)
    return bool(naming.candidates(lines.sessions_in(entry), word))


def _last_called(part: archive.Part, word: str, until_seq: int | None) -> list[Session]:
    """The last sessions in that part of the log to have the name, each as it last was."""
    found: list[Session] = []
    for step in readers.forward([part], _evolve_names):
        if until_seq is not None and step.batch.end.seq > until_seq:
            break
        if step.after.sessions is not step.before.sessions:
            found = naming.candidates(step.after.sessions.values(), word) or found
    return found


def _evolve_names(state: State, entry: codec.Entry) -> State:
    """Like `evolve`, but without the readings and turns, which start, end and name no session."""
    routine = isinstance(entry, on.Tick | on.Metered | on.Probed | on.TranscriptSeen)
    return state if routine else evolve(state, entry)


def _past(path: Path, session: Session | None, account: str, until_seq: int | None) -> _Past:
    move = None
    decisions: list[Line] = []
    restores: list[Line] = []
    for line in _lines_about(path, session, account, until_seq):
        if not isinstance(line.entry, _DECISIONS):
            if lines.text(line.entry):
                restores.append(line)
            continue
        if move and len(decisions) >= SHOWN:
            break
        decisions.append(line)
        if move is None and isinstance(line.entry, do.Place | do.Respawn):
            move = line
    return _Past(move, decisions[:SHOWN][::-1], restores[:SHOWN][::-1])


def _lines_about(
    path: Path, session: Session | None, account: str, until_seq: int | None
) -> Iterator[Line]:
    """The decisions and restores of the session, or else of the account, newest first."""
    name, kinds = as_logged(session.id if session else account), tags(*_DECISIONS, *_RESTORES)
    for line in backward(path, lambda text: tag_of(text) in kinds, 0, until_seq, having=name):
        entry = line.entry
        if session is None:
            if account in (getattr(entry, "account", None), getattr(entry, "to", None)):
                yield line
        elif lines.session_of(entry) == session.id:
            yield line
            if isinstance(entry, do.Place) and entry.launch.number == 1:
                return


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
        "pool_why": _pool_cause(state.policy, session.launch),
        "pools": _pools_with(state, session.account),
        "priority": session.priority.value,
        "verdict": verdict,
        "doubts": explain.proof(state, live) if live else None,
        "ranking": _ranking(state, session),
    }


def _of_account(state: State, name: str) -> dict[str, Any]:
    """The ranking has only the accounts that this one competes with."""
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
    """The pools that have the account, or None if no pools are configured."""
    every = state.policy.pools.items()
    found = [{"name": n, "exclusive": p.exclusive} for n, p in every if account in p.accounts]
    return found if every else None


def _ranking(state: State, session: Session | None) -> list[dict[str, object]]:
    return [row._asdict() for row in explain.ranked(state, session)]


def _as_json(line: Line, labels: dict[str, str]) -> dict[str, object]:
    text = lines.text(line.entry) or codec.tag(line.entry)
    fields = lines.as_json(line.seq, line.at_ms, line.entry, text)
    return {**fields, "label": labels.get(lines.session_of(line.entry) or "")}


def _with_ranking(move: Line) -> dict[str, object]:
    """The placement or move, with the accounts as they ranked just before it was decided."""
    steps = readers.forward([move.part], evolve_quickly)
    step = next(each for each in steps if each.batch.end.seq >= move.seq)
    state = fold(step.seen, takewhile(lambda action: action != move.entry, step.batch.actions))
    # A session that is being placed is not in the state yet.
    placed = evolve(state, move.entry) if isinstance(move.entry, do.Place) else state
    mover = placed.sessions.get(lines.session_of(move.entry) or "")
    return {
        **_as_json(move, {mover.id: mover.label} if mover else {}),
        "pool": mover and pools.pool_of(state.policy, mover.launch),
        "ranking": _ranking(state, mover),
    }


def _pool_cause(policy: Policy, launch: Launch) -> str | None:
    """A clause that says how the session came to be in its pool, or None if there are no pools."""
    if launch.pool:
        asked = f"it, its conversation or a session that started it was given --pool {launch.pool}"
        return asked if launch.pool in policy.pools else f"{asked}, which has been removed"
    if not policy.pools:
        return None
    if (pool := pools.pool_of(policy, launch)) is None:
        return f"no pool's folder holds {launch.folder}"
    origins = launch.origins or (launch.folder,)
    origin = next(o for o in origins if pools.pool_of(policy, replace(launch, origins=(o,))))
    holders = filter(PurePath(origin).is_relative_to, policy.pools[pool].folders)
    where = f"the pool's folder {max(holders, key=len, default=origin)}"
    if origin == launch.folder:
        return f"it started in {where}"
    if launch.folder not in origins:
        return f"its conversation began in {origin}, in {where}"
    if origins.index(origin) < origins.index(launch.folder):
        return f"it started in a git worktree of a repository in {where}"
    # The log does not say which of these a later origin is.
    return f"it has entered {where}, came from there by a link, or was started by a session there"
