"""A move that can wait is made only once a throwaway client has reached its prompt.

Each such move rehearses just before its kill, since any tool may have changed the outcome. A busy
session also rehearses as soon as it has to leave, so that the operator hears early of a problem.
"""

from ccswitch_core.actions import Force, Rehearse
from ccswitch_core.assess.activity import has_stopped
from ccswitch_core.assess.pools import is_outside
from ccswitch_core.state import Run, Session, State


def can_wait(state: State, session: Session, force: Force = Force.URGENT) -> bool:
    """False for a session that has stopped, must leave for its pool, or was told to move now."""
    hurried = force.rank >= Force.NOW.rank or is_outside(state, session)
    return not (hurried or has_stopped(state, session))


def ahead(state: State, session: Session) -> tuple[Rehearse, ...]:
    """An early rehearsal, if one is due and no other client is being started on the machine."""
    if not (can_wait(state, session) and (wanted := due(state, session))):
        return ()
    fleet = state.sessions.values()
    busy = any(each.move or each.run.hold or _is_out(state, each.run) for each in fleet)
    return () if busy else wanted


def due(state: State, session: Session) -> tuple[Rehearse, ...]:
    """A rehearsal, if there has been none, or if the last one failed a while ago."""
    run = session.run
    wanted = not run.rehearsed_ms or (run.start_problem and is_outdated(state, run))
    return (Rehearse(session=session.id),) if wanted and not _is_out(state, run) else ()


def is_outdated(state: State, run: Run) -> bool:
    return state.now_ms - run.rehearsed_ms >= state.tuning.bad_rehearsal_ms


def _is_out(state: State, run: Run) -> bool:
    young = state.now_ms - run.rehearse_ms < state.tuning.rehearsal_limit_ms
    return young and run.rehearse_ms > run.rehearsed_ms
