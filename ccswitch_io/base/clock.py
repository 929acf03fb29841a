"""The machine's clock, in the core's unit, and waiting for a condition."""

from __future__ import annotations

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def steady_ms() -> int:
    """A time for measuring durations. It is never set, stops in sleep, and is the same for all."""
    return time.monotonic_ns() // 1_000_000


def until(condition: Callable[[], object], limit_s: float, poll_s: float = 0.005) -> bool:
    """Waits for the condition. True if it came within the limit."""
    deadline = time.monotonic() + limit_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(poll_s)
    return True


def rfc3339(ms: int) -> str:
    import datetime  # too slow to import in every hook

    moment = datetime.datetime.fromtimestamp(ms / 1000, datetime.UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def from_rfc3339(text: str) -> int:
    import datetime

    return round(datetime.datetime.fromisoformat(text).timestamp() * 1000)
