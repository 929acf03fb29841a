"""With nowhere to go: run on to the refuse line, park at a boundary, and wake at the first room.

A low session parks at the polite line, and one that is outside its pool at once.
"""

from ccswitch_core.actions import Force, Moment, MoveKind, Park, Probe, Reason
from ccswitch_core.assess.activity import activity, is_parked, park_overridden
from ccswitch_core.assess.holds import held
from ccswitch_core.assess.move_value import worthwhile
from ccswitch_core.assess.phrases import figures, when_one_frees
from ccswitch_core.assess.pools import accounts_for, is_outside, is_pinned, of_pool, pool_of
from ccswitch_core.assess.priority import frees_at
from ccswitch_core.assess.ranking import better, can_stay, must_yield, unknown
from ccswitch_core.assess.tiers import Tier, tier
from ccswitch_core.facts import Activity, Priority
from ccswitch_core.rules import obstacles, probes
from ccswitch_core.rules.plan import MoveProposal, Plan, Wait, brief_wait
from ccswitch_core.rules.prepare import prepare_move
from ccswitch_core.state import Session, State
from ccswitch_core.values import replace


def nowhere_better(state: State, session: Session, move: MoveProposal) -> Plan | None:
    """The plan for a session that should leave and has no destination. It kills nothing."""
    if move.destinations:
        return None
    own = tier(state, session.account, session.model)
    # An unread account is no better than a polite one until a probe says so.
    unread = (name for name in unknown(state, session) if probes.needs_rereading(state, name))
    looks = tuple(Probe(account=name) for name in unread)
    stay = replace(wait_for_room(state, session, move.why), actions=looks)
    if move.reason is Reason.TOKEN_REFUSED:
        return stay
    if move.reason is Reason.POOL or must_yield(state, session):
        return _at_next_boundary(state, session, stay)
    used_up = own is Tier.CAPPED
    parks = used_up and state.policy.park and not (session.pinned or session.launch.headless)
    return _at_next_boundary(state, session, stay) if parks else stay


def _at_next_boundary(state: State, session: Session, stay: Plan) -> Plan:
    """Hold the session, and end its turn once the main thread has reached a boundary."""
    run = session.run
    if park_overridden(state, run) and not is_outside(state, session):
        return replace(stay, reason=Reason.OVERRIDDEN, why=f"{stay.why}; a person said to go on")
    # A headless job would end with its turn, as if it had finished, so it is only held.
    ends_turn = not session.launch.headless and activity(state, session) is Activity.BUSY
    if ends_turn and None in held(state, run):
        park = Park(
            session=session.id, reason=Reason.NOWHERE, why=stay.why, until_ms=stay.review_ms
        )
        stay = replace(stay, reason=Reason.PARKED, actions=(*stay.actions, park))
    return replace(stay, hold=True, parking=True)


def wake(state: State, session: Session) -> Plan | None:
    """Resume a parked session where there is room. Its subagents stay held until then."""
    if not is_parked(session.run):
        return None
    if waiting := obstacles.on_restart(state, session):
        return waiting
    cause = f"it was parked on {figures(state, session.account)}"
    stays = can_stay(state, session)
    destinations = [session.account] if stays else worthwhile(state, session, Tier.CAPPED)
    if not destinations:
        return replace(wait_for_room(state, session, cause, Reason.PARKED), hold=True, parking=True)
    if waiting := obstacles.unproved(state, session, Force.URGENT, cause):
        return replace(waiting, hold=bool(session.run.agents), parking=True)
    agents, doing = session.run.agents, activity(state, session)
    if doing is Activity.BUSY and (stays or not agents):
        # The report of that work starts its next turn, with no restart.
        why = f"{cause}, and has work running that may wake it"
        review_ms = state.now_ms + state.tuning.recheck_parked_work_ms
        return brief_wait(Reason.BACKGROUND_WORK, why, review_ms)
    move = MoveProposal(
        kind=MoveKind.WAKE,
        reason=Reason.RESET,
        why=cause,
        moment=Moment.IDLE if doing is Activity.IDLE else Moment.UNATTENDED,
        prompt=True,
        destinations=destinations,
        force=Force.URGENT,
    )
    return replace(prepare_move(state, session, move), hold=bool(agents), parking=True)


def wait_for_room(
    state: State, session: Session, cause: str, reason: Reason = Reason.NOWHERE
) -> Plan:
    """Stay until the first account frees or, if the session is pinned, until its own does."""
    if is_pinned(state, session):
        why = f"{cause}, but it is pinned there (ccswitch unpin {session.id})"
        own_ms = frees_at(state, session.account, session.model, session.priority)
        return Plan(reason=Reason.PINNED, why=why, review_ms=own_ms)
    pool, low = pool_of(state.policy, session.launch), session.priority is Priority.LOW
    names = accounts_for(state, session.launch)
    at_ms, when = when_one_frees(state, names, session.model, session.priority)
    if passed_over := better(state, session, tier(state, session.account, session.model)):
        others = " or ".join(figures(state, name) for name in passed_over[:2])
        why = f"{cause}, but a move to {others} would gain too little"
    else:
        lack = "has room for a session of low priority" if low else "is better"
        why = f"{cause}, and no account{of_pool(pool)} {lack}"
    # Short of the hard line, it does not wait for a reset.
    if at_ms or not can_stay(state, session, Tier.HARD):
        why += f"; {when}"
    return Plan(reason=reason, why=why, wait=Wait.FOR_ROOM, review_ms=at_ms)
