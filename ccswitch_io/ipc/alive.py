"""Shows that a session runs to a process that cannot see it, as from inside a sandbox.

Each session's first process locks a file, and the system frees that at the process's end. Such a
lock lasts through `exec`, and no child inherits it.
"""

from __future__ import annotations

import fcntl
import os

from ccswitch_io.ipc import mailbox


def hold(state: str, session: str) -> int | None:
    """Takes the session's lock, and returns its descriptor. A session can do without one."""
    try:
        os.makedirs(f"{state}/{mailbox.ALIVE}", 0o700, exist_ok=True)
        fd = os.open(f"{state}/{mailbox.ALIVE}/{session}", os.O_RDONLY | os.O_CREAT, 0o600)
        fcntl.lockf(fd, fcntl.LOCK_SH)
    except OSError:
        return None
    return fd


def is_held(state: str, session: str) -> bool:
    """True if the session's lock is held. Asking about one's own session would free the lock."""
    try:
        with open(f"{state}/{mailbox.ALIVE}/{session}", "r+b") as file:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                return True
    except OSError:
        pass
    return False
