"""The hooks' part in telling whether a person has left something in the input box."""

from __future__ import annotations

import os

from ccswitch_io.hook import owner
from ccswitch_io.ipc import keypress, mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.ipc.objects import Object

_TMUX_S = 2


def note(launch: str, payload: Object) -> None:
    """A start, a prompt and a dialog each account for some keys."""
    watched = mailbox.read(f"{launch}/{mailbox.WATCH}")
    if not (terminal := watched.get("terminal")):
        return
    match payload["hook_event_name"]:
        case "UserPromptSubmit":
            keypress.collect(launch, terminal, at_a_prompt=True)
        case "PermissionRequest":
            registry = f"{watched['config_dir']}/sessions/{owner.caller()}.json"
            keypress.pass_over_dialog(launch, terminal, registry)
        case "SessionStart" if payload.get("source") != "compact":
            used = os.path.exists(f"{launch}/{mailbox.CLIENT}")
            keypress.begin(launch, terminal, used=used)
            if not used:
                keypress.pass_over_answers(launch, terminal)


def keep_draft(launch: str) -> None:
    """After a key, keeps the screen. The next request may open the wall's menu over the box."""
    watched = mailbox.read(f"{launch}/{mailbox.WATCH}")
    if not (terminal := watched.get("terminal")):
        return
    keys, path = keypress.collect(launch, terminal), f"{launch}/{mailbox.SCREEN}"
    # A prompt can leave a draft too: it brings back one that was stashed.
    wanted = watched.get("capture") and "key_ms" in keys
    if wanted and mailbox.read(path).get("keys") != keys and (shown := _box(watched["capture"])):
        mailbox.write(path, {"keys": keys, "screen": shown})


def _box(capture: list[str]) -> str | None:
    import subprocess

    from ccswitch_io.ipc import screen

    try:
        done = subprocess.run(capture, capture_output=True, timeout=_TMUX_S, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return None
    shown = done.stdout.decode(errors="replace")
    return None if screen.read(shown).draft is None else shown
