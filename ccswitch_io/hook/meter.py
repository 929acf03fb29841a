"""Keeps a launch's meter file, from what the client gives its status line."""

from __future__ import annotations

import os

from ccswitch_core import hook_rules
from ccswitch_io.base.objects import as_count, as_object
from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object


def take(launch: str, payload: Object) -> tuple[Object, bool]:
    """The launch's meter after this call, and whether a reply brought new figures."""
    path = f"{launch}/{mailbox.METER}"
    old = mailbox.read(path)
    folders = as_object(payload.get("workspace")).get("added_dirs")
    chosen = {
        "model": _text(as_object(payload.get("model")).get("id")),
        "effort": _text(as_object(payload.get("effort")).get("level")),
        "thinking": as_object(payload.get("thinking")).get("enabled"),
        "fast": payload.get("fast_mode"),
        "folders": folders if isinstance(folders, list) else None,
    }
    context = as_object(payload.get("context_window"))
    new = {
        **old,
        **chosen,
        "first": old.get("first", chosen),
        "folder": _text(as_object(payload.get("workspace")).get("project_dir")),
        "conversation": _text(payload.get("session_id")),
        "api_ms": as_count(as_object(payload.get("cost")).get("total_api_duration_ms")),
        "context_tokens": context_tokens(context.get("current_usage")),
    }
    windows = _windows(as_object(payload.get("rate_limits")))
    # Another conversation has a count of its own.
    same = old.get("conversation", 0) == new["conversation"]
    grew_ms = new["api_ms"] - old["api_ms"] if same else 0
    if fresh := hook_rules.new_reading(old, windows, grew_ms, unread(launch), mailbox.now_ms()):
        new |= fresh
        open(f"{launch}/{mailbox.UNREAD}", "wb").close()
    if new != old:
        mailbox.write(path, new)
    return new, bool(fresh)


def take_from_stream(launch: str, limits: Object) -> Object | None:
    """The launch's meter after a `rate_limit_event`, or None if that has no figures.

    The client prints one only when its figures have changed, so no boundary waits for the next.
    """
    unified = as_object(limits.get("unifiedWindows")).items()
    percents = {
        name: {"used_percentage": min(used, 1) * 100, "resets_at": window.get("resetsAt")}
        for name, window in unified
        if isinstance(used := as_object(window).get("utilization"), int | float)
    }
    if len(percents) < len(unified) or not (windows := _windows(percents)):
        return None
    old = mailbox.read(path := f"{launch}/{mailbox.METER}")
    fresh = hook_rules.new_reading(old, windows, 1, unread(launch), mailbox.now_ms())
    mailbox.write(path, new := {**old, **fresh, "silent": True})
    return new


def note_model(launch: str, payload: Object) -> None:
    """The client changes the model by itself too, and that is no choice to carry over."""
    path = f"{launch}/{mailbox.MODEL}"
    asked = _text(payload.get("requested_model")) or _text(payload.get("to_model"))
    if payload.get("source") == "auto":
        mailbox.write(path, {"asked": mailbox.read(path).get("asked")})
    elif payload["hook_event_name"] == "PostModelSwitch" or _keeps_the_model(launch, payload):
        mailbox.write(path, {"asked": asked})


def _keeps_the_model(launch: str, payload: Object) -> bool:
    """Such a switch, as between `opusplan` and one of its two models, has no PostModelSwitch."""
    running = mailbox.read(f"{launch}/{mailbox.METER}").get("model") or ""
    is_half = "plan" in (_text(payload.get("requested_model")) or "") and "sonnet" in running
    return is_half or running == payload.get("to_model")


def unread(launch: str) -> int:
    """How many requests have passed a boundary since the last reading."""
    try:
        return os.stat(f"{launch}/{mailbox.UNREAD}").st_size
    except FileNotFoundError:
        return 1


def count_request(launch: str) -> None:
    with open(f"{launch}/{mailbox.UNREAD}", "ab") as file:
        file.write(b".")


def _windows(limits: Object) -> Object:
    found = {}
    for theirs, ours in hook_rules.WINDOWS.items():
        if theirs not in limits:
            continue
        window = as_object(limits[theirs])
        percent = window.get("used_percentage")
        if not isinstance(percent, int | float) or not 0 <= percent <= 1000:
            return {}  # a bad figure must not pass for a window that the account lacks
        resets_s = as_count(window.get("resets_at"))
        found[ours] = {"used_bp": round(percent * 100), "resets_ms": resets_s * 1000 or None}
    return found


def context_tokens(usage: object) -> int:
    """From a reply's usage, which the status line and the transcript give in one form."""
    return sum(as_count(n) for key, n in as_object(usage).items() if key.endswith("input_tokens"))


def _text(value: object) -> str | None:
    return value[:200] if isinstance(value, str) and value else None
