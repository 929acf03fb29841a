"""A move that waits until the session is idle, and so interrupts nothing."""

from ccswitch_core.actions import Reason
from ccswitch_core.assess.activity import activity, is_dormant, is_unused_since_restart
from ccswitch_core.facts import Activity, Found
from ccswitch_core.rules import kill_proof, obstacles
from ccswitch_core.rules.plan import MoveProposal, Plan, Wait, brief_wait
from ccswitch_core.rules.prepare import prepare_move
from ccswitch_core.state import Session, State
from ccswitch_core.values import replace


def left_alone(state: State, session: Session, move: MoveProposal) -> Plan | None:
    """Each restart may lose something, so a session that nobody uses waits for its next prompt.

    One that is outside its pool does not, since no hook can stop some of the client's requests.
    """
    if session.launch.is_job or move.reason is Reason.POOL:
        return None
    if is_dormant(state, session):
        cause = "it is dormant"
    elif is_unused_since_restart(session) and activity(state, session) is not Activity.BUSY:
        cause = "it has not been used since its last restart"
    else:
        return None
    return _until_prompted(Plan(reason=Reason.DORMANT, why=f"{move.why}, but {cause}"), move)


def _until_prompted(plan: Plan, move: MoveProposal) -> Plan:
    why = f"{plan.why}; its move to {move.destinations[0]} waits for its next prompt"
    return replace(plan, why=why, wait=Wait.FOR_PROMPT)


def when_idle(state: State, session: Session, move: MoveProposal) -> Plan:
    if session.launch.is_job:
        why = f"{move.why}, but a headless job is left to finish unless it must leave"
        return Plan(reason=Reason.HEADLESS, why=why, wait=Wait.NONE)
    run, doing, tuning = session.run, activity(state, session), state.tuning
    if doing is Activity.BUSY and not run.agents:
        stopping = not run.in_turn and state.now_ms - run.hook_ms < tuning.stop_hooks_ms
        review_ms = state.now_ms + tuning.recheck_stop_hooks_ms if stopping else None
        why = f"{move.why}; it will move to {move.destinations[0]} when its turn ends"
        return brief_wait(Reason.IN_TURN, why, review_ms)
    for obstacle in kill_proof.obstacles(state, session):
        if obstacle.claim is kill_proof.Claim.NOTHING_IN_FLIGHT:
            return obstacles.wait_out(state, session, obstacle, move.why)
    return _once_nobody_is_at_it(state, session, move)


def _once_nobody_is_at_it(state: State, session: Session, move: MoveProposal) -> Plan:
    """Move once nobody is typing.

    After a key, only the next prompt shows that there is no draft.
    """
    run, known = session.run, kill_proof.known_against(state, session, move.force)
    # There is no use in looking again at a key that is too old to be the terminal's own answer.
    settled = run.hook_ms and 0 < run.key_ms < run.pane_ms - state.tuning.drafting_ms
    if settled and known and all(obstacle.reason is Reason.TYPED_INPUT for obstacle in known):
        plan = obstacles.wait_out(state, session, known[0], move.why)
    else:
        plan = prepare_move(state, session, move)
    only_keys = plan.reason is Reason.TYPED_INPUT and plan.wait is Wait.FOR_PERSON
    only_hooks = plan.reason and [obstacle.kind for obstacle in known] == [Found.SKILL_HOOKS]
    return _until_prompted(plan, move) if (only_keys or only_hooks) and run.hook_ms else plan
