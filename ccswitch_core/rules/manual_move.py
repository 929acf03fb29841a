"""A move that the operator asked for, with `ccswitch move` or `ccswitch adopt`."""

from ccswitch_core.actions import Force, Moment, MoveKind, Reason
from ccswitch_core.assess.activity import activity, has_stopped, mid_turn
from ccswitch_core.assess.conditions import is_past_hard_line
from ccswitch_core.assess.ranking import as_requested
from ccswitch_core.facts import UNMANAGED, Activity
from ccswitch_core.rules import hard_move, kill_proof, obstacles, polite_move
from ccswitch_core.rules.plan import MoveProposal, Plan
from ccswitch_core.rules.prepare import prepare_move
from ccswitch_core.state import Session, State
from ccswitch_core.values import replace


def as_asked(state: State, session: Session) -> Plan | None:
    if (move := proposal(state, session)) is None:
        return None
    if stays := obstacles.on_restart(state, session, asked=True):
        return replace(stays, why=f"{move.why}, but {stays.why}")
    return (_whatever_runs if move.force is Force.FORCED else _timed)(state, session, move)


def proposal(state: State, session: Session) -> MoveProposal | None:
    """The move that the operator has asked for. None while its destination has no room."""
    request = session.request
    if request is None or not (destinations := as_requested(state, session, request)):
        return None
    adopted = session.account == UNMANAGED
    return MoveProposal(
        kind=MoveKind.ADOPT if adopted else MoveKind.MANUAL_MOVE,
        reason=Reason.REQUESTED,
        why="it was adopted" if adopted else f"a move from {session.account} was asked for",
        moment=Moment.IDLE,
        prompt=False,
        destinations=destinations,
        force=Force.FORCED if request.forced else Force.NOW if request.at_once else Force.POLITE,
    )


def _whatever_runs(state: State, session: Session, move: MoveProposal) -> Plan:
    cuts = has_stopped(state, session) or mid_turn(state, session.run) or _cuts_work(state, session)
    return prepare_move(state, session, replace(move, moment=Moment.ANY, prompt=cuts))


def _timed(state: State, session: Session, move: MoveProposal) -> Plan:
    at_once, is_job = move.force is Force.NOW, session.launch.is_job
    urgent = move.force if at_once else Force.URGENT
    if stays := obstacles.unproved(state, session, urgent, move.why):
        return stays
    if has_stopped(state, session):
        stopped = replace(move, moment=Moment.STOPPED, prompt=True, force=urgent)
        return hard_move.subagents_first(state, session, stopped)
    busy = activity(state, session) is Activity.BUSY
    if busy and (at_once or is_job or is_past_hard_line(state, session)):
        return hard_move.within_grace(state, session, move)
    if at_once and not is_job:
        cuts = _cuts_work(state, session)
        return prepare_move(state, session, replace(move, moment=Moment.AT_REST, prompt=cuts))
    return polite_move.when_idle(state, session, move)


def _cuts_work(state: State, session: Session) -> bool:
    """True if the session has work in the background, which the model must be told to take up
    again.
    """
    return any(
        obstacle.claim is kill_proof.Claim.NOTHING_IN_FLIGHT
        and obstacle.reason is not Reason.IN_TURN
        for obstacle in kill_proof.obstacles(state, session)
    )
