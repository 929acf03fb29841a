"""Follows an open move to its end. Only evidence from the new process confirms it."""

import shlex

from ccswitch_core.actions import Action, Inspect, MoveConfirmed, MoveFailed, Reason
from ccswitch_core.assess.conditions import is_resuming, resumed_at_a_dialog
from ccswitch_core.fold.api_errors import is_too_long
from ccswitch_core.fold.observations import gave_up
from ccswitch_core.rules.plan import Plan, brief_wait
from ccswitch_core.state import FirstReply, Move, Session, State, Trouble

_REFUSALS = (Trouble.INCURABLE, Trouble.UNKNOWN)


def follow(state: State, session: Session, move: Move) -> Plan:
    run, tuning = session.run, state.tuning
    relaunched = session.launch.number > move.intent.launch
    if relaunched and run.started and not gave_up(state, session, run.exit_status):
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
    return _did_not_start(session, move.intent.to, move.intent.conversation)


def _did_not_start(session: Session, account: str, conversation: str | None) -> Plan:
    pool = ["--pool", session.launch.pool] if session.launch.pool else []
    resume = ["claude", "--resume", *filter(None, [conversation])]
    by_hand = shlex.join(["ccswitch", "exec", *pool, "--", *resume])
    why = (
        f"it did not start again on {account}; its terminal shows how to resume it. Or, in "
        f"{session.launch.folder} and with the flags that it had: {by_hand}"
    )
    return _failed(session, Reason.RELAUNCH_FAILED, why)


def refusal(state: State, session: Session) -> Plan:
    """Count a resume as failed if its client has started, but will not go on without a person.

    The client's own check of the account looks like that: a dialog, an error or an exit.
    """
    run, error = session.run, session.run.turn.error
    if run.gone:
        return _did_not_start(session, session.account, session.conversation)
    if session.first_reply is FirstReply.NOT_DUE or run.balked or run.turn.reply or not run.started:
        return Plan()
    opening = f"it was resumed on {session.account}, but"
    if error and error.trouble in _REFUSALS and not is_too_long(error.row):
        return _failed(session, Reason.RESUME_REFUSED, f"{opening} was refused: {error.row.text}")
    if error or not run.dialog_ms or run.key_ms:
        return Plan()  # the wall's menu, or a dialog that a person has opened
    if state.now_ms < (sure_ms := run.dialog_ms + state.tuning.finding_sure_ms):
        return Plan(review_ms=sure_ms)
    if run.pane_ms < sure_ms:
        return Plan(actions=() if run.inspect_ms else (Inspect(session=session.id),))
    if not run.keys_show and run.dialog_ms - session.launch.at_ms > state.tuning.start_within_ms:
        return Plan()  # a person may have opened it unseen
    return _failed(session, Reason.RESUME_REFUSED, f"{opening} has stopped at a dialog")


def late_start(session: Session) -> list[Action]:
    """Confirm a move whose client has started after the deadline."""
    if session.run.late and session.run.started:
        return [MoveConfirmed(session=session.id, account=session.account)]
    return []


def not_started(state: State, session: Session) -> Plan | None:
    """Leave a resumed client alone until it has got going, since it may be asking a question."""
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
