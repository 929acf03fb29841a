"""A session whose caller waits for its result. A job ends with its turn, and a stream goes on."""

from ccswitch_core.actions import Reason
from ccswitch_core.rules.plan import MoveProposal, Plan, Wait
from ccswitch_core.state import Fault, Session, Trouble

_OF_THE_ACCOUNT = (Trouble.WALL, Trouble.GRACE, Trouble.CHECKPOINT, Trouble.AUTH)


def left_to_run(move: MoveProposal) -> Plan:
    why = f"{move.why}, but a headless job is left to finish unless it must leave"
    return Plan(reason=Reason.HEADLESS, why=why, wait=Wait.NONE)


def own_error(session: Session, fault: Fault) -> Plan | None:
    """An error that is not the account's is the turn's result, and the caller must see it.

    Only a stream whose client still runs is healed of a wedge.
    """
    launch = session.launch
    is_wedged = launch.streamed and session.run.registry and fault.trouble is Trouble.WEDGE
    if not launch.headless or is_wedged or fault.trouble in _OF_THE_ACCOUNT:
        return None
    return Plan(reason=Reason.HEADLESS, why="its error is its result", wait=Wait.NONE)
