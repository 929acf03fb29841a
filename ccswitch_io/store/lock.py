"""One writer at a time."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ccswitch_io.base.files import private
from ccswitch_io.errors import Exit, Problem


@contextmanager
def locked(path: Path, wait_s: float) -> Iterator[None]:
    """The file is never renamed or removed, or two processes could each lock their own."""
    with open(private(str(path), os.O_RDWR | os.O_CREAT), "rb") as file:
        deadline = time.monotonic() + wait_s
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    holder = path.read_text(errors="replace").strip()[:12] or "unknown"
                    message = (
                        f"another process (pid {holder}) has held {path} for over {wait_s:g} s; "
                        "it is safe to end that process"
                    )
                    raise Problem(message, Exit.FAILED) from None
                time.sleep(0.005)
        with suppress(OSError):
            os.pwrite(file.fileno(), f"{os.getpid():<12}".encode(), 0)
        yield
