"""One writer at a time."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ccswitch_io.base.files import private
from ccswitch_io.errors import Exit, Problem

_PID_BYTES = 12
_QUEUE_PATIENCE = 12


@contextmanager
def locked(path: Path, wait_s: float) -> Iterator[None]:
    """Holds the lock on a file, which must never be renamed or removed.

    It waits `wait_s` for any one holder, and longer for a queue that moves.
    """
    with open(private(str(path), os.O_RDWR | os.O_CREAT), "rb") as file:
        began_s = since_s = time.monotonic()
        holder = os.pread(file.fileno(), _PID_BYTES, 0)
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                now_s, last = time.monotonic(), holder
                holder = os.pread(file.fileno(), _PID_BYTES, 0)
                if holder != last and now_s - began_s < _QUEUE_PATIENCE * wait_s:
                    since_s = now_s
                if now_s - since_s >= wait_s:
                    pid = holder.decode(errors="replace").strip() or "unknown"
                    message = (
                        f"another process (pid {pid}) has held {path} for over {wait_s:g} s; "
                        "it is safe to end that process"
                    )
                    raise Problem(message, Exit.FAILED) from None
                time.sleep(0.005 if now_s - began_s < 1 else 0.025)
        with suppress(OSError):
            os.pwrite(file.fileno(), f"{os.getpid():<{_PID_BYTES}}".encode(), 0)
        yield
