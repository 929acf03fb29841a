"""A move that waits until the session is idle, and so interrupts nothing."""

from ccswitch_core.actions import Reason
from ccswitch_core.assess.activity import activity
from ccswitch_core.facts import Activity
from ccswitch_core.rules import brakes, headless, kill_proof
from ccswitch_core.rules.plan import MoveProposal, Plan, brief_wait
from ccswitch_core.rules.prepare import prepare_move
from ccswitch_core.state import Session, State


def when_idle(state: State, session: Session, move: MoveProposal) -> Plan:
    if session.launch.headless:
        return headless.left_to_run(move)
    run, doing, tuning = session.run, activity(state, session), state.tuning
    if doing is Activity.BUSY and not run.agents:
        stopping = not run.in_turn and state.now_ms - run.hook_ms < tuning.stop_hooks_ms
        review_ms = state.now_ms + tuning.recheck_stop_hooks_ms if stopping else None
        why = f"{move.why}; it will move to {move.destinations[0]} when its turn ends"
        return brief_wait(Reason.IN_TURN, why, review_ms)
    for doubt in kill_proof.doubts(state, session):
        if doubt.claim is kill_proof.Claim.NOTHING_IN_FLIGHT:
            return brakes.wait_out(state, session, doubt, move.why)
    return prepare_move(state, session, move)
