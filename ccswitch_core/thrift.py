"""Which moves are worth their cost, for a session that can still work where it is."""

from ccswitch_core import burn
from ccswitch_core.forecast import HORIZON_MS, lasts
from ccswitch_core.meter import used
from ccswitch_core.placement import better, live_on, move_cost, owed
from ccswitch_core.state import Session, State
from ccswitch_core.tiers import WINDOWS_IN_A_WEEK, Tier, caps, is_shut, tier
from ccswitch_core.units import FULL, HOUR, MINUTE

# An account this far under its polite line is always worth a move.
AMPLE_BP = 2000
# Otherwise the session's share of the room there must be this many times the move's cost.
PAYBACK = 3
# What a subagent that is ended is taken to have spent, on a size-1 account.
SUBAGENT_BP = 50
RESET_SOON_MS = 15 * MINUTE
# A burn from here up, 24 points an hour, is more than a few sessions' usual work.
BRISK_BP = 2400
EARLY_MS = 20 * MINUTE
# Subagents may finish in what is left past the refuse line, up to this.
LAST_BP = 9900


def worthwhile(state: State, session: Session, own: Tier) -> list[str]:
    """The better accounts that repay the move. The hard line holds while any is under its lines."""
    found = better(state, session, own)
    if not found or own is Tier.OVERAGE:
        return found
    if own is Tier.REFUSED:
        return _lasting(state, session, found)
    found = [name for name in found if _repays(state, session, name, own)]
    return _needed(state, session, found) if found and own is Tier.POLITE else found


def _needed(state: State, session: Session, found: list[str]) -> list[str]:
    """Only as many sessions leave as it takes to even out the accounts, the cheapest first."""
    pace_bp = burn.pace(state, session.account)
    if not pace_bp or burn.overshoot(state, session.account):
        return found
    ahead = sum(_leaves_before(other, session) for other in state.sessions.values())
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
    cheaper = (other.context_tokens, other.id) < (session.context_tokens, session.id)
    return other.counted_on == session.account and free and cheaper


def _lasting(state: State, session: Session, found: list[str]) -> list[str]:
    """An account that its own sessions will use up gains nothing from one more."""
    name, run = session.account, session.run
    shut = is_shut(state, name, session.model)
    # A turn that is parked is woken on any account that takes requests, so it may as well go now.
    parks = run.in_turn and not run.agents
    if shut or parks or not state.policy.park or not (pace_bp := burn.pace(state, name)):
        return found
    return [
        other
        for other in found
        if tier(state, other) is Tier.NONE
        or not burn.steady(state, other)
        or lasts(state, other, "refuse", pace_bp) == HORIZON_MS
    ]


def _repays(state: State, session: Session, name: str, own: Tier) -> bool:
    if is_ample(state, name) or (own >= Tier.HARD and tier(state, name) is Tier.NONE):
        return True
    lost_bp = len(session.run.agents) * SUBAGENT_BP * 100 // state.policy.of(name).size_pct
    cost_bp = move_cost(state, session, name) + lost_bp
    live = live_on(state, name)
    return _room(state, name, own) - owed(state, name) >= PAYBACK * cost_bp * (live + 1)


def is_ample(state: State, name: str) -> bool:
    return tier(state, name, None, AMPLE_BP) is Tier.NONE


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
    return min(five_hour, week * WINDOWS_IN_A_WEEK)


def reset_comes_first(state: State, name: str) -> int | None:
    """When the 5-hour window resets, if that is soon and it will stay under its hard line."""
    reading, policy = state.account(name).reading, state.policy
    if not (reading and reading.five_hour and reading.five_hour.resets_ms):
        return None
    left_ms = reading.five_hour.resets_ms - state.now_ms
    if not 0 < left_ms <= RESET_SOON_MS or (rate := burn.steady(state, name)) is None:
        return None
    if used(reading.week, state.now_ms) >= policy.weekly_lines(name).polite:
        return None
    at_reset_bp = reading.five_hour.used_bp + rate * left_ms // HOUR
    return reading.five_hour.resets_ms if at_reset_bp < policy.five_hour_lines(name).hard else None


def hard_line_is_near(state: State, name: str) -> bool:
    """At a brisk burn, so that a session had better leave while it has no subagents to lose."""
    reading, rate = state.account(name).reading, burn.sustained(state, name)
    if rate < BRISK_BP or not (reading and reading.five_hour):
        return False
    left_ms = min(EARLY_MS, (reading.five_hour.resets_ms or 0) - state.now_ms)
    ahead_bp = used(reading.five_hour, state.now_ms) + rate * left_ms // HOUR
    return ahead_bp >= state.policy.five_hour_lines(name).hard


def subagents_may_finish(state: State, name: str) -> bool:
    """Held, they would be lost in a move. The last points of the window may see them through."""
    reading = state.account(name).reading
    if reading is None or reading.overage or caps(state, name, None):
        return False
    week_left = used(reading.week, state.now_ms) < state.policy.weekly_lines(name).refuse
    return week_left and used(reading.five_hour, state.now_ms) < LAST_BP
