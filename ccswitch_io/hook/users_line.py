"""Runs the user's own status line as the client would have, had it not been for our timer.

The client ends a status line that is still running when the next is due, and our timer makes that
every few seconds. So once the timer has cut a run short, the command runs apart from the hook, and
leaves its output in a file. Any other stays below the client, where it can find the terminal.
"""

from __future__ import annotations

import contextlib
import fcntl
import os

from ccswitch_io.base import objects
from ccswitch_io.ipc import mailbox, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

_OUTPUT_BYTES = 1024 * 1024
# By number, since `signal` is slow to import.
_SIGPIPE, _SIGTERM = 13, 15


def shown(launch: str, command: str, every_s: float | None, raw: bytes, payload: Object) -> bytes:
    """The command's output for this input. `every_s` is the user's own timer, if any."""
    path, now_ms = f"{launch}/shown.json", mailbox.now_ms()
    cost = {**objects.as_object(payload.get("cost")), "total_duration_ms": 0}
    cause = [{**payload, "cost": cost}, os.environ.get("COLUMNS"), command]
    last = mailbox.read(path)
    due = every_s and not 0 <= now_ms - last.get("at_ms", 0) < every_s * 900
    if last.get("cause") == cause and "output" in last and not due:
        return bytes.fromhex(last["output"])
    was_cut = last.get("cause") == cause and "output" not in last
    run = {"cause": cause, "at_ms": now_ms, "slow": was_cut or last.get("slow", False)}
    if run["slow"]:
        with contextlib.suppress(OSError):
            _await_run(path, last, run, command, raw)
            return bytes.fromhex(mailbox.read(path).get("output", ""))
    _keep(path, run)
    output = _run(command, raw)
    _keep(path, {**run, "output": output.hex()})
    return output


def _keep(path: str, run: Object) -> None:
    """A full disk costs the file, and not the line."""
    with contextlib.suppress(OSError):
        mailbox.write(path, run)


def _await_run(path: str, last: Object, run: Object, command: str, raw: bytes) -> None:
    """Waits for a run with this cause, and starts one if none is under way.

    A run keeps the file that announces it locked until it has replaced that file with its output.
    """
    if "group" in last:
        with open(path, "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                if last["cause"] == run["cause"]:
                    return fcntl.flock(file, fcntl.LOCK_SH)
                os.killpg(last["group"], _SIGTERM)
    folder, (ended, running) = os.getcwd(), os.pipe()

    def work() -> None:
        os.chdir(folder)
        mailbox.write(path, {**run, "group": os.getpgrp()}, hold_open=True)
        mailbox.write(path, {**run, "output": _run(command, raw).hex()})
        os.write(0, b".")

    spawn.aside(work, stdin=running)
    os.close(running)
    with open(ended, "rb", buffering=0) as pipe:
        if not pipe.read(1):
            raise OSError("the output was not saved")
    return None


def _run(command: str, stdin: bytes) -> bytes:
    """`subprocess` would double the time of the call. The input fits in a pipe's buffer."""
    (in_read, in_write), (out_read, out_write) = os.pipe(), os.pipe()
    wiring = [(os.POSIX_SPAWN_DUP2, in_read, 0), (os.POSIX_SPAWN_DUP2, out_write, 1)]
    argv = ["/bin/sh", "-c", command]
    # Python ignores SIGPIPE, and a shell's pipelines rely on it.
    pid = os.posix_spawn(argv[0], argv, os.environ, file_actions=wiring, setsigdef=[_SIGPIPE])
    os.close(out_write)
    os.set_blocking(in_write, False)
    os.write(in_write, stdin)
    os.close(in_write)
    with open(out_read, "rb") as pipe:
        output = pipe.read(_OUTPUT_BYTES)
    # The client shows nothing for a command that fails.
    return b"" if os.waitpid(pid, 0)[1] else output
