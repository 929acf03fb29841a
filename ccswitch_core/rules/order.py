"""The rules for one session, in order. The first that gives a plan decides."""

from ccswitch_core.actions import Reason
from ccswitch_core.rules import heal, manual_move, open_move, park, switch
from ccswitch_core.rules.plan import Plan, Wait
from ccswitch_core.state import Session, State

_RULES = (open_move.not_started, manual_move.as_asked, heal.heal, park.wake, switch.leave)
_FINE = Plan(reason=Reason.FINE, why="nothing calls for a move", wait=Wait.NONE)


def plan(state: State, session: Session) -> Plan:
    """What to do about a session that has no open move."""
    for rule in _RULES:
        if found := rule(state, session):
            return found
    return _FINE
