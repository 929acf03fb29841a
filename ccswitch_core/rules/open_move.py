"""Follows an open move to its end. Only evidence from the new process confirms it."""

import shlex

from ccswitch_core.actions import Action, MoveConfirmed, MoveFailed, Reason
from ccswitch_core.assess.conditions import is_resuming, resumed_at_a_dialog
from ccswitch_core.rules.plan import Plan, brief_wait
from ccswitch_core.state import Move, Session, State


def follow(state: State, session: Session, move: Move) -> Plan:
    run, tuning = session.run, state.tuning
    relaunched = session.launch.number > move.intent.launch
    if relaunched and run.started:
        return Plan(actions=(MoveConfirmed(session=session.id, account=session.account),))
    if move.problem and not relaunched:
        return _failed(session, Reason.NOT_DISPATCHED, f"nothing was killed: {move.problem}")
    deadline_ms = (session.launch.at_ms if relaunched else move.at_ms) + tuning.start_within_ms
    if state.now_ms < deadline_ms and run.exit_status is None:
        first_look_ms = move.at_ms + tuning.recheck_without_hooks_ms
        return Plan(review_ms=first_look_ms if state.now_ms < first_look_ms else deadline_ms)
    if relaunched and not run.gone:
        why = f"it has not started on {move.intent.to}; a dialog in its terminal may need you"
        return _failed(session, Reason.NEEDS_YOU, why)
    if not run.gone and not move.dispatched:
        return _failed(session, Reason.NOT_DISPATCHED, "nothing was killed: no restart was made")
    pool = ["--pool", session.launch.pool] if session.launch.pool else []
    resume = ["claude", "--resume", move.intent.conversation]
    by_hand = shlex.join(["ccswitch", "exec", *pool, "--", *resume])
    why = (
        f"it did not start again on {move.intent.to}; its terminal shows how to resume it. Or, in "
        f"{session.launch.folder} and with the flags that it had: {by_hand}"
    )
    return _failed(session, Reason.RELAUNCH_FAILED, why)


def late_start(session: Session) -> list[Action]:
    """A start after the deadline is still a start, and ends the row of failed resumes."""
    if session.run.late and session.run.started:
        return [MoveConfirmed(session=session.id, account=session.account)]
    return []


def not_started(state: State, session: Session) -> Plan | None:
    """A resumed client that has not got going is left alone: it may be asking a question."""
    if is_resuming(session):
        if state.now_ms < (due_ms := session.launch.at_ms + state.tuning.start_within_ms):
            return brief_wait(Reason.STARTING, "it is being resumed", due_ms)
        why = "it was resumed but has not started; a dialog in its terminal may need you"
        return Plan(reason=Reason.NEEDS_YOU, why=why)
    if resumed_at_a_dialog(session):
        why = "it was resumed, but a dialog in its terminal needs you before it can go on"
        return Plan(reason=Reason.NEEDS_YOU, why=why)
    return None


def _failed(session: Session, reason: Reason, why: str) -> Plan:
    return Plan(actions=(MoveFailed(session=session.id, reason=reason, why=why),))
