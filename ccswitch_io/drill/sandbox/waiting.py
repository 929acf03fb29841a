"""Waiting on a condition rather than on the clock."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

TIMEOUT_S = 60.0
POLL_S = 0.05
SLOWEST_POLL_S = 1.0


class TimedOut(AssertionError):
    pass


def poll(condition: Callable[[], T | None], timeout: float) -> T | None:
    """The condition's first true value, or None once the time is up."""
    began_s = asked_s = time.monotonic()
    deadline = began_s + timeout
    while not (value := condition()):
        if (now_s := time.monotonic()) >= deadline:
            return None
        # A costly condition must not starve what it waits for, so it is asked less as time passes.
        longest_s = min(4 * POLL_S + (now_s - began_s) / 4, SLOWEST_POLL_S)
        time.sleep(min(max(8 * (now_s - asked_s), POLL_S), longest_s))
        asked_s = time.monotonic()
    return value
