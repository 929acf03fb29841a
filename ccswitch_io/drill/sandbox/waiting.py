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
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() >= deadline:
            return None
        time.sleep(POLL_S)
    return value
