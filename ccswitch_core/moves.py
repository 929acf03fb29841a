"""Follows an open move to its end. Only evidence from the new process confirms it."""

import shlex

from ccswitch_core.actions import MoveConfirmed, MoveFailed, Reason
from ccswitch_core.plans import Plan
from ccswitch_core.state import Move, Session, State
from ccswitch_core.units import SECOND

# The shell starts no kill later than this after the intent.
DISPATCH_MS = 20 * SECOND
MOVE_MS = 30 * SECOND
# With hooks silent only the registry shows the start, so the first look comes soon.
FIRST_LOOK_MS = 5 * SECOND


def follow(state: State, session: Session, move: Move) -> Plan:
    run = session.run
    relaunched = session.launch.number > move.intent.launch
    if relaunched and run.started:
        return Plan(actions=(MoveConfirmed(session=session.id, account=session.account),))
    if move.problem and not relaunched:
        return _failed(session, Reason.NOT_DISPATCHED, f"nothing was killed: {move.problem}")
    deadline_ms = (session.launch.at_ms if relaunched else move.at_ms) + MOVE_MS
    if state.now_ms < deadline_ms and run.exit_status is None:
        first_look_ms = move.at_ms + FIRST_LOOK_MS
        return Plan(review_ms=first_look_ms if state.now_ms < first_look_ms else deadline_ms)
    if relaunched and not run.gone:
        why = f"it has not started on {move.intent.to}; a dialog in its pane needs you"
        return _failed(session, Reason.NEEDS_YOU, why)
    if not run.gone and not move.dispatched:
        return _failed(session, Reason.NOT_DISPATCHED, "nothing was killed: no respawn was made")
    by_hand = f"ccswitch exec -- claude --resume {shlex.quote(move.intent.conversation)}"
    why = (
        f"it did not start again on {move.intent.to}; its pane shows how to resume it. Or, in "
        f"{session.launch.folder} and with the flags that it had: {by_hand}"
    )
    return _failed(session, Reason.RELAUNCH_FAILED, why)


def _failed(session: Session, reason: Reason, why: str) -> Plan:
    return Plan(actions=(MoveFailed(session=session.id, reason=reason, why=why),))
