"""The rules for one session. The first that fits decides.

They test conditions in the state and never wait for one particular event, so a lost hook only
makes a move later.
"""

from attrs import evolve

from ccswitch_core import heals, probes
from ccswitch_core.actions import Moment, MoveKind, Park, Probe, Reason
from ccswitch_core.activity import (
    activity,
    at_boundary,
    held,
    is_parked,
    main_at_rest,
    only_stop_hooks_run,
    park_overridden,
    stoppage,
)
from ccswitch_core.facts import Activity
from ccswitch_core.moves import MOVE_MS
from ccswitch_core.placement import better, ranking
from ccswitch_core.plans import Plan, Wish, obstacle, pursue
from ccswitch_core.state import Session, State
from ccswitch_core.tiers import Tier, figures, tier
from ccswitch_core.units import SECOND
from ccswitch_core.walls import Phase

FAILED_RESUMES_LIMIT = 2
# The registry turns idle only after every Stop hook, the user's too, has returned.
STOP_HOOKS_MS = 15 * SECOND
# The client writes a tool's result within about this long.
FLUSH_MS = 250
SILENT_LOOK_MS = 5 * SECOND

_FINE = Plan(reason=Reason.FINE, why="nothing calls for a move")


def plan(state: State, session: Session) -> Plan:
    """What to do about a session that has no open move."""
    run = session.run
    if not run.started and session.launch.number > 1:
        if state.now_ms < (due_ms := session.launch.at_ms + MOVE_MS):
            return Plan(reason=Reason.STARTING, why="it is being resumed", review_ms=due_ms)
        why = "it was resumed but has not started; a dialog in its pane needs you"
        return Plan(reason=Reason.NEEDS_YOU, why=why)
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
        return _leave_mid_turn(state, session, wish)
    return _leave_politely(state, session, wish, doing)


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


def _leave_politely(state: State, session: Session, wish: Wish, doing: Activity) -> Plan:
    run = session.run
    if doing is Activity.BUSY and not run.agents:
        stopping = not run.in_turn and state.now_ms - run.hook_ms < STOP_HOOKS_MS
        review_ms = state.now_ms + SECOND if stopping else None
        why = f"{wish.why}; it will move to {wish.destinations[0]} when its turn ends"
        return Plan(reason=Reason.IN_TURN, why=why, review_ms=review_ms)
    if doing is not Activity.IDLE:
        return Plan(reason=Reason.BACKGROUND_WORK, why=f"{wish.why}, but it has background work")
    if run.turn.queued:
        return Plan(reason=Reason.QUEUED_MESSAGE, why=f"{wish.why}, but a message is queued")
    return pursue(state, session, wish)


def _leave_mid_turn(state: State, session: Session, wish: Wish) -> Plan:
    run, now_ms, grace_ms = session.run, state.now_ms, state.policy.hard_grace_ms
    holding = run.hold is not None and not run.hold.parking
    grace_ends_ms = (run.hold_ms if holding else now_ms) + grace_ms
    if wish.kind is MoveKind.DEFERRED_RESTART:
        wish = evolve(wish, kind=MoveKind.HARD_SWITCH)

    def go(moment: Moment) -> Plan:
        return evolve(pursue(state, session, evolve(wish, moment=moment, prompt=True)), hold=True)

    def wait(reason: Reason, what: str, review_ms: int | None) -> Plan:
        why = f"{wish.why}; it will move to {wish.destinations[0]} {what}"
        return Plan(reason=reason, why=why, hold=True, review_ms=review_ms)

    if at_boundary(state, run):
        return go(Moment.BOUNDARY)
    if grace_ms == 0:
        return go(Moment.ANY)
    if None in held(state, run) and not main_at_rest(state, run):
        waited_ms = now_ms - held(state, run)[None].since_ms
        review_ms = now_ms + max(FLUSH_MS, waited_ms)
        return wait(Reason.AWAITING_BOUNDARY, "once its tool's result is on disk", review_ms)
    if run.turn.phase is Phase.TOOL:
        # With no hook to stop it at a boundary, a turn that is all tools would never leave.
        if not run.hook_ms and run.turn.reply_ms > grace_ends_ms:
            return go(Moment.ANY)
        # Esc ends a tool without a hook, so even a session with hooks gets a look now and then.
        look_ms = state.policy.probe_every_ms if run.hook_ms else SILENT_LOOK_MS
        return wait(Reason.TOOL_RUNNING, "when its tool finishes", now_ms + look_ms)
    if now_ms < grace_ends_ms:
        return wait(Reason.AWAITING_BOUNDARY, "at its next tool boundary", grace_ends_ms)
    if only_stop_hooks_run(run):
        return wait(Reason.IN_TURN, "when its turn ends", now_ms + SILENT_LOOK_MS)
    return go(Moment.BETWEEN_TOOLS)


def _nowhere(state: State, session: Session, wish: Wish, own: Tier, doing: Activity) -> Plan:
    """Kill nothing. Run on to the refuse line, and stop there at a boundary."""
    # An unread account is no better than a polite one until a probe says so.
    unread = (rank.account for rank in ranking(state, session.model) if rank.tier is Tier.UNKNOWN)
    looks = tuple(Probe(account=name) for name in unread if probes.needs_rereading(state, name))
    stay = evolve(heals.nowhere(state, session, wish.why), actions=looks)
    spent = own is Tier.REFUSED and wish.reason is not Reason.TOKEN_REFUSED
    if not (spent and state.policy.park):
        return stay
    if park_overridden(state, session.run):
        return evolve(stay, reason=Reason.OVERRIDDEN, why=f"{stay.why}; a person said to go on")
    if doing is Activity.BUSY and None in held(state, session.run):
        park = Park(
            session=session.id, reason=Reason.NOWHERE, why=stay.why, until_ms=stay.review_ms
        )
        stay = evolve(stay, reason=Reason.PARKED, actions=(*looks, park))
    return evolve(stay, hold=True, parking=True)
