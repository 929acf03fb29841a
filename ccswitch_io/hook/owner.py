"""Which client a launch's hooks speak for. A teammate or a background worker inherits them too."""

from __future__ import annotations

import os

from ccswitch_io.base.objects import as_name
from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object


def caller() -> int | None:
    pid = os.environ.get("CLAUDE_PID", "")
    return int(pid) if pid.isdigit() else None


def is_guest(launch: str, payload: Object) -> bool:
    """The first client to start is ours, since any other descends from it. A guest is noted."""
    pid, owner = caller(), mailbox.read(f"{launch}/{mailbox.CLIENT}").get("pid")
    if not (pid and owner) or pid == owner:
        return False
    # A wrapper may run one client after another.
    if payload.get("hook_event_name") == "SessionStart" and not _runs(owner):
        return False
    if not os.path.exists(mark := f"{launch}/{mailbox.GUEST}{pid}"):
        mailbox.write(mark, {})
    return True


def _runs(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def event(launch: str, hook: str, payload: Object) -> Object:
    return {
        "event": "hook",
        **mailbox.ids_of(launch),
        "hook": hook,
        "at_ms": mailbox.now_ms(),
        "conversation": as_name(payload.get("session_id")),
        "agent": as_name(payload.get("agent_id")),
    }


def note(launch: str, payload: Object) -> None:
    """Notes who our client is, and where its transcript is."""
    client = {"pid": caller(), "transcript": payload.get("transcript_path")}
    if client != mailbox.read(f"{launch}/{mailbox.CLIENT}"):
        mailbox.write(f"{launch}/{mailbox.CLIENT}", client)


def note_turn(launch: str, payload: Object) -> bool:
    """Lists the turn as our client's, since another may write to its transcript. True if new."""
    if not isinstance(turn := payload.get("prompt_id"), str):
        return False
    line = f"{turn}\n".encode()
    with open(f"{launch}/{mailbox.TURNS}", "a+b") as file:
        file.seek(max(file.tell() - len(line), 0))
        return file.read() != line and bool(file.write(line))
