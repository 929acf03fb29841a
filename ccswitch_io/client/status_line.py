"""The figures and choices that the client reports to its status line, or prints in a stream.

Hooks import this, so it loads no costly module.
"""

from __future__ import annotations

from ccswitch_core import hook_rules
from ccswitch_io.base.objects import as_count, as_object, as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object
    from ccswitch_io.ipc.mailbox import Choices, Meter


def choices(payload: Object) -> Choices:
    folders = as_object(payload.get("workspace")).get("added_dirs")
    return {
        "model": short(as_object(payload.get("model")).get("id")),
        "effort": short(as_object(payload.get("effort")).get("level")),
        "thinking": as_object(payload.get("thinking")).get("enabled"),
        "fast": payload.get("fast_mode"),
        "folders": folders if isinstance(folders, list) else None,
    }


def progress(payload: Object) -> Meter:
    """Where the session is, and how much it has used."""
    return {
        "folder": short(folder(payload)),
        "conversation": short(payload.get("session_id")),
        "api_ms": as_count(as_object(payload.get("cost")).get("total_api_duration_ms")),
        "context_tokens": context_tokens(
            as_object(payload.get("context_window")).get("current_usage")
        ),
    }


def folder(payload: Object) -> str | None:
    """The session's folder, which follows `/cd`."""
    return as_text(as_object(payload.get("workspace")).get("project_dir"))


def windows(limits: Object) -> Object:
    """The `rate_limits` of a status line, as the windows of a reading."""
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


def windows_in_a_stream(limits: Object) -> Object:
    """The `rate_limit_info` of a stream, as the windows of a reading."""
    unified = as_object(limits.get("unifiedWindows")).items()
    percents = {
        name: {"used_percentage": min(used, 1) * 100, "resets_at": window.get("resetsAt")}
        for name, window in unified
        if isinstance(used := as_object(window).get("utilization"), int | float)
    }
    return windows(percents) if len(percents) == len(unified) else {}


def context_tokens(usage: object) -> int:
    """The size of the context, from a reply's usage in the status line or the transcript."""
    return sum(as_count(n) for key, n in as_object(usage).items() if key.endswith("input_tokens"))


def short(value: object) -> str | None:
    return value[:200] if isinstance(value, str) and value else None


def command_of(setting: Object) -> str | None:
    return as_text(setting.get("command"))


def interval_s(setting: Object) -> float | None:
    every_s = setting.get("refreshInterval")
    return every_s if isinstance(every_s, int | float) and every_s > 0 else None
