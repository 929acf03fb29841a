"""A headless job. It ends with its turn, so it moves only while it works, or from a wall."""

from ccswitch_core.actions import Reason
from ccswitch_core.rules.plan import MoveProposal, Plan, Wait
from ccswitch_core.state import Fault, Session, Trouble


def left_to_run(move: MoveProposal) -> Plan:
    why = f"{move.why}, but a headless job is left to finish unless it must leave"
    return Plan(reason=Reason.HEADLESS, why=why, wait=Wait.NONE)


def own_error(session: Session, fault: Fault) -> Plan | None:
    """An error that is not the account's is the job's result, and its caller must see it."""
    if session.launch.headless and fault.trouble not in (Trouble.WALL, Trouble.AUTH):
        return Plan(reason=Reason.HEADLESS, why="it ends with its turn", wait=Wait.NONE)
    return None
