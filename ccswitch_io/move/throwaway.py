"""The throwaway client of a rehearsal: `throwaway PLAN [COMMAND...]`, which then becomes COMMAND.

The keeper starts this, so the client has the session's limits and access. It runs in a hidden
terminal, and in a config folder of its own that links to the user's. So no other client sees it,
and it changes no state of theirs. It has reached its prompt once its registry entry says `idle`.

This imports little, so that the client starts while a move's successor is still loading.
"""

import contextlib
import os
import re
import select
import signal
import sys
import termios
import time

from ccswitch_io.base import files, objects
from ccswitch_io.ipc import spawn

# A client that has drawn something, and has no entry after this long a silence, is asking.
_QUIET_S = 1.5
START_S = 15
_END_S = 5
_POLL_S = 0.005
_SIZE = (40, 120)
# What the client writes as it starts, and what is no business of ours.
_NOT_LINKED = ("sessions", "projects", "backups", "debug", "ide", ".claude.json", ".credentials")
_LOGIN = ("primaryApiKey",)
_ESCAPE = r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]P_].*?(\x07|\x1b\\)|.)"


def main() -> None:
    if plan := files.read_object(sys.argv[1]):
        os.unlink(sys.argv[1])
        spawn.aside(lambda: _rehearse(plan))
    if command := sys.argv[2:]:
        os.execv(command[0], command)


def _rehearse(plan: "objects.Object") -> None:
    try:
        _furnish(plan)
        client, screen = os.forkpty()
    except OSError as error:
        return _report(plan, f"could not be tried: {error.strerror}")
    if not client:
        _become(plan)
    try:
        _report(plan, _watch(plan, client, screen))
    finally:
        _end(client, screen)
        import shutil

        shutil.rmtree(plan["own_dir"], ignore_errors=True)
    return None


def _report(plan: "objects.Object", problem: str | None) -> None:
    files.write_object(plan["result"], {"problem": problem})


def _furnish(plan: "objects.Object") -> None:
    own, theirs = plan["own_dir"], plan["config_dir"]
    os.mkdir(own, 0o700)
    for name in os.listdir(theirs):
        if not name.startswith(_NOT_LINKED):
            os.symlink(f"{theirs}/{name}", f"{own}/{name}")
    state = files.read_object(plan["state_file"], strict=True)
    files.write_object(f"{own}/.claude.json", {k: v for k, v in state.items() if k not in _LOGIN})
    files.write_object(plan["settings_file"], plan["settings"])


def _become(plan: "objects.Object") -> None:
    try:
        termios.tcsetwinsize(0, _SIZE)
        os.chdir(plan["folder"])
        os.execve(plan["argv"][0], plan["argv"], plan["env"])
    except OSError as error:
        os.write(2, f"{error.filename}: {error.strerror}".encode(errors="replace"))
    finally:
        os._exit(126)


def _watch(plan: "objects.Object", client: int, screen: int) -> str | None:
    """What kept the client from its prompt, if anything did."""
    entry, drawn = f"{plan['own_dir']}/sessions/{client}.json", b""
    started_s = drawn_s = time.monotonic()
    while time.monotonic() - started_s < START_S:
        known = files.read_object(entry)
        if known.get("status") == "idle":
            return None
        if known.get("status") == "waiting":
            return "would open a dialog as it starts"
        if select.select([screen], [], [], _POLL_S)[0]:
            if not (more := _read(screen)):
                status = os.waitstatus_to_exitcode(os.waitpid(client, 0)[1])
                ended = f"die of signal {-status}" if status < 0 else f"exit with status {status}"
                return None if plan["exits"] and not status else f"would {ended}{_said(drawn)}"
            drawn, drawn_s = drawn + more, time.monotonic()
        elif not known and time.monotonic() - drawn_s > _QUIET_S and _said(drawn):
            return f"would stop at a question{_said(drawn)}"
    return f"would not reach its prompt in {START_S} s"


def _read(screen: int) -> bytes:
    """What the client has drawn since the last read. Empty once it has ended."""
    with contextlib.suppress(OSError):
        return os.read(screen, 65536)
    return b""


def _said(drawn: bytes) -> str:
    """The screen's first line, which is a title. The rest may quote the user's files."""
    lines = re.sub(_ESCAPE, " ", drawn.decode(errors="replace"), flags=re.DOTALL).splitlines()
    words = (re.sub(r"[\u2500-\u259f\x00-\x1f]", " ", line).split() for line in lines)
    return next((f": {' '.join(line)[:100]}" for line in words if line), "")


def _end(client: int, screen: int) -> None:
    """Ends the client, by SIGTERM first, so that it removes its socket and its locks."""
    with contextlib.suppress(ChildProcessError):
        if os.waitpid(client, os.WNOHANG)[0]:
            return
        os.kill(client, signal.SIGTERM)
        deadline = time.monotonic() + _END_S
        while select.select([screen], [], [], max(deadline - time.monotonic(), 0))[0]:
            if not _read(screen):
                break
        os.kill(client, signal.SIGKILL)
        os.waitpid(client, 0)


if __name__ == "__main__":
    main()
