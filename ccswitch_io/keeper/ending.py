"""How a session ended. Only its keeper is there to see, and the next step may come much later.

Closing a pane and killing tmux both hang up on the client. The difference is whether tmux is still
there afterwards, so the keeper sees to it that tmux does not end with its last pane.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal

from ccswitch_io.ipc import mailbox, spawn

# The client ended by itself. Its pane was closed, in a tmux that goes on. tmux has gone.
QUIT, CLOSED, WITH_TMUX = "quit", "closed", "with-tmux"
# Anything else, which may be the start of a shutdown.
SIGNALLED = "signalled"
_ANSWER_S = 2
_NO_HANG_UP = (signal.SIGTERM, signal.SIGKILL)


def outlast_the_last_pane() -> None:
    """Keeps the tmux server running until the keeper ends, even if its last pane is closed.

    A server stays for a tmux client that is still sending it a file, and this one never finishes.
    It does not hold back `kill-server`.
    """
    if socket := os.environ.get("TMUX", "").rsplit(",", 2)[0]:
        argv, (reader, _) = ["tmux", "-S", socket, "source-file", "-"], os.pipe()
        spawn.aside(lambda: os.execvp(argv[0], argv), stdin=reader)
        os.close(reader)


def note(launch: str, code: int, *, by_itself: bool, terminated: bool) -> None:
    """Writes down how the session ended. `terminated` is whether the keeper has had SIGTERM."""
    with contextlib.suppress(OSError):
        how = QUIT if by_itself else _cause(terminated or abs(code) % 128 in _NO_HANG_UP)
        mailbox.END.write(launch, {"how": how, "killed": code == -signal.SIGKILL})


def _cause(terminated: bool) -> str:
    socket, pid, *_ = [*os.environ.get("TMUX", "").rsplit(",", 2), ""]
    if not pid.isdigit():
        return SIGNALLED
    if (answer := _server_at(socket)) not in (pid, None):
        return WITH_TMUX
    return SIGNALLED if terminated or answer is None else CLOSED


def _server_at(socket: str) -> str | None:
    """The pid of the tmux server there. Empty if it is exiting or gone, None if it is silent."""
    reader, writer = os.pipe()
    streams = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 2)]
    argv = ["tmux", "-S", socket, "display-message", "-p", "#{pid}"]
    actions = [*streams, (os.POSIX_SPAWN_DUP2, writer, 1)]
    asked = os.posix_spawnp(argv[0], argv, os.environ, file_actions=actions, setsigmask=())
    os.close(writer)
    with open(reader, "rb", buffering=0) as answer:
        answered = select.select([answer], [], [], _ANSWER_S)[0]
        pid = answer.read(32).strip().decode() if answered else None
    os.kill(asked, signal.SIGKILL)
    os.waitpid(asked, 0)
    return pid
