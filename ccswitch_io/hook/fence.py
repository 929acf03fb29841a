"""Keeps a conversation in its pool. Where there are pools, no request goes out unchecked.

The hooks write down the session's place: the conversation that it has taken up, and the folders
that it works in. When that has changed, they wait for a step to judge it.
"""

from __future__ import annotations

import os

from ccswitch_core import hook_rules
from ccswitch_io.base import clock
from ccswitch_io.base.objects import as_object, as_text
from ccswitch_io.client import conversations, hooks, settings_files
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.ipc.mailbox import CHECKED, PLACE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from ccswitch_core.present.hints import Hint
    from ccswitch_io.base.objects import Object
    from ccswitch_io.ipc.mailbox import Place

_POLL_S = 0.02


def place(
    resumed: str | None, folders: Iterable[str], *, cleared: str | None = None, blind: bool = False
) -> Place:
    return {"resumed": resumed, "cleared": cleared, "folders": sorted(set(folders)), "blind": blind}


def note_checked(launch: str | Path, judged: Place) -> None:
    """Notes that the launch's account has been found to suit this place."""
    if judged != CHECKED.read(launch):
        CHECKED.write(launch, judged)


def _has_pools(launch: str, hint: Hint) -> bool:
    """True if there are pools: by the hint or, until there is one, by the gate's check."""
    return bool(hint.get("fence")) if hint else CHECKED.exists(launch)


def note_start(launch: str, payload: Object, hint: Hint) -> None:
    """Notes the place of a conversation that starts, and has a step judge it if it is new."""
    source, checked = payload.get("source"), CHECKED.read(launch)
    if not _has_pools(launch, hint):
        return
    conversation = as_text(payload.get("session_id"))
    resumed = conversation if source in ("resume", "fork") else None
    cleared = conversation if source == "clear" else None
    is_first = not PLACE.exists(launch)
    if is_first and source == "fork" and checked:
        resumed = None  # the gate has looked at the conversation that it was forked from
    folders = checked.get("folders", []) if is_first else _folders(launch, payload)
    now = place(resumed, folders, cleared=cleared, blind=is_first and bool(checked.get("blind")))
    PLACE.write(launch, now)
    if now != checked:
        spawn.step_for(launch)


def _folders(launch: str, payload: Object) -> list[str]:
    added = mailbox.METER.read(launch).get("folders")
    if added is None:
        added = mailbox.WATCH.read(launch).get("added", [])
    return [name for name in (payload.get("cwd"), *added) if isinstance(name, str)]


def check(launch: str, payload: Object, hint: Hint) -> tuple[Hint, str | None]:
    """Waits for a step to judge any new place. Returns the latest hint, and why it is unjudged."""
    if not _has_pools(launch, hint):
        return hint, None
    was = PLACE.read(launch)
    if was.get("blind") and not conversations.first_row(str(payload.get("transcript_path"))):
        # The client writes a fork's history with its first prompt, even one that is turned away.
        return hint, "this fork's pool was not known yet. To go on, send it again"
    now = was
    if not payload.get("agent_id"):
        now = place(was.get("resumed"), _folders(launch, payload), cleared=was.get("cleared"))
    if now != was:
        PLACE.write(launch, now)
    if now and now != CHECKED.read(launch):
        spawn.step_for(launch)
        limit_s = hook_rules.ANSWER_MS / 1000
        if not clock.until(lambda: CHECKED.read(launch) == PLACE.read(launch), limit_s, _POLL_S):
            return hint, "its pool could not be checked; run `ccswitch doctor`"
    return mailbox.HINT.read(launch, strict=True), None


def barred(launch: str, payload: Object) -> str | None:
    """Why no request may go out. If one may, the conversation's pool is noted first."""
    if not (fence := mailbox.HINT.read(launch, strict=True).get("fence")):
        return None
    transcript = as_text(payload.get("transcript_path"))
    if fence["binding"] and transcript and not (fence["barred"] or payload.get("agent_id")):
        conversations.note(mailbox.state_of(launch), transcript, fence["binding"])
    return fence["barred"]


def is_unchecked(launch: str, payload: Object) -> bool:
    """True unless the last step has cleared this conversation and folder. It writes nothing."""
    hint, checked = mailbox.HINT.read(launch), CHECKED.read(launch)
    is_same = (
        payload.get("cwd") in checked.get("folders", ())
        and checked == PLACE.read(launch)
        and mailbox.CLIENT.read(launch).get("transcript") == payload.get("transcript_path")
    )
    is_barred = (fence := hint.get("fence")) and fence["barred"]
    return _has_pools(launch, hint) and bool(is_barred or not is_same)


def before_a_tool(launch: str, payload: Object, hint: Hint) -> Object | None:
    """Denies a tool any file of another pool, since its result would be sent on this account."""
    if not (fence := hint.get("fence")):
        return None
    given = as_object(payload.get("tool_input"))
    for name in filter(None, (as_text(given.get(field)) for field in hooks.FILE_FIELDS)):
        path = os.path.join(str(payload.get("cwd")), os.path.expanduser(name))
        found = hook_rules.holder(fence["folders"], settings_files.names_of(path))
        if found and found["folder"] in fence["closed"] and not _is_the_clients(launch, path):
            why = f"ccswitch: {name} belongs to pool {found['pool']}, and this session does not."
            return hooks.deny_tool(why)
    return None


def _is_the_clients(launch: str, path: str) -> bool:
    """True for a path in the client's config folder, which holds plans and memory in any pool."""
    own = mailbox.WATCH.read(launch).get("config_dir")
    return bool(own) and os.path.normpath(path).startswith(f"{own}/")


def for_a_guest(payload: Object, hint: Hint) -> Object | None:
    """Stops a teammate in a pane or a background worker, since it lacks the session's token."""
    sends = payload.get("hook_event_name") in hooks.BEFORE_A_REQUEST
    if not (sends and (fence := hint.get("fence")) and fence["binding"]):
        return None
    why = "ccswitch: this client works for a session in a pool, but not on that pool's accounts."
    return hooks.stop(why)
