"""Spaces out the sessions that go to one account, so that together they do not swamp it."""

from collections.abc import Iterable

from ccswitch_core.actions import MoveKind, Reason
from ccswitch_core.assess.ranking import move_cost, owed
from ccswitch_core.assess.tiers import Tier, tier
from ccswitch_core.rules.plan import MoveProposal, Plan, brief_wait
from ccswitch_core.state import Session, State


def wait_in_line(state: State, session: Session, move: MoveProposal) -> Plan | None:
    """The wait, if every destination has just taken another session."""
    until_ms = min(earliest_ms(state, session, move, name) for name in move.destinations)
    if until_ms <= state.now_ms:
        return None
    why = f"{move.why}; another session has just gone to {move.destinations[0]}"
    return brief_wait(Reason.STAGGERED, why, until_ms)


def earliest_ms(state: State, session: Session, move: MoveProposal, to: str) -> int:
    """When this session may follow the last one to `to`."""
    own = max(large_contexts(state, session, move, to), wakes(state, session, move, to))
    return max(own, crowd(state, session))


def crowd(state: State, session: Session) -> int:
    """When a headless session may begin its move.

    Too many at once would all miss their deadlines.
    """
    if not session.launch.headless or _moving_since(state, session):
        return 0
    began = filter(None, (_moving_since(state, other) for other in state.sessions.values()))
    return _after(began, state.tuning.moves_at_once, state.tuning.move_gap_ms)


def _moving_since(state: State, session: Session) -> int:
    """When the session's move began, with the look at its terminal. It is 0 if none has begun."""
    if session.move:
        return session.move.at_ms
    run = session.run
    is_fresh = state.now_ms - run.pane_ms < state.tuning.good_look_ms
    return run.inspect_ms or (run.pane_ms if is_fresh else 0)


def large_contexts(state: State, session: Session, move: MoveProposal, to: str) -> int:
    """When a large context may follow another: once the meter shows that one's cost, or after a
    gap.
    """
    tuning = state.tuning
    if session.context_tokens < tuning.large_tokens or to == session.account:
        return 0
    if move.prompt:
        # Its work waits, so it goes now if even a bad underestimate would do no harm.
        worst_bp = tuning.cost_factor * (move_cost(state, session, to) + owed(state, to))
        if tier(state, to, session.model, worst_bp) < Tier.HARD:
            return 0
    unmetered = (
        other.spent[-1].at_ms + tuning.large_gap_ms
        for other in _restarted_on(state, to, besides=session)
        if (other.owes or other.move) and other.context_tokens >= tuning.large_tokens
    )
    return max(unmetered, default=0)


def wakes(state: State, session: Session, move: MoveProposal, to: str) -> int:
    """When the session may wake, since at a reset only a few clients start at a time."""
    if move.kind is not MoveKind.WAKE:
        return 0
    waking = (
        other.spent[-1].at_ms
        for other in _restarted_on(state, to, besides=session)
        if other.move and other.spent[-1].kind is MoveKind.WAKE
    )
    return after(state, waking)


def after(state: State, starting: Iterable[int]) -> int:
    """When one more client may follow those that are starting, given when each began."""
    return _after(starting, state.tuning.wakes_at_once, state.tuning.wake_gap_ms)


def _after(starting: Iterable[int], at_once: int, gap_ms: int) -> int:
    began = sorted(starting)
    return began[-at_once] + gap_ms if len(began) >= at_once else 0


def _restarted_on(state: State, account: str, *, besides: Session) -> list[Session]:
    others = (other for other in state.sessions.values() if other.id != besides.id)
    return [other for other in others if other.counted_on == account and other.spent]
