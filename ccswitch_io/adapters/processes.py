"""The process table, which is the truth about what runs."""

import contextlib
import os
import signal
import sys
import time

import psutil


class Unreadable(Exception):
    """The table cannot be read. That means "unknown", never "empty"."""


def birth(pid: int) -> int | None:
    """What tells this process from a later one with its pid. None if it is not running."""
    try:
        # Linux derives the start time from the boot time, which moves when the clock is set.
        boot = psutil.boot_time() if sys.platform == "linux" else 0
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        return round((process.create_time() - boot) * 100)
    except psutil.ZombieProcess:
        return None
    except (psutil.Error, OSError) as error:
        if _is_ours(pid):
            raise Unreadable(f"the process table cannot be read: {error}") from None
        return None


def _is_ours(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def is_running(pid: int, born: int) -> bool:
    return birth(pid) == born


def end(pid: int, born: int, patience_s: float) -> bool:
    """Wait for a client that was hung up on, then insist. Whether it is gone."""
    for insist, wait_s in ((None, patience_s), (signal.SIGTERM, 2), (signal.SIGKILL, 2)):
        if insist and is_running(pid, born):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, insist)
        deadline = time.monotonic() + wait_s
        while is_running(pid, born) and time.monotonic() < deadline:
            time.sleep(0.01)
    return not is_running(pid, born)


def started_as(pid: int) -> str:
    """The first word of its command line, which starts with `-` for a login shell."""
    try:
        return next(iter(psutil.Process(pid).cmdline()), "")
    except psutil.Error:
        return ""
