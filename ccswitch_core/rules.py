"""The rules for one session. The first that fits decides.

They test conditions in the state and never wait for one particular event, so a lost hook only
makes a move later.
"""

from attrs import evolve

from ccswitch_core import heals, leaving, probes
from ccswitch_core.actions import Moment, MoveKind, Park, Probe, Reason
from ccswitch_core.activity import (
    activity,
    held,
    is_parked,
    park_overridden,
    stoppage,
)
from ccswitch_core.facts import UNMANAGED, Activity, Request
from ccswitch_core.moves import MOVE_MS
from ccswitch_core.placement import as_requested, better, ranking
from ccswitch_core.plans import Plan, Wish, obstacle, pursue
from ccswitch_core.state import Session, State
from ccswitch_core.tiers import Tier, figures, tier

FAILED_RESUMES_LIMIT = 2

_FINE = Plan(reason=Reason.FINE, why="nothing calls for a move")


def plan(state: State, session: Session) -> Plan:
    """What to do about a session that has no open move."""
    run = session.run
    if not run.started and session.launch.number > 1:
        if state.now_ms < (due_ms := session.launch.at_ms + MOVE_MS):
            return Plan(reason=Reason.STARTING, why="it is being resumed", review_ms=due_ms)
        why = "it was resumed but has not started; a dialog in its pane needs you"
        return Plan(reason=Reason.NEEDS_YOU, why=why)
    if session.request and (asked := _as_asked(state, session, session.request)):
        return asked
    if fault := stoppage(state, session):
        return heals.heal(state, session, fault)
    if is_parked(run):
        return heals.wake(state, session)
    own = tier(state, session.account, session.model)
    draining = not state.policy.of(session.account).enabled
    if own in (Tier.NONE, Tier.UNKNOWN) and not draining:
        return _FINE
    wish = _wish_to_leave(state, session, own, draining=draining)
    if blocked := obstacle(state, session) or _voluntary_brake(state, session):
        return evolve(blocked, why=f"{wish.why}, but {blocked.why}")
    doing = activity(state, session)
    if doing is Activity.DIALOG:
        return Plan(reason=Reason.DIALOG, why=f"{wish.why}, but a dialog waits for an answer")
    if not wish.destinations:
        return _nowhere(state, session, wish, own, doing)
    if doing is Activity.BUSY and own >= Tier.HARD:
        return leaving.mid_turn(state, session, wish)
    return leaving.politely(state, session, wish, doing)


def _as_asked(state: State, session: Session, request: Request) -> Plan | None:
    """The operator's own move. While its destination has no room, the other rules hold."""
    if not (destinations := as_requested(state, session, request)):
        return None
    adopted = session.account == UNMANAGED
    wish = Wish(
        kind=MoveKind.ADOPT if adopted else MoveKind.MANUAL_MOVE,
        reason=Reason.REQUESTED,
        why="it was adopted" if adopted else f"a move from {session.account} was asked for",
        moment=Moment.IDLE,
        prompt=False,
        destinations=destinations,
    )
    if blocked := obstacle(state, session, asked=True):
        return evolve(blocked, why=f"{wish.why}, but {blocked.why}")
    if stoppage(state, session) or is_parked(session.run):
        return pursue(state, session, evolve(wish, moment=Moment.STOPPED, prompt=True))
    doing = activity(state, session)
    if doing is Activity.DIALOG:
        return Plan(reason=Reason.DIALOG, why=f"{wish.why}, but a dialog waits for an answer")
    hot = tier(state, session.account, session.model) >= Tier.HARD
    if doing is Activity.BUSY and (request.at_once or hot):
        return leaving.mid_turn(state, session, wish)
    if request.at_once:
        cuts = doing is Activity.BACKGROUND or bool(session.run.turn.queued)
        return pursue(state, session, evolve(wish, moment=Moment.AT_REST, prompt=cuts))
    return leaving.politely(state, session, wish, doing)


def _wish_to_leave(state: State, session: Session, own: Tier, *, draining: bool) -> Wish:
    kind, account = MoveKind.DEFERRED_RESTART, figures(state, session.account)
    if state.account(session.account).refused_ms is not None:
        kind, reason, why = MoveKind.AUTH_HEAL, Reason.TOKEN_REFUSED, f"{account} takes no requests"
    elif own >= Tier.HARD:
        reason, why = Reason.HARD_LINE, f"{account} is past its hard line"
    elif draining:
        reason, why = Reason.DISABLED, f"{account} is being drained"
    else:
        reason, why = Reason.POLITE_LINE, f"{account} is past its polite line"
    return Wish(
        kind=kind,
        reason=reason,
        why=why,
        moment=Moment.IDLE,
        prompt=False,
        destinations=better(state, session, max(own, Tier.HARD) if draining else own),
    )


def _voluntary_brake(state: State, session: Session) -> Plan | None:
    if dialog := session.launch.resume_dialog:
        return Plan(reason=Reason.RESUME_DIALOG, why=f"a resume would stop at a dialog: {dialog}")
    if state.failed_resumes >= FAILED_RESUMES_LIMIT:
        why = "voluntary moves are paused after two failed resumes (ccswitch resume)"
        return Plan(reason=Reason.PAUSED, why=why)
    return None


def _nowhere(state: State, session: Session, wish: Wish, own: Tier, doing: Activity) -> Plan:
    """Kill nothing. Run on to the refuse line, and stop there at a boundary."""
    # An unread account is no better than a polite one until a probe says so.
    unread = (rank.account for rank in ranking(state, session.model) if rank.tier is Tier.UNKNOWN)
    looks = tuple(Probe(account=name) for name in unread if probes.needs_rereading(state, name))
    stay = evolve(heals.nowhere(state, session, wish.why), actions=looks)
    spent = own is Tier.REFUSED and wish.reason is not Reason.TOKEN_REFUSED
    if not (spent and state.policy.park) or session.pinned:
        return stay
    if park_overridden(state, session.run):
        return evolve(stay, reason=Reason.OVERRIDDEN, why=f"{stay.why}; a person said to go on")
    if doing is Activity.BUSY and None in held(state, session.run):
        park = Park(
            session=session.id, reason=Reason.NOWHERE, why=stay.why, until_ms=stay.review_ms
        )
        stay = evolve(stay, reason=Reason.PARKED, actions=(*looks, park))
    return evolve(stay, hold=True, parking=True)
