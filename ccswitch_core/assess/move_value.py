"""Which moves are worth their cost, for a session that can still work where it is."""

from ccswitch_core.assess import burn
from ccswitch_core.assess.forecast import HORIZON_MS, lasts
from ccswitch_core.assess.pools import accounts_for
from ccswitch_core.assess.ranking import better, live_on, move_cost, must_yield, owed
from ccswitch_core.assess.tiers import Tier, api_rejects, caps, tier
from ccswitch_core.fold.windows import used
from ccswitch_core.state import Session, State
from ccswitch_core.units import FULL, HOUR


def worthwhile(state: State, session: Session, own: Tier) -> list[str]:
    """The better accounts to which a move is worth its cost, best first."""
    if must_yield(state, session):
        return better(state, session, Tier.CAPPED)  # it would otherwise park
    found = better(state, session, own)
    if not found or own is Tier.OVERAGE:
        return found
    if own is Tier.CAPPED:
        return lasting(state, session, found)
    found = [name for name in found if repays(state, session, name, own)]
    return needed(state, session, found) if found and own is Tier.POLITE else found


def needed(state: State, session: Session, found: list[str]) -> list[str]:
    """Only as many sessions leave as it takes to even out the accounts, the cheapest first."""
    pace_bp = burn.pace(state, session.account)
    if not pace_bp or burn.overshoot(state, session.account):
        return found
    ahead = sum(
        _leaves_before(other, session) and found[0] in accounts_for(state, other.launch)
        for other in state.sessions.values()
    )
    here_ms = lasts(state, session.account, "hard", pace_bp, more=-ahead)

    def carries(name: str, count: int) -> bool:
        """Whether, with so many more, it stays under its lines for as long as this one lasts."""
        cost_bp = count * move_cost(state, session, name)
        return lasts(state, name, "polite", pace_bp, more=count, extra_bp=cost_bp) >= here_ms

    found = [name for name in found if carries(name, 1)]
    seats = 0
    for name in found:
        taken = 1
        while seats + taken <= ahead and carries(name, taken + 1):
            taken += 1
        seats += taken
    return found if seats > ahead else []


def _leaves_before(other: Session, session: Session) -> bool:
    free = not (other.run.agents or other.pinned or other.launch.fixed)
    return other.counted_on == session.account and free and _in_line(other) < _in_line(session)


def _in_line(session: Session) -> tuple[int, int, str]:
    """Where sessions compete for room: by priority, and then the cheapest to move."""
    return session.priority.rank, session.context_tokens, session.id


def lasting(state: State, session: Session, found: list[str]) -> list[str]:
    """An account that its own sessions will use up gains nothing from one more."""
    name, run = session.account, session.run
    rejected = api_rejects(state, name, session.model)
    # A turn that is parked is woken on any account that takes requests, so it may as well go now.
    parks = run.in_turn and not run.agents
    if rejected or parks or not state.policy.park or not (pace_bp := burn.pace(state, name)):
        return found
    return [
        other
        for other in found
        if tier(state, other) is Tier.NONE
        or not burn.rate_bp_per_hour(state, other)
        or lasts(state, other, "refuse", pace_bp) == HORIZON_MS
    ]


def repays(state: State, session: Session, name: str, own: Tier) -> bool:
    """Whether the session's share of the room there is several times what the move costs."""
    tuning = state.tuning
    ample = tier(state, name, None, tuning.ample_bp) is Tier.NONE
    if ample or (own >= Tier.HARD and tier(state, name) is Tier.NONE):
        return True
    lost_bp = len(session.run.agents) * tuning.subagent_bp * 100 // state.policy.of(name).size_pct
    cost_bp = move_cost(state, session, name) + lost_bp
    live = live_on(state, name)
    return _room(state, name, own) - owed(state, name) >= tuning.payback * cost_bp * (live + 1)


def _room(state: State, name: str, own: Tier) -> int:
    """What the account can spend before it is in the tier that the session is leaving."""
    reading, policy = state.account(name).reading, state.policy
    if reading is None:
        return FULL
    five_hour, week = (
        (lines.polite if own is Tier.POLITE else lines.hard) - used(window, state.now_ms)
        for window, lines in (
            (reading.five_hour, policy.five_hour_lines(name)),
            (reading.week, policy.weekly_lines(name)),
        )
    )
    return min(five_hour, week * state.tuning.windows_in_a_week)


def harmless_until_reset(state: State, name: str) -> int | None:
    """When the 5-hour window resets, if that is soon and it will stay under its hard line."""
    reading, policy = state.account(name).reading, state.policy
    if not (reading and reading.five_hour and reading.five_hour.resets_ms):
        return None
    left_ms = reading.five_hour.resets_ms - state.now_ms
    rate = burn.rate_bp_per_hour(state, name)
    if not 0 < left_ms <= state.tuning.reset_soon_ms or rate is None:
        return None
    if used(reading.week, state.now_ms) >= policy.weekly_lines(name).polite:
        return None
    at_reset_bp = reading.five_hour.used_bp + rate * left_ms // HOUR
    return reading.five_hour.resets_ms if at_reset_bp < policy.five_hour_lines(name).hard else None


def hard_line_is_near(state: State, name: str) -> bool:
    """Whether a brisk burn will reach the 5-hour hard line soon, and before the reset."""
    reading, rate = state.account(name).reading, burn.sustained(state, name)
    if rate < state.tuning.brisk_bp_per_hour or not (reading and reading.five_hour):
        return False
    left_ms = min(state.tuning.early_move_ms, (reading.five_hour.resets_ms or 0) - state.now_ms)
    ahead_bp = used(reading.five_hour, state.now_ms) + rate * left_ms // HOUR
    return ahead_bp >= state.policy.five_hour_lines(name).hard


def subagents_may_finish(state: State, name: str) -> bool:
    """Whether the last points of the window are left for subagents, which a move would end."""
    reading = state.account(name).reading
    if reading is None or reading.overage or caps(state, name, None):
        return False
    week_left = used(reading.week, state.now_ms) < state.policy.weekly_lines(name).refuse
    return week_left and used(reading.five_hour, state.now_ms) < state.tuning.subagents_finish_bp
