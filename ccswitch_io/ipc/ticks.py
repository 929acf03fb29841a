"""The mark that each tick leaves. No tick fires while the machine sleeps, and none is missed."""

from __future__ import annotations

import time

from ccswitch_io.ipc import mailbox

EVERY_S = 60


def _awake_ms() -> int:
    """On Linux and macOS this clock is the same for every process, and stands still in sleep."""
    return time.monotonic_ns() // 1_000_000


def mark(state: str) -> None:
    mailbox.write(f"{state}/{mailbox.TICKED}", {"at_ms": mailbox.now_ms(), "awake_ms": _awake_ms()})


def asleep_ms(state: str) -> int:
    """How long the machine has been asleep, or off, since the last tick."""
    try:
        last = mailbox.read(f"{state}/{mailbox.TICKED}")
        now_ms = _awake_ms()
        # After a restart the clock begins again.
        awake_ms = now_ms - last["awake_ms"] if now_ms >= last["awake_ms"] else now_ms
        return max(int(mailbox.now_ms() - last["at_ms"] - awake_ms), 0)
    except (OSError, KeyError):
        return 0
