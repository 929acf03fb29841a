"""One writer at a time."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ccswitch_io.errors import Exit, Problem
from ccswitch_io.store.files import private


@contextmanager
def locked(path: Path, wait_s: float) -> Iterator[None]:
    """The file is never renamed or removed, or two processes could each lock their own."""
    with open(path, "ab", opener=private) as file:
        deadline = time.monotonic() + wait_s
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    message = f"another process has held {path} for over {wait_s:g} s"
                    raise Problem(message, Exit.FAILED) from None
                time.sleep(0.005)
        yield
