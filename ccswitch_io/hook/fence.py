"""Keeps a conversation in its pool. Where there are pools, no request goes out unchecked.

The hooks write down the session's place: the conversation that it has taken up, and the folders
that it works in. When that has changed, they wait for a step to judge it.
"""

from __future__ import annotations

import os
import time

from ccswitch_core import hook_rules
from ccswitch_io.base.objects import as_object, as_text
from ccswitch_io.hook import settings_files
from ccswitch_io.ipc import conversations, mailbox, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ccswitch_io.base.objects import Object

# The tools that name a file, and the fields that they name it in.
FILE_TOOLS = "Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep"
_FILE_FIELDS = ("file_path", "notebook_path", "path")
# The hooks after which the client sends a request.
BEFORE_A_REQUEST = ("UserPromptSubmit", "PostToolBatch")
_POLL_S = 0.02


def place(resumed: str | None, folders: Iterable[str], *, blind: bool = False) -> Object:
    """`resumed` is the conversation, unless that began here. `blind` marks a fork of any."""
    return {"resumed": resumed, "folders": sorted(set(folders)), "blind": blind}


def _is_up(launch: str, hint: Object) -> bool:
    """With no hint, the gate's own mark says that there are pools."""
    return bool(hint.get("fence")) if hint else os.path.exists(f"{launch}/{mailbox.CHECKED}")


def note_start(launch: str, payload: Object, hint: Object) -> None:
    """A step starts at once for a new place, since the session may have to leave its account."""
    source, checked = payload.get("source"), mailbox.read(f"{launch}/{mailbox.CHECKED}")
    if not _is_up(launch, hint):
        return
    resumed = as_text(payload.get("session_id")) if source in ("resume", "fork") else None
    is_first = not os.path.exists(f"{launch}/{mailbox.PLACE}")
    if is_first and source == "fork" and checked:
        resumed = None  # the gate has looked at the conversation that it was forked from
    folders = checked.get("folders", []) if is_first else _folders(launch, payload)
    now = place(resumed, folders, blind=is_first and bool(checked.get("blind")))
    mailbox.write(f"{launch}/{mailbox.PLACE}", now)
    if now != checked:
        spawn.step_for(launch)


def _folders(launch: str, payload: Object) -> list[str]:
    added = mailbox.read(f"{launch}/{mailbox.METER}").get("folders")
    if added is None:
        added = mailbox.read(f"{launch}/{mailbox.WATCH}").get("added", [])
    return [name for name in (payload.get("cwd"), *added) if isinstance(name, str)]


def check(launch: str, payload: Object, hint: Object) -> tuple[Object, str | None]:
    """Before a request: the hint that takes in the session's place, or why there is none."""
    if not _is_up(launch, hint):
        return hint, None
    was = mailbox.read(f"{launch}/{mailbox.PLACE}")
    blind = was.get("blind") and not conversations.first_row(str(payload.get("transcript_path")))
    if blind:
        # The client writes a fork's history with its first prompt, even one that is turned away.
        return hint, "this fork's pool was not known yet. To go on, send it again"
    now = was if payload.get("agent_id") else place(was.get("resumed"), _folders(launch, payload))
    if now != was:
        mailbox.write(f"{launch}/{mailbox.PLACE}", now)
    if now and now != mailbox.read(f"{launch}/{mailbox.CHECKED}"):
        spawn.step_for(launch)
        deadline = time.monotonic() + hook_rules.ANSWER_MS / 1000
        while mailbox.read(f"{launch}/{mailbox.CHECKED}") != mailbox.read(
            f"{launch}/{mailbox.PLACE}"
        ):
            if time.monotonic() > deadline:
                return hint, "its pool could not be checked; run `ccswitch doctor`"
            time.sleep(_POLL_S)
    return mailbox.read(f"{launch}/{mailbox.HINT}"), None


def barred(launch: str, payload: Object) -> str | None:
    """Why no request may go out. If one may, the conversation's pool is noted first."""
    fence = mailbox.read(f"{launch}/{mailbox.HINT}").get("fence") or {}
    transcript = as_text(payload.get("transcript_path"))
    if fence.get("binding") and transcript and not (fence["barred"] or payload.get("agent_id")):
        conversations.note(mailbox.state_of(launch), transcript, fence["binding"])
    return as_text(fence.get("barred"))


def is_in_doubt(launch: str, payload: Object) -> bool:
    """True unless the last step has cleared this conversation and folder. It writes nothing."""
    hint, checked = (mailbox.read(f"{launch}/{name}") for name in (mailbox.HINT, mailbox.CHECKED))
    known = mailbox.read(f"{launch}/{mailbox.CLIENT}").get("transcript")
    is_same = payload.get("cwd") in checked.get("folders", ()) and (
        checked == mailbox.read(f"{launch}/{mailbox.PLACE}")
        and known == payload.get("transcript_path")
    )
    return _is_up(launch, hint) and bool((hint.get("fence") or {}).get("barred") or not is_same)


def before_a_tool(launch: str, payload: Object, hint: Object) -> Object | None:
    """Denies a tool a file of another pool, which its result would carry out."""
    fence, given = hint.get("fence") or {}, as_object(payload.get("tool_input"))
    for name in filter(None, (as_text(given.get(field)) for field in _FILE_FIELDS)):
        path = os.path.join(str(payload.get("cwd")), os.path.expanduser(name))
        found = hook_rules.holder(fence.get("folders", []), settings_files.names_of(path))
        if found and found["folder"] in fence["closed"] and not _is_the_clients(launch, path):
            why = f"ccswitch: {name} belongs to pool {found['pool']}, and this session does not."
            denial = {"permissionDecision": "deny", "permissionDecisionReason": why}
            return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}
    return None


def _is_the_clients(launch: str, path: str) -> bool:
    """It keeps plans and memory in its config folder, which a pool's folder may hold."""
    own = mailbox.read(f"{launch}/{mailbox.WATCH}").get("config_dir")
    return bool(own) and os.path.normpath(path).startswith(f"{own}/")


def for_a_guest(payload: Object, hint: Object) -> Object | None:
    """A teammate in a pane or a background worker does not have the session's token."""
    sends = payload.get("hook_event_name") in BEFORE_A_REQUEST
    if not (sends and (hint.get("fence") or {}).get("binding")):
        return None
    why = "ccswitch: this client works for a session in a pool, but not on that pool's accounts."
    return {"continue": False, "stopReason": why}
