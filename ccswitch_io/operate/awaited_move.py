"""Follows a `move --now` to its end. One that is given up is withdrawn, and comes no later."""

import time

from ccswitch_core.actions import Force, Reason
from ccswitch_core.assess.ranking import as_requested
from ccswitch_core.events import MoveWithdrawn
from ccswitch_core.rules import kill_proof, order
from ccswitch_core.rules.plan import Wait
from ccswitch_core.state import Fate, Session, State
from ccswitch_io.errors import Exit, Problem, say
from ccswitch_io.loop import effects
from ccswitch_io.loop.step import peek
from ccswitch_io.store.home import Home

_POLL_S = 0.1
# How long a person may stand in the way before the command gives up.
PERSON_S = 10
_PERSON = (Reason.DIALOG, Reason.IN_USE, Reason.TYPED_INPUT)


def outcome(home: Home, asked: Session) -> str:
    """`asked` is the session as it was before the request."""
    try:
        return _follow(home, asked)
    except (Problem, KeyboardInterrupt):
        effects.submit(home, [MoveWithdrawn(session=asked.id)])
        raise


def _follow(home: Home, asked: Session) -> str:
    told: set[Reason] = set()
    clear_s = time.monotonic()
    while True:
        state = peek(home, only=asked.id).state
        session = _still_going(state, asked)
        if session.launch.number > asked.launch.number:
            if session.run.started and not session.move:
                return f"it has moved to {session.account}"
        elif not session.move and (plan := order.plan(state, session)).reason:
            if plan.reason not in _PERSON:
                clear_s = time.monotonic()
            if plan.wait is not Wait.BRIEF or time.monotonic() - clear_s > PERSON_S:
                raise _refusal(state, session, plan.why)
            if plan.reason not in told:
                told.add(plan.reason)
                say(f"waiting: {plan.why}")
        time.sleep(_POLL_S)


def _still_going(state: State, asked: Session) -> Session:
    if stranded := state.ended_as(Fate.STRANDED).get(asked.id):
        raise Problem(stranded.problem or asked.label, Exit.FAILED)
    if (session := state.sessions.get(asked.id)) is None:
        raise Problem(f"{asked.label} has ended", Exit.FAILED)
    if session.failed_ms > asked.failed_ms and _is_final(session, asked):
        raise Problem(f"{asked.label}: {session.failure}", Exit.FAILED)
    if session.launch.number == asked.launch.number and not session.move:
        if session.request is None:
            raise Problem(f"{asked.label}: the request was withdrawn", Exit.FAILED)
        if not as_requested(state, session, session.request):
            raise Problem(f"{asked.label} was not moved: there is no room any more", Exit.NO_ROOM)
    return session


def _is_final(session: Session, asked: Session) -> bool:
    """One try may fail because the session went on just then."""
    return session.launch.number > asked.launch.number or session.failures > asked.failures + 1


def _refusal(state: State, session: Session, why: str) -> Problem:
    stopped = kill_proof.known_against(state, session, Force.NOW)
    forceable = stopped and stopped[0].stops is not Force.FORCED
    hint = "; to move it all the same, add --force" if forceable else ""
    return Problem(f"{session.label} was not moved: {why}{hint}", Exit.FAILED)
