"""How long an account will last, if each session that spends on it burns at the pace."""

from collections.abc import Iterator

from ccswitch_core.assess.burn import spending_on
from ccswitch_core.assess.ranking import owed
from ccswitch_core.fold.windows import FIVE_HOURS, used
from ccswitch_core.state import State
from ccswitch_core.units import FULL, HOUR

# Nothing is foreseen past the length of a window.
HORIZON_MS = FIVE_HOURS


def room(state: State, name: str) -> int:
    """What it can spend before either refuse line, in basis points of its 5-hour window."""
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
    """The room in each, and its reset."""
    if (reading := state.account(name).reading) is None:
        return
    for window, lines, windows in (
        (reading.five_hour, state.policy.five_hour_lines(name), 1),
        (reading.week, state.policy.weekly_lines(name), state.tuning.windows_in_a_week),
    ):
        if window:
            yield (lines.refuse - used(window, state.now_ms)) * windows, window.resets_ms or 0
