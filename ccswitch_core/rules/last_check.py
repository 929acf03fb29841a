"""The last check before a kill. The shell and the simulator both ask `obstacle`."""

from typing import assert_never

from ccswitch_core.actions import Force, Moment, Reason, Respawn
from ccswitch_core.assess.activity import (
    activity,
    has_stopped,
    is_unanswered,
    only_stop_hooks_run,
)
from ccswitch_core.assess.holds import at_boundary, holds_prompt
from ccswitch_core.assess.pools import breach
from ccswitch_core.facts import Activity, Relayed
from ccswitch_core.rules import kill_proof
from ccswitch_core.state import Phase, Session, State


def obstacle(state: State, intent: Respawn) -> str | None:
    """Why the kill must not be made after all. `state` has a fresh look at the session in it.

    The decision is some milliseconds old at best, and a person may have used them.
    """
    session = state.sessions.get(intent.session)
    if session is None or session.move is None or session.move.intent != intent:
        return "the move is no longer wanted"
    if state.now_ms - session.move.at_ms > state.tuning.kill_within_ms:
        return "the checks took too long"
    if outside := breach(state, session.launch, intent.to):
        return outside
    same = not session.run.gone and session.conversation == intent.conversation
    if not (same and _moment_holds(state, session, intent)):
        return "the session went on before the restart"
    # Once its prompt has been stopped, a session has more to lose by staying than by a restart.
    stopped = intent.moment is Moment.PROMPT and is_unanswered(state, session.run)
    force = max(intent.force, Force.NOW, key=lambda each: each.rank) if stopped else intent.force
    found = kill_proof.against(state, session, force)
    return next((d.why for d in found if not (stopped and d.reason is Reason.TYPED_INPUT)), None)


def _moment_holds(state: State, session: Session, intent: Respawn) -> bool:
    run, doing = session.run, activity(state, session)
    stopped = has_stopped(state, session)
    if run.held_prompt:
        return intent.moment is Moment.PROMPT and holds_prompt(state, run) and not run.agents
    if run.relayed in (Relayed.RESULT, Relayed.EXIT):
        return stopped
    match intent.moment:
        case Moment.PROMPT:
            return is_unanswered(state, run)
        case Moment.IDLE:
            return doing is Activity.IDLE and (stopped or not intent.prompt)
        case Moment.AT_REST:
            return doing in (Activity.IDLE, Activity.BACKGROUND)
        case Moment.STOPPED | Moment.UNATTENDED:
            return stopped
        case Moment.BOUNDARY:
            return doing is Activity.BUSY and at_boundary(state, run)
        case Moment.BETWEEN_TOOLS:
            streaming = run.turn.phase is not Phase.TOOL and not only_stop_hooks_run(run)
            return doing is Activity.BUSY and streaming
        case Moment.ANY:
            return doing is Activity.BUSY or intent.force is Force.FORCED
        case _:
            assert_never(intent.moment)
