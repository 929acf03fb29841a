"""The hooks' part in telling whether a person has left something in the input box."""

from __future__ import annotations

import os
import time

from ccswitch_io.hook import owner
from ccswitch_io.ipc import keypress, losses, mailbox, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

_TMUX_S = 2
# How long the screen may trail a key.
_DRAW_MS = 1500
_POLL_S = 0.1


def note(launch: str, payload: Object) -> bool:
    """A start, a prompt and a dialog each account for some keys. True if a prompt had new ones."""
    watched = mailbox.read(f"{launch}/{mailbox.WATCH}")
    if not (terminal := watched.get("terminal")):
        return False
    match payload["hook_event_name"]:
        case "UserPromptSubmit":
            is_first = not os.path.exists(f"{launch}/{mailbox.FIRST_PROMPT}")
            if not (is_first and watched.get("prompt_given")):
                keypress.end_answers(launch)
            before = keypress.collect(launch, terminal)
            if "key_ms" in keypress.collect(launch, terminal, at_a_prompt=True):
                losses.pass_by(launch)
                spawn.aside(lambda: _keep_what_comes_back(launch))
            return "key_ms" in before and not before.get("prompted")
        case "PermissionRequest":
            registry = f"{watched['config_dir']}/sessions/{owner.caller()}.json"
            keypress.pass_over_dialog(launch, terminal, registry)
        case "SessionStart" if payload.get("source") != "compact":
            used = os.path.exists(f"{launch}/{mailbox.CLIENT}")
            keypress.begin(launch, terminal, used=used)
            if not used:
                keypress.pass_over_answers(launch, terminal)
    return False


def _keep_what_comes_back(launch: str) -> None:
    """A prompt brings a stashed draft back into the box, a moment before its first request."""
    end_s = time.monotonic() + _DRAW_MS / 1000
    while keep_draft(launch) and time.monotonic() < end_s:
        time.sleep(_POLL_S)


def keep_draft(launch: str) -> bool:
    """After a key, keeps the screen. The next request may open the wall's menu over the box."""
    watched = mailbox.read(f"{launch}/{mailbox.WATCH}")
    if not (terminal := watched.get("terminal")):
        return False
    keys, path = keypress.collect(launch, terminal), f"{launch}/{mailbox.SCREEN}"
    # What was taken for the terminal's answers may have been typed.
    key_ms = keys.get("key_ms") or keys.get("forgot_ms")
    wanted = watched.get("capture") and mailbox.read(path).get("keys") != keys
    if not (key_ms and wanted and (shown := _box(watched["capture"]))):
        return False
    is_drawn = mailbox.now_ms() - key_ms > _DRAW_MS
    mailbox.write(path, {"keys": keys if is_drawn else None, "screen": shown})
    return True


def _box(capture: list[str]) -> str | None:
    import subprocess

    from ccswitch_io.ipc import screen

    try:
        done = subprocess.run(capture, capture_output=True, timeout=_TMUX_S, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return None
    shown = done.stdout.decode(errors="replace")
    return None if screen.read(shown).draft is None else shown
