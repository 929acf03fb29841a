"""Shows that a session runs to a process that cannot see it, as from inside a sandbox.

Each session's first process locks one byte of one file, and the system frees it at that process's
end. Such a lock lasts through `exec`, and no child inherits it.
"""

from __future__ import annotations

import fcntl
import os

from ccswitch_io.ipc import mailbox

# Closing any descriptor of the file would free this process's own lock.
_opened: dict[str, int] = {}


def _file(state: str, *, make: bool) -> int:
    path = f"{state}/{mailbox.ALIVE}"
    if path not in _opened:
        _opened[path] = os.open(path, os.O_RDWR | os.O_CREAT * make, 0o600)
    return _opened[path]


def hold(state: str, session: str) -> int | None:
    """The descriptor that holds the lock. A session can do without one."""
    try:
        fd = _file(state, make=True)
        fcntl.lockf(fd, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, int(session, 16))
    except (OSError, ValueError):
        return None
    return fd


def is_held(state: str, session: str) -> bool:
    """True if another process holds the session's lock."""
    try:
        fd, place = _file(state, make=False), int(session, 16)
        os.lseek(fd, place, os.SEEK_SET)
        os.lockf(fd, os.F_TEST, 1)
    except (BlockingIOError, PermissionError):
        return os.access(f"{state}/{mailbox.ALIVE}", os.W_OK)
    except (OSError, ValueError):
        pass
    return False
