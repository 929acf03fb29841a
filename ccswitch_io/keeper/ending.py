"""How a session ended. Only its keeper is there to see, and the next step may come much later.

Closing a pane and killing tmux both hang up on the client. The difference is whether tmux is still
there afterwards.
"""

from __future__ import annotations

import contextlib
import os
import signal
import time

from ccswitch_io.ipc import mailbox

# The client ended by itself; it was ended, in a tmux that goes on or in none; tmux has gone.
QUIT, CLOSED, WITH_TMUX = "quit", "closed", "with-tmux"
_ANSWER_S = 2
_POLL_S = 0.002


def note(launch: str, *, by_itself: bool) -> None:
    with contextlib.suppress(OSError):
        how = QUIT if by_itself else WITH_TMUX if _tmux_has_gone() else CLOSED
        mailbox.write(f"{launch}/{mailbox.END}", {"how": how})


def _tmux_has_gone() -> bool:
    """A server that is exiting has already dropped its sessions, however long it then takes."""
    socket, pid, *_ = [*os.environ.get("TMUX", "").rsplit(",", 2), ""]
    if not pid.isdigit():
        return False
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
    argv = ["tmux", "-S", socket, "list-panes", "-a"]
    asked = os.posix_spawnp(argv[0], argv, os.environ, file_actions=quiet, setsigmask=())
    deadline = time.monotonic() + _ANSWER_S
    while time.monotonic() < deadline:
        if (found := os.waitpid(asked, os.WNOHANG))[0]:
            return found[1] != 0
        time.sleep(_POLL_S)
    os.kill(asked, signal.SIGKILL)
    return False
