"""Keeps the record of ended sessions: how each ended, the tries to restore it, and when it goes."""

from collections.abc import Callable
from typing import assert_never

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.state import Ended, Fate, Session, State
from ccswitch_core.units import DAY
from ccswitch_core.values import replace

# The key of the one alert that stands for all lost sessions.
ALERT = "sessions-lost"

RestoreEntry = on.RestoreRequested | on.Reopened | on.Forgotten | do.Restore | do.RestoreFailed


def gone(state: State, session: Session, event: on.Gone) -> State:
    """Take the session out of the fleet, and keep it unless its owner quit or closed it."""
    state, cause = state.without_session(session), event.lost
    if known := state.lost.get(session.id):
        # Its restore had not started yet, so what was kept of it still holds.
        problem = None if cause else "its client ended before it had started"
        return state.with_ended(replace(_untried(known), problem=problem))
    if not ((cause or event.signalled) and session.conversation):
        return state
    last = session.with_run(registry=None, held_prompt=None, boundaries=(), hold=None)
    if cause:
        return _lost(state, Ended(session=last, cause=cause, at_ms=state.now_ms))
    if session.id in state.ended:
        return state  # it is stranded, and the operator must still hear of that
    return state.with_ended(Ended(session=last, fate=Fate.SIGNALLED, at_ms=state.now_ms))


def stranded(state: State, session: Session, why: str) -> State:
    """Keep a session whose relaunch has failed, so that the operator is told of it."""
    if session.id in state.lost:
        return state
    pane, problem = session.move.pane if session.move else None, f"{session.label}: {why}"
    return state.with_ended(
        Ended(session=session, fate=Fate.STRANDED, at_ms=state.now_ms, problem=problem, pane=pane)
    )


def rebooted(state: State, name: str) -> State:
    known = state.ended_as(Fate.SIGNALLED).get(name)
    return _lost(state, replace(known, fate=Fate.LOST, at_ms=state.now_ms)) if known else state


def _lost(state: State, known: Ended) -> State:
    since_ms = state.now_ms - state.tuning.seen_within_ms
    if all(each.at_ms < since_ms for each in state.lost.values()):
        # Sessions that go together share one alert, and one that goes later is news again.
        state = state.without_alert(ALERT)
    return state.with_ended(known)


def follow_restore(state: State, entry: RestoreEntry) -> State:
    if (known := state.lost.get(entry.session)) is None:
        return state
    match entry:
        case on.Forgotten():
            return _without(state, lambda each: each.session.id == entry.session)
        case on.RestoreRequested():
            # The process that should have opened its tmux window may have been killed.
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
    return state.with_ended(known)


def _untried(known: Ended) -> Ended:
    return Ended(session=known.session, cause=known.cause, at_ms=known.at_ms)


def running_again(state: State, session: Session) -> State:
    """Drop the records of a conversation that runs again in this session.

    A stranded session's record goes at the launch. Any other stays until the client has started.
    """

    def is_back(each: Ended) -> bool:
        same = each.session.id == session.id or each.session.conversation == session.conversation
        return same and (session.run.started or each.fate is Fate.STRANDED)

    return _without(state, is_back)


def pane_closed(state: State, name: str) -> State:
    return _without(state, lambda each: each.session.id == name and each.fate is Fate.STRANDED)


def still_up(state: State) -> State:
    """Drop the signalled sessions that the machine had outlasted by the time of the last step."""
    since_ms = state.now_ms - state.tuning.shutdown_ms
    return _without(state, lambda each: each.fate is Fate.SIGNALLED and each.at_ms <= since_ms)


def expired(state: State) -> State:
    kept_ms = {Fate.LOST: state.tuning.restorable_ms, Fate.STRANDED: DAY}
    return _without(
        state, lambda each: each.fate in kept_ms and state.now_ms - each.at_ms >= kept_ms[each.fate]
    )


def _without(state: State, goes: Callable[[Ended], bool]) -> State:
    kept = {name: each for name, each in state.ended.items() if not goes(each)}
    return state if len(kept) == len(state.ended) else replace(state, ended=kept)
