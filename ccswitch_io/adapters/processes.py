"""The process table, which is the truth about what runs."""

import contextlib
import functools
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

import psutil

from ccswitch_core.facts import Process
from ccswitch_io.errors import Problem

ASK_S = 5
_BOOT_AT_IMPORT_S = 0.0
with contextlib.suppress(OSError):
    _BOOT_AT_IMPORT_S = psutil.boot_time()


class Unreadable(Exception):
    """The table cannot be read. That means "unknown", never "empty"."""


def birth(pid: int) -> int | None:
    """What tells this process from a later one with its pid. None if it is not running."""
    try:
        process = psutil.Process(pid)
        # Linux says so from the end of the first thread, but tells the parent only after the last.
        if process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1:
            return None
        return round(_started_s(process) * 100)
    except psutil.ZombieProcess:
        return None
    except (psutil.Error, OSError) as error:
        if _is_ours(pid):
            raise Unreadable(f"the process table cannot be read: {error}") from None
        return None


def _started_s(process: psutil.Process) -> float:
    """The same for one process, whoever asks and however the clock has been set since."""
    if sys.platform == "linux":
        # Linux derives the start time from the boot time, which moves when the clock is set.
        boot_s = psutil.boot_time()
        return process.create_time() - boot_s
    started_s = process.create_time()
    return started_s if psutil.boot_time() == _BOOT_AT_IMPORT_S else _asked_afresh(process)


@functools.lru_cache(maxsize=1024)
def _asked_afresh(process: psutil.Process) -> float:
    """On macOS, psutil shifts each start time by any change of the clock since its own import."""
    from ccswitch_io.base import commands

    ask = f"import psutil; print(psutil.Process({process.pid}).create_time())"
    try:
        return float(commands.run([sys.executable, "-P", "-c", ask], timeout_s=ASK_S).stdout)
    except (Problem, ValueError):
        raise OSError(f"pid {process.pid} has no start time") from None


def _is_ours(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def is_running(pid: int, born: int) -> bool:
    return birth(pid) == born


def own() -> Process:
    return Process(pid=os.getpid(), birth=birth(os.getpid()) or 0)


def under(ancestor: int, pids: Iterable[int]) -> Iterator[Process]:
    """Those of the pids that run as its descendants."""
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            above = (parent.pid for parent in psutil.Process(pid).parents())
            if ancestor in above and (born := birth(pid)) is not None:
                yield Process(pid=pid, birth=born)


def end(ending: Sequence[Process], patience_s: float, meanwhile: Callable[[], None]) -> bool:
    """Ask, then insist. Whether all are gone."""
    for number, wait_s in ((signal.SIGTERM, patience_s), (signal.SIGKILL, 2)):
        for pid in _running(ending):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        await_end(ending, wait_s, meanwhile)
    return not _running(ending)


def await_end(ending: Sequence[Process], limit_s: float, meanwhile: Callable[[], None]) -> None:
    deadline = time.monotonic() + limit_s
    while _running(ending) and time.monotonic() < deadline:
        meanwhile()
        time.sleep(0.002)
    meanwhile()


def _running(listed: Sequence[Process]) -> list[int]:
    return [each.pid for each in listed if is_running(each.pid, each.birth)]


def command_line(pid: int) -> list[str]:
    """Its first word starts with `-` for a login shell."""
    try:
        return psutil.Process(pid).cmdline()
    except psutil.Error:
        return []
