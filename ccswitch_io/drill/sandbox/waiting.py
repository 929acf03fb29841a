"""Waiting on a condition rather than on the clock."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

TIMEOUT_S = 60.0
POLL_S = 0.05


class TimedOut(AssertionError):
    pass


def poll(condition: Callable[[], T | None], timeout: float) -> T | None:
    """The condition's first true value, or None once the time is up."""
    asked_s = time.monotonic()
    deadline = asked_s + timeout
    while not (value := condition()):
        if (now_s := time.monotonic()) >= deadline:
            return None
        # A condition that is dear to ask about must not starve what it waits for.
        time.sleep(min(max(8 * (now_s - asked_s), POLL_S), 4 * POLL_S))
        asked_s = time.monotonic()
    return value
