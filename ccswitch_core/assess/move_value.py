"""Which moves are worth their cost. When quota is scarce, what a move spends is work not done.

The forecasts here assume that each session that spends burns at the fleet's pace.
"""

from collections.abc import Iterator

from ccswitch_core.assess import burn
from ccswitch_core.assess.activity import has_stopped
from ccswitch_core.assess.burn import spending_on
from ccswitch_core.assess.ranking import better, move_cost, must_yield, owed
from ccswitch_core.assess.tiers import Tier, tier
from ccswitch_core.facts import FIVE_HOURS, used
from ccswitch_core.state import Session, State
from ccswitch_core.units import FULL, HOUR

# Nothing is foreseen past the length of a window.
HORIZON_MS = FIVE_HOURS


def room(state: State, name: str) -> int:
    """What the account can spend before a refuse line, in basis points of a 5-hour window."""
    return min((room_bp for room_bp, _ in _windows(state, name)), default=FULL)


def lasts(state: State, name: str, pace_bp: int, *, more: int = 0, extra_bp: int = 0) -> int:
    """The time until either refuse line, with `more` sessions and `extra_bp` spent.

    A window that resets first does not reach its line.
    """
    rate = pace_bp * (more + spending_on(state, name)) * 100 // state.policy.of(name).size_pct
    if rate <= 0:
        return HORIZON_MS
    extra_bp += owed(state, name)
    times = [HORIZON_MS]
    for room_bp, resets_ms in _windows(state, name):
        left_ms = (room_bp - extra_bp) * HOUR // rate
        if not state.now_ms < resets_ms <= state.now_ms + left_ms:
            times.append(left_ms)
    return min(times)


def _windows(state: State, name: str) -> Iterator[tuple[int, int]]:
    """The room in each of the account's windows, and when that window resets."""
    if (reading := state.account(name).reading) is None:
        return
    for window, lines, windows in (
        (reading.five_hour, state.policy.five_hour_lines(name), 1),
        (reading.week, state.policy.weekly_lines(name), state.tuning.windows_in_a_week),
    ):
        if window:
            yield (lines.refuse - used(window, state.now_ms)) * windows, window.resets_ms or 0


def worthwhile(state: State, session: Session, own: Tier) -> list[str]:
    """The better accounts to which a move is worth its cost, best first."""
    if must_yield(state, session):
        own = Tier.CAPPED  # it would otherwise park
    found = better(state, session, own)
    if own is Tier.POLITE and session.run.agents:
        found = [name for name in found if _holds_its_subagents(state, session, name)]
    # With no pace there is no sign that quota is scarce.
    if not found or own is Tier.OVERAGE or not (pace_bp := burn.pace(state, session.account)):
        return found
    # A swarm burns far above the pace, so no forecast holds for it.
    is_swarm = len(session.run.agents) >= state.tuning.swarm_size
    may_stay = not (own is Tier.CAPPED or has_stopped(state, session) or is_swarm)

    def pays(name: str) -> bool:
        if not burn.spending_on(state, name):
            return True  # nobody else would use that room
        if may_stay and not outlasts(state, session, name, pace_bp):
            return False
        return repays(state, session, name, pace_bp)

    return list(filter(pays, found))


def _holds_its_subagents(state: State, session: Session, name: str) -> bool:
    """True if the account could take the session's subagents without sending them straight back."""
    ahead_bp = burn.overshoot(state, burn.swarm(state, name, len(session.run.agents)))
    spent_bp = ahead_bp + move_cost(state, session, name) + owed(state, name)
    return tier(state, name, session.model, spent_bp) < Tier.HARD


def repays(state: State, session: Session, name: str, pace_bp: int) -> bool:
    """True if the account has room, or would give the session several times the move's cost."""
    cost_bp, owed_bp = move_cost(state, session, name), owed(state, name)
    if tier(state, name, None, cost_bp + owed_bp) is Tier.NONE:
        return True
    least_bp, shares = state.tuning.payback * cost_bp, burn.spending_on(state, name) + 1
    if room(state, name) - owed_bp >= least_bp * shares:
        return True
    # Or that much would be left over at its reset.
    return lasts(state, name, pace_bp, extra_bp=least_bp) == HORIZON_MS


def outlasts(state: State, session: Session, name: str, pace_bp: int) -> bool:
    """Whether the account would last much longer with this session than its own does.

    If not, the session would soon move again, and pay once more to come back for what it left.
    Each move changes the forecast for the next session, so only as many leave as need to.
    """
    here_ms = lasts(state, session.account, pace_bp, more=not burn.is_spending(state, session))
    there_ms = lasts(state, name, pace_bp, more=1, extra_bp=move_cost(state, session, name))
    return there_ms >= min(here_ms * state.tuning.outlast_pct // 100, HORIZON_MS)


def hard_line_is_near(state: State, name: str) -> bool:
    """Whether a brisk burn will reach the 5-hour hard line soon, and before the reset."""
    reading, rate = state.account(name).reading, burn.sustained(state, name)
    if rate < state.tuning.brisk_bp_per_hour or not (reading and reading.five_hour):
        return False
    left_ms = min(state.tuning.early_move_ms, (reading.five_hour.resets_ms or 0) - state.now_ms)
    ahead_bp = used(reading.five_hour, state.now_ms) + rate * left_ms // HOUR
    return ahead_bp >= state.policy.five_hour_lines(name).hard
