"""An account's two windows, and how much of one is used at a given time."""

from ccswitch_core.facts import Reading, Window
from ccswitch_core.units import DAY, FULL, HOUR

FIVE_HOURS = 5 * HOUR
WEEK = 7 * DAY


def used(window: Window | None, now_ms: int) -> int:
    """A window expires at its reset, and one that the account lacks limits nothing."""
    if window is None or (window.resets_ms is not None and window.resets_ms <= now_ms):
        return 0
    return window.used_bp


def is_full(reading: Reading | None, now_ms: int) -> bool:
    windows = (reading.five_hour, reading.week) if reading else ()
    return any(used(window, now_ms) >= FULL for window in windows)
