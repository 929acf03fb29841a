"""How long an account will last, if each of its sessions burns what the average one does."""

from typing import Literal

from ccswitch_core.assess.ranking import live_on, owed
from ccswitch_core.fold.windows import FIVE_HOURS, used
from ccswitch_core.state import State
from ccswitch_core.units import HOUR

# Nothing is foreseen past the length of a window.
HORIZON_MS = FIVE_HOURS


def lasts(
    state: State,
    name: str,
    line: Literal["polite", "hard", "refuse"],
    pace_bp: int,
    *,
    more: int = 0,
    extra_bp: int = 0,
) -> int:
    """The time until either window reaches `line`, with `more` sessions and `extra_bp` spent.

    A window that resets first does not reach it.
    """
    reading, policy, now_ms = state.account(name).reading, state.policy, state.now_ms
    live = more + live_on(state, name)
    rate = pace_bp * live * 100 // policy.of(name).size_pct
    if reading is None or rate <= 0:
        return HORIZON_MS
    extra_bp += owed(state, name)
    times = [HORIZON_MS]
    for window, lines, windows in (
        (reading.five_hour, policy.five_hour_lines(name), 1),
        (reading.week, policy.weekly_lines(name), state.tuning.windows_in_a_week),
    ):
        if window:
            room_bp = (getattr(lines, line) - used(window, now_ms)) * windows - extra_bp
            left_ms = room_bp * HOUR // rate
            if not now_ms < (window.resets_ms or 0) <= now_ms + left_ms:
                times.append(left_ms)
    return min(times)
