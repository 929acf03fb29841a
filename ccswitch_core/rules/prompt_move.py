"""A move at a prompt: the prompt is stopped before any request, and answered after the restart.

A hook holds the prompt while the move is checked. If anything speaks against the move, the prompt
goes on where it is.
"""

from ccswitch_core.actions import Force, Moment, MoveKind, Reason
from ccswitch_core.assess.activity import activity, has_stopped, is_unanswered
from ccswitch_core.assess.conditions import is_past_hard_line
from ccswitch_core.assess.demand import is_scarce
from ccswitch_core.assess.holds import holds_prompt
from ccswitch_core.assess.phrases import figures
from ccswitch_core.assess.pools import accounts_for, is_outside
from ccswitch_core.assess.ranking import better, can_stay, score, spenders
from ccswitch_core.assess.tiers import Tier
from ccswitch_core.facts import Activity, Found, used
from ccswitch_core.rules import hard_move, manual_move, obstacles, park, switch
from ccswitch_core.rules.plan import MoveProposal, Plan, brief_wait
from ccswitch_core.rules.prepare import prepare_move
from ccswitch_core.state import Phase, Session, State
from ccswitch_core.values import replace


def wanted(state: State, session: Session) -> MoveProposal | None:
    """The move that the session's next prompt would start, if any."""
    if session.launch.is_job or session.launch.fixed or session.move:
        return None
    if state.paused and not session.request:
        return None
    move = manual_move.proposal(state, session) or switch.proposal(state, session)
    if not (move and move.destinations):
        move = afresh(state, session) or _for_its_hooks(state, session)
    if move is None:
        return None
    urgent = is_past_hard_line(state, session) or is_outside(state, session)
    force = Force.URGENT if urgent and move.force is Force.POLITE else move.force
    return replace(move, moment=Moment.PROMPT, prompt=True, force=force)


def afresh(state: State, session: Session) -> MoveProposal | None:
    """A move to a much better place, for a session that must cache its context again anyway.

    A restart may lose something, so it is made only where the weeks may run out.
    """
    if not _is_cold(state, session):
        return None
    if not is_scarce(state, names := accounts_for(state, session.launch)):
        return None
    others, reading = spenders(state, but=session), state.account(session.account).reading
    # What its own window has used is left out, or it would flee from its own work after each pause.
    own_bp = used(reading.five_hour if reading else None, state.now_ms)
    most_bp = score(state, session.account, others[session.account]) - own_bp
    most_bp -= state.tuning.afresh_gain_bp
    gaining = {name for name in names if score(state, name, others[name]) <= most_bp}
    calm = better(state, session, Tier.POLITE) if gaining else []
    if not (destinations := [name for name in calm if name in gaining]):
        return None
    own = figures(state, session.account)
    return MoveProposal(
        kind=MoveKind.DEFERRED_RESTART,
        reason=Reason.COLD,
        why=f"its cache has gone cold on {own}, and other quota is better spent first",
        moment=Moment.PROMPT,
        prompt=True,
        destinations=destinations,
    )


def _is_cold(state: State, session: Session) -> bool:
    run = session.run
    if session.launch.headless or run.turn.phase is Phase.TOOL or has_stopped(state, session):
        return False
    used_ms = max(run.ended_ms, run.turn.reply_ms, run.reading.at_ms if run.reading else 0)
    return 0 < used_ms <= state.now_ms - state.tuning.cache_life_ms


def _for_its_hooks(state: State, session: Session) -> MoveProposal | None:
    """A restart at the next prompt, to set a skill's hooks again after a move with no prompt."""
    unarmed = any(each.what is Found.UNARMED for each in session.run.findings)
    if not (unarmed and can_stay(state, session)):
        return None
    return MoveProposal(
        kind=MoveKind.DEFERRED_RESTART,
        reason=Reason.UNARMED,
        why="the hooks of its skills have to be set again",
        moment=Moment.PROMPT,
        prompt=True,
        destinations=[session.account],
    )


def at_prompt(state: State, session: Session) -> Plan | None:
    """The move at a held prompt, or None to let it go on.

    Busy subagents are left to a hard move.
    """
    run, tuning = session.run, state.tuning
    # A stream moves before its client has the prompt, as a session that is idle.
    if run.held_prompt is None or run.agents or session.launch.streamed:
        return None
    if (move := wanted(state, session)) is None:
        return None
    if not holds_prompt(state, run):
        # Only the registry shows that no other hook has blocked the prompt, and it may trail ours.
        is_new = state.now_ms - run.held_prompt.since_ms < tuning.registry_lag_ms
        trails = is_new and run.registry is Activity.IDLE
        return Plan(review_ms=state.now_ms + tuning.recheck_registry_ms) if trails else None
    asked = move.reason is Reason.REQUESTED
    stays = (
        obstacles.on_restart(state, session, asked=True)
        if asked
        else obstacles.on_choice(state, session)
    )
    plan = stays or prepare_move(state, session, move)
    return plan if plan.reason is None else None


def unanswered(state: State, session: Session) -> Plan | None:
    """Restart a session whose prompt was stopped for a move that fell through.

    Any account will do.
    """
    if not is_unanswered(state, session.run):
        return None
    cause = "its prompt was stopped for a move, and has no answer yet"
    if stays := obstacles.on_restart(state, session):
        return replace(stays, why=f"{cause}: {stays.why}")
    if activity(state, session) is Activity.BUSY and not session.run.agents:
        return brief_wait(Reason.IN_TURN, cause, state.now_ms + state.tuning.recheck_stop_hooks_ms)
    leaving = switch.proposal(state, session)
    own = [session.account] if can_stay(state, session) else []
    if not (destinations := [*(leaving.destinations if leaving else ()), *own]):
        return park.wait_for_room(state, session, cause)
    move = MoveProposal(
        kind=MoveKind.WAKE,
        reason=Reason.UNANSWERED,
        why=cause,
        moment=Moment.STOPPED,
        prompt=True,
        destinations=destinations,
        force=Force.URGENT,
    )
    return hard_move.subagents_first(state, session, move)
