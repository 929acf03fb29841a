"""The rules for one session, in order. The first that gives a plan decides."""

from ccswitch_core.actions import Reason
from ccswitch_core.assess.activity import stoppage
from ccswitch_core.fold.sessions import failures_of
from ccswitch_core.rules import heal, manual_move, open_move, park, prompt_move, switch
from ccswitch_core.rules.plan import Plan, Wait
from ccswitch_core.state import Session, State

_RULES = (
    open_move.not_started,
    prompt_move.at_prompt,
    manual_move.as_asked,
    prompt_move.unanswered,
    heal.heal,
    park.wake,
    switch.leave,
    switch.in_another_pool,
)
_FINE = Plan(reason=Reason.FINE, why="nothing calls for a move", wait=Wait.NONE)


def plan(state: State, session: Session) -> Plan:
    """What to do about a session that has no open move."""
    for rule in _RULES:
        if found := rule(state, session):
            return found
    return _FINE


def goes_on(state: State, session: Session, *, waits: bool) -> bool:
    """Whether a headless job whose client has failed is to be continued, or has ended.

    With `waits`, its caller has asked to wait for room.
    """
    if session.move:
        return session.move.intent.launch == session.launch.number
    given_up = failures_of(session, rescue=True) >= state.tuning.failed_moves_alert
    if given_up or not (session.conversation and stoppage(state, session)):
        return False
    found = plan(state, session)
    return (
        found.reason is None or found.wait is Wait.BRIEF or (waits and found.wait is Wait.FOR_ROOM)
    )
