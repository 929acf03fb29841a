"""The rules for one session, in order. The first that gives a plan decides."""

from typing import NamedTuple

from ccswitch_core.actions import Reason
from ccswitch_core.assess.activity import may_yet_show_a_fault, stoppage
from ccswitch_core.fold.sessions import failures_of
from ccswitch_core.rules import heal, manual_move, open_move, park, prompt_move, switch
from ccswitch_core.rules.plan import Plan, Wait
from ccswitch_core.state import Session, State

_RULES = (
    open_move.not_started,
    prompt_move.at_prompt,
    manual_move.as_asked,
    prompt_move.unanswered,
    heal.heal,
    park.wake,
    switch.leave,
    switch.in_another_pool,
)
_FINE = Plan(reason=Reason.FINE, why="nothing calls for a move", wait=Wait.NONE)


def plan(state: State, session: Session) -> Plan:
    """What to do about a session that has no open move."""
    for rule in _RULES:
        if found := rule(state, session):
            return found
    return _FINE


class Ending(NamedTuple):
    """What becomes of a headless session's turn that seems to be over."""

    goes_on: bool
    # The turn has stopped short of its task.
    failed: bool = False
    # For the caller: why it cannot go on, or why it has to wait for room.
    why: str = ""


def ending(state: State, session: Session) -> Ending:
    if session.move:
        return Ending(session.move.intent.launch == session.launch.number)
    if not stoppage(state, session):
        return Ending(may_yet_show_a_fault(state, session.run))
    if failures_of(session, rescue=True) >= state.tuning.headless_tries:
        return Ending(goes_on=False, failed=True, why=session.failure)
    found = plan(state, session)
    is_soon = (found.review_ms or 0) - state.now_ms <= state.tuning.headless_wait_ms
    kept_ms = state.now_ms - session.run.relay.since_ms if session.run.relay else 0
    may_end = is_soon and kept_ms < state.tuning.headless_kept_ms
    if found.reason in (None, Reason.STAGGERED) or (found.wait is Wait.BRIEF and may_end):
        return Ending(goes_on=True)
    waits = session.launch.waits and found.wait in (Wait.BRIEF, Wait.FOR_ROOM)
    return Ending(waits, failed=True, why="" if found.wait is Wait.NONE else found.why)
