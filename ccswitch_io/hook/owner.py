"""Which client a launch's hooks speak for. A teammate or a background worker inherits them too."""

from __future__ import annotations

import os

from ccswitch_io.base import clock
from ccswitch_io.base.objects import as_name
from ccswitch_io.client.hooks import caller
from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object


def is_guest(launch: str, payload: Object) -> bool:
    """True if a client other than ours runs this hook, which is then noted. Ours starts first."""
    pid, owner = caller(), mailbox.CLIENT.read(launch).get("pid")
    if not (pid and owner) or pid == owner:
        return False
    # A wrapper may run one client after another.
    if payload.get("hook_event_name") == "SessionStart" and not _runs(owner):
        return False
    if not mailbox.GUEST.of(pid).exists(launch):
        mailbox.GUEST.of(pid).write(launch, {})
    return True


def caller_runs() -> bool:
    return _runs(caller() or os.getppid())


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
        "at_ms": clock.now_ms(),
        "conversation": as_name(payload.get("session_id")),
        "agent": as_name(payload.get("agent_id")),
    }


def note(launch: str, client: mailbox.Client) -> None:
    if client != mailbox.CLIENT.read(launch):
        mailbox.CLIENT.write(launch, client)


def note_turn(launch: str, payload: Object) -> bool:
    """Lists the turn as our client's, since another may share its transcript. True if it is new."""
    if not isinstance(turn := payload.get("prompt_id"), str):
        return False
    line = f"{turn}\n".encode()
    with open(f"{launch}/{mailbox.TURNS}", "a+b") as file:
        file.seek(max(file.tell() - len(line), 0))
        return file.read() != line and bool(file.write(line))
