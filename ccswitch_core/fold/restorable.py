"""The lost sessions: how one is kept, the tries to restore it, and when it is let go."""

from typing import assert_never

from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.facts import Loss
from ccswitch_core.fold import told
from ccswitch_core.state import Restorable, Session, State

# The key of the one alert that stands for them all.
ALERT = "sessions-lost"

Entry = on.RestoreRequested | on.Reopened | on.Forgotten | do.Restore | do.RestoreFailed


def ended(state: State, session: Session, gone: on.Gone) -> State:
    state, cause = state.without_session(session), gone.lost
    if known := state.restorable.get(session.id):
        # Its restore had not started yet, so what was kept of it still holds.
        problem = None if cause else "its client ended before it had started"
        return _with(state, replace(_untried(known), problem=problem))
    if not ((cause or gone.signalled) and session.conversation):
        return state
    last = session.with_run(registry=None, held_prompt=None, boundaries=(), hold=None)
    known = Restorable(session=last, cause=cause or Loss.REBOOT, at_ms=state.now_ms)
    if cause is None:
        return replace(state, signalled={**state.signalled, session.id: known})
    return _lost(state, known)


def rebooted(state: State, name: str) -> State:
    rest = {k: v for k, v in state.signalled.items() if k != name}
    if (known := state.signalled.get(name)) is None:
        return state
    return _lost(replace(state, signalled=rest), replace(known, at_ms=state.now_ms))


def _lost(state: State, known: Restorable) -> State:
    since_ms = state.now_ms - state.tuning.seen_within_ms
    if all(each.at_ms < since_ms for each in state.restorable.values()):
        # Sessions that go together are told of once, and a later loss is news again.
        state = told.resolved(state, ALERT)
    return _with(state, known)


def followed(state: State, entry: Entry) -> State:
    if (known := state.restorable.get(entry.session)) is None:
        return state
    match entry:
        case on.Forgotten():
            return _keeping(state, [k for k in state.restorable if k != entry.session])
        case on.RestoreRequested():
            # Whoever should have opened its window may have been killed.
            under_way = known.opened or entry.session in state.sessions
            known = replace(known if under_way else _untried(known), asked=True, problem=None)
        case do.Restore():
            known = replace(known, intent=entry, tried_ms=state.now_ms, opened=False)
            known = replace(known, tries=known.tries + 1)
        case on.Reopened() if entry.problem and entry.session not in state.sessions:
            known = replace(_untried(known), problem=entry.problem)
        case on.Reopened():
            known = replace(known, opened=known.intent is not None)
        case do.RestoreFailed():
            known = replace(_untried(known), problem=entry.why)
        case _:
            assert_never(entry)
    return _with(state, known)


def running_again(state: State, session: Session) -> State:
    kept = [
        name
        for name, each in state.restorable.items()
        if name != session.id and each.session.conversation != session.conversation
    ]
    others = {
        k: v for k, v in state.signalled.items() if v.session.conversation != session.conversation
    }
    return _keeping(replace(state, signalled=others), kept)


def still_up(state: State) -> State:
    """Called before the clock moves on: the last step ran on a machine that had not restarted."""
    if not state.signalled:
        return state
    since_ms = state.now_ms - state.tuning.shutdown_ms
    return replace(
        state, signalled={k: v for k, v in state.signalled.items() if v.at_ms > since_ms}
    )


def expired(state: State) -> State:
    since_ms = state.now_ms - state.tuning.restorable_ms
    return _keeping(state, [k for k, each in state.restorable.items() if each.at_ms > since_ms])


def _untried(known: Restorable) -> Restorable:
    return Restorable(session=known.session, cause=known.cause, at_ms=known.at_ms)


def _with(state: State, known: Restorable) -> State:
    return replace(state, restorable={**state.restorable, known.session.id: known})


def _keeping(state: State, names: list[str]) -> State:
    if len(names) == len(state.restorable):
        return state
    return replace(state, restorable={name: state.restorable[name] for name in names})
