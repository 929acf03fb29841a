"""Where things are heading, at the burn that the rules go by."""

from collections.abc import Iterable
from typing import NamedTuple

from ccswitch_core.assess.burn import burst, rate_bp_per_hour
from ccswitch_core.assess.tiers import Tier, frees_at, is_open, tier
from ccswitch_core.facts import FIVE_HOURS, WEEK, Window, used
from ccswitch_core.policy import Lines
from ccswitch_core.state import State
from ccswitch_core.units import HOUR, MINUTE

TICK_STOPPED_MS = 5 * MINUTE


class _Meter(NamedTuple):
    window: Window
    # That of a burst while there is one, which is too short to forecast hours by.
    burn_bp: int
    lasting_bp: int
    lines: Lines
    length_ms: int


def _meters(state: State, name: str) -> list[_Meter]:
    """The 5-hour window, if the account has one, and then the week."""
    account, policy = state.account(name), state.policy
    if (reading := account.reading) is None:
        return []
    burst_bp, steady_bp = burst(state, name), rate_bp_per_hour(state, name)
    meters = []
    if window := reading.five_hour:
        lasting_bp = burst_bp if steady_bp is None else steady_bp
        lines = policy.five_hour_lines(name)
        meters.append(_Meter(window, max(burst_bp, lasting_bp), lasting_bp, lines, FIVE_HOURS))
    if window := reading.week:
        week_bp = rate_bp_per_hour(state, name, week=True) or 0
        meters.append(_Meter(window, week_bp, week_bp, policy.weekly_lines(name), WEEK))
    return meters


def burn(state: State, name: str) -> int:
    """The account's burn in basis points an hour, of the window that it is ranked on."""
    return next((meter.burn_bp for meter in _meters(state, name)), 0)


def time_to_line(state: State, name: str) -> int | None:
    """The time until the account reaches its next line. None if a reset comes first."""
    times = []
    for window, burn_bp, _, lines, _ in _meters(state, name):
        used_bp = used(window, state.now_ms)
        ahead = [line - used_bp for line in lines if line > used_bp]
        if ahead and burn_bp:
            left_ms = ahead[0] * HOUR // burn_bp
            if state.now_ms + left_ms < (window.resets_ms or 0):
                times.append(left_ms)
    return min(times, default=None)


def time_to_dry(state: State, among: Iterable[str] | None = None) -> int | None:
    """Until the present burn has used all the room of these accounts, or of all.

    The 5-hour windows and the weeks are each taken as one store, weighted by size, to which a
    reset gives back what that account has used. None if both last as long as their windows.
    """
    among = state.policy.accounts if among is None else among
    names = [name for name in among if is_open(state, name)]
    if names and all(tier(state, name) is Tier.CAPPED for name in names):
        return 0
    times = (_room_lasts(state, names, length_ms) for length_ms in (FIVE_HOURS, WEEK))
    return min((left_ms for left_ms in times if left_ms is not None), default=None)


def _room_lasts(state: State, names: list[str], length_ms: int) -> int | None:
    room = burn_rate = 0
    refills = []
    for name in names:
        if state.account(name).refused_ms is not None:
            continue
        meter = next((m for m in _meters(state, name) if m.length_ms == length_ms), None)
        if meter is None:
            return None  # an account that is unread, or has no such window, may take it all
        size, used_bp = state.policy.of(name).size_pct, used(meter.window, state.now_ms)
        burn_rate += meter.lasting_bp * size
        # Room in one window is of no use while the other, or a wall, caps the account.
        capped = tier(state, name) is Tier.CAPPED
        opens_in_ms = ((frees_at(state, name) or 0) if capped else 0) - state.now_ms
        resets_in_ms = max((meter.window.resets_ms or 0) - state.now_ms, opens_in_ms)
        refills.append((opens_in_ms, max(meter.lines.refuse - used_bp, 0) * size))
        refills.append((resets_in_ms, min(used_bp, meter.lines.refuse) * size))
    if not burn_rate:
        return None
    for resets_in_ms, refill in sorted(refills):
        if room * HOUR // burn_rate >= resets_in_ms:
            room += refill
    left_ms = room * HOUR // burn_rate
    return left_ms if left_ms < length_ms else None


def tick_has_stopped(state: State, asleep_ms: int = 0) -> bool:
    return state.tick_ms > 0 and state.now_ms - state.tick_ms - asleep_ms > TICK_STOPPED_MS
