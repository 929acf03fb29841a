"""Whether a key has reached a terminal, told by its access time. It stands in for the screen."""

from __future__ import annotations

import os
import time

from ccswitch_io.ipc import mailbox

# Linux moves the time only in steps of 8 s, so it is set back by more than that.
_BACK_NS = 20 * 10**9


def forget(launch: str, terminal: str) -> None:
    """Called when the input box is known to be empty."""
    try:
        os.utime(terminal, ns=(time.time_ns() - _BACK_NS, os.stat(terminal).st_mtime_ns))
        mailbox.write(f"{launch}/{mailbox.KEYS}", {"read_ns": os.stat(terminal).st_atime_ns})
    except OSError:
        return  # the next look then takes it that there was a key


def is_recent(terminal: str) -> bool:
    """Whether a key may have come just now."""
    try:
        return time.time_ns() - os.stat(terminal).st_atime_ns < _BACK_NS // 2
    except OSError:
        return False


def last_ms(launch: str, terminal: str) -> int:
    """When one last did, or 0 if none has since `forget`."""
    read_ns = os.stat(terminal).st_atime_ns
    known_ns = mailbox.read(f"{launch}/{mailbox.KEYS}").get("read_ns")
    return 0 if read_ns == known_ns else max(read_ns // 1_000_000, 1)
