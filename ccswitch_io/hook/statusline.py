"""The status line: feeds the meter, then shows the user's own line, or else the account."""

from __future__ import annotations

import os
import time

from ccswitch_core import hook_rules
from ccswitch_io.base import objects
from ccswitch_io.hook import halt, keys, meter, users_line
from ccswitch_io.hook.settings_files import Watched
from ccswitch_io.ipc import losses, mailbox, spawn, ticks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

_STOPPED = b"ccswitch: the tick has stopped; run `ccswitch doctor`\n"


def feed(launch: str, payload: Object, hint: Object) -> None:
    figures, fresh = meter.take(launch, payload)
    if fresh and hook_rules.reading_starts_step(figures, hint, mailbox.now_ms()):
        spawn.step_for(launch)
    keys.keep_draft(launch)


def render(launch: str, raw: bytes, payload: Object, hint: Object) -> bytes:
    files = _settings_files(launch, payload)
    line = _users_line(launch, files, raw, payload)
    if line is None:
        line = _our_line(launch, hint) if hint else b""
    notices = _STOPPED if _tick_has_stopped(launch, hint) else b""
    if change := files.new_route():
        notices += f"ccswitch: changed settings wait for a restart, since {change}\n".encode()
    if why := halt.cause(launch) or (hint.get("fence") or {}).get("barred"):
        notices += f"ccswitch: this session is stopped, since {why}\n".encode(errors="replace")
    if hint.get("unanswered"):
        notices += b"ccswitch: your prompt has no answer yet; send any message to get it now\n"
    if losses.are_new(launch):
        command = f"ccswitch why {mailbox.ids_of(launch)['session']}"
        notices += f"ccswitch: a move lost or changed something; run `{command}`\n".encode()
    return _joined(line, notices)


def for_guest(launch: str, raw: bytes, payload: Object) -> bytes:
    line = _users_line(launch, _settings_files(launch, payload), raw, payload)
    return _joined(line or b"", b"ccswitch: this client is not managed\n")


def _settings_files(launch: str, payload: Object) -> Watched:
    return Watched(launch, objects.as_object(payload.get("workspace")).get("project_dir"))


def _joined(line: bytes, notices: bytes) -> bytes:
    return (line.rstrip(b"\n") + b"\n" if line and notices else line) + notices


def command_of(own: Object) -> str | None:
    return objects.as_text(own.get("command"))


def interval_s(own: Object) -> float | None:
    every_s = own.get("refreshInterval")
    return every_s if isinstance(every_s, int | float) and every_s > 0 else None


def _tick_has_stopped(launch: str, hint: Object) -> bool:
    """One that never ran has not stopped: hooks alone are a way to use ccswitch."""
    state = mailbox.state_of(launch)
    try:
        ticked_ms = os.stat(f"{state}/{mailbox.TICKED}").st_mtime * 1000 + ticks.asleep_ms(state)
    except OSError:
        return False
    return bool(hint and mailbox.now_ms() - ticked_ms > hint["tick_within_ms"])


def _our_line(launch: str, hint: Object) -> bytes:
    figures = mailbox.read(f"{launch}/{mailbox.METER}")
    parts = [hint["account"]]
    for name, label in (("five_hour", "5h"), ("seven_day", "weekly")):
        used_bp = hook_rules.best_figure(figures, hint, name, mailbox.now_ms())
        if used_bp is not None:
            parts.append(f"{label} {used_bp // 100}%")
    if hint["parked"]:
        parts.append(parked_until(hint))
    return " · ".join(parts).encode() + b"\n"


def parked_until(hint: Object) -> str:
    if hint["parked_until_ms"] is None:
        return "parked until an account has room"
    return time.strftime("parked until %a %H:%M", time.localtime(hint["parked_until_ms"] / 1000))


def _users_line(launch: str, files: Watched, raw: bytes, payload: Object) -> bytes | None:
    own = mailbox.read(f"{launch}/{mailbox.OWN_STATUS_LINE}") or files.status_line()
    command = command_of(own)
    return users_line.shown(launch, command, interval_s(own), raw, payload) if command else None
