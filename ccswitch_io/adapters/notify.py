"""Tells the operator, by every means that there is."""

import html
import json
import shutil
import sys
from collections.abc import Callable, Iterable
from functools import partial

from ccswitch_core.actions import Notify
from ccswitch_io.adapters.tmux import Tmux
from ccswitch_io.base import commands
from ccswitch_io.base.clock import now_ms, rfc3339
from ccswitch_io.errors import Exit, Problem, printable

TIMEOUT_S = 5
# The message is an argument, so AppleScript never parses it.
_APPLESCRIPT = 'on run argv\ndisplay notification (item 1 of argv) with title "ccswitch"\nend run'


def deliveries(
    note: Notify, command: str | None, servers: Iterable[Tmux]
) -> list[Callable[[], None]]:
    """One function for each way to deliver the note, so that one that hangs delays no other."""
    found = [partial(server.tell, f"ccswitch: {note.message}") for server in servers]
    found.append(partial(_desktop, printable(note.message)))
    return [*found, *([partial(_run, command, note)] if command else [])]


def desktop_caveat() -> tuple[str, str] | None:
    """What may keep a notification off the desktop, and the fix."""
    if sys.platform != "darwin":
        return None
    return (
        "macOS shows ccswitch's notifications only once Script Editor may send them",
        'run `display notification "test"` once in Script Editor and allow it, or set '
        "notify_command",
    )


def _desktop(message: str) -> None:
    if sys.platform == "darwin":
        commands.run(["/usr/bin/osascript", "-e", _APPLESCRIPT, "--", message], timeout_s=TIMEOUT_S)
    elif program := shutil.which("notify-send"):
        body = html.escape(message, quote=False).replace("\\", "\\\\")
        commands.run([program, "--", "ccswitch", body], timeout_s=TIMEOUT_S)


def _run(command: str, note: Notify) -> None:
    kind, _, subject = note.key.partition(":")
    fields = {
        "v": 1,
        "ts": rfc3339(now_ms()),
        "kind": kind,
        "subject": subject or None,
        "message": note.message,
    }
    stdin = json.dumps(fields).encode() + b"\n"
    done = commands.run(["/bin/sh", "-c", command], timeout_s=TIMEOUT_S, stdin=stdin)
    if done.returncode:
        raise Problem(f"notify_command exited with status {done.returncode}", Exit.FAILED)
