"""Which client a launch's hooks speak for. A teammate or a background worker inherits them too."""

from __future__ import annotations

import os

from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.ipc.objects import Object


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


def note(launch: str, payload: Object) -> None:
    """Who our client is, and which turns are its own: another may write to the same transcript."""
    client = {"pid": caller(), "transcript": payload.get("transcript_path")}
    if client != mailbox.read(f"{launch}/{mailbox.CLIENT}"):
        mailbox.write(f"{launch}/{mailbox.CLIENT}", client)
    if isinstance(turn := payload.get("prompt_id"), str):
        with open(f"{launch}/{mailbox.TURNS}", "a", encoding="utf-8") as file:
            file.write(f"{turn}\n")
