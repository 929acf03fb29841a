"""The demo's live table: the screen of `watch`, with a caption and each task's progress."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console, Group

from ccswitch_io.drill.sandbox.files import Json
from ccswitch_io.ui.watch import frame
from ccswitch_io.ui.watch.layout import plain

TITLE = "ccswitch demo"
SUBTITLE = "real Claude Code sessions, made-up accounts, a stand-in API"

Decision = tuple[str, str, str]  # the session's name, the kind, and why


def draw(
    console: Console,
    caption: str,
    status: Json,
    progress: Mapping[str, str],
    decisions: Sequence[Decision],
) -> Group:
    head = [plain(TITLE, "bold") + plain(f" · {SUBTITLE}", "dim"), plain(caption, "bold cyan")]
    fleet = status | {
        "sessions": [_cast(session, progress) for session in status["sessions"]],
        "decisions": [
            {"ts": None, "session": name, "event": kind, "why": why}
            for name, kind, why in decisions
        ],
    }
    return Group(*frame.draw(fleet, head, console.width, console.height - 1))


def _cast(session: Json, progress: Mapping[str, str]) -> Json:
    name = Path(session["folder"]).name
    staying = session["reason"] not in ("fine", "starting") and not session["moving_to"]
    waits = f"  stays: {session['reason']}" if staying else ""
    return session | {"name": name, "note": f"{progress[name]:5} calls{waits}"}
