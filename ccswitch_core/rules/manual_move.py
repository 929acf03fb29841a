"""A move that the operator asked for, with `ccswitch move` or `ccswitch adopt`."""

from attrs import evolve as replace

from ccswitch_core.actions import Moment, MoveKind, Reason
from ccswitch_core.assess.activity import activity, is_parked, stoppage
from ccswitch_core.assess.conditions import is_past_hard_line
from ccswitch_core.assess.ranking import as_requested
from ccswitch_core.facts import UNMANAGED, Activity
from ccswitch_core.rules import brakes, hard_move, polite_move
from ccswitch_core.rules.plan import MoveProposal, Plan
from ccswitch_core.rules.prepare import prepare_move
from ccswitch_core.state import Session, State


def as_asked(state: State, session: Session) -> Plan | None:
    """While its destination has no room, the request stays open and the other rules apply."""
    request = session.request
    if request is None or not (destinations := as_requested(state, session, request)):
        return None
    adopted = session.account == UNMANAGED
    move = MoveProposal(
        kind=MoveKind.ADOPT if adopted else MoveKind.MANUAL_MOVE,
        reason=Reason.REQUESTED,
        why="it was adopted" if adopted else f"a move from {session.account} was asked for",
        moment=Moment.IDLE,
        prompt=False,
        destinations=destinations,
    )
    if braked := brakes.brake(state, session, asked=True):
        return replace(braked, why=f"{move.why}, but {braked.why}")
    return _timed(state, session, move, at_once=request.at_once)


def _timed(state: State, session: Session, move: MoveProposal, *, at_once: bool) -> Plan:
    if stoppage(state, session) or is_parked(session.run):
        stopped = replace(move, moment=Moment.STOPPED, prompt=True)
        return hard_move.subagents_first(state, session, stopped)
    if braked := brakes.open_dialog(state, session, f"{move.why}, but "):
        return braked
    doing = activity(state, session)
    headless = session.launch.headless
    if doing is Activity.BUSY and (at_once or headless or is_past_hard_line(state, session)):
        return hard_move.within_grace(state, session, move)
    if at_once and not headless:
        cuts = doing is Activity.BACKGROUND or bool(session.run.turn.queued)
        return prepare_move(state, session, replace(move, moment=Moment.AT_REST, prompt=cuts))
    return polite_move.when_idle(state, session, move)
