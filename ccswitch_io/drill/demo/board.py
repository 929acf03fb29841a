"""The demo's live table: the screen of `watch`, with a caption and each task's progress."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console, Group

from ccswitch_io.drill.sandbox.files import Json
from ccswitch_io.ui.watch import frame
from ccswitch_io.ui.watch.layout import hanging, plain, wrapped

TITLE = "ccswitch demo"
SUBTITLE = "real Claude Code sessions, made-up accounts, a stand-in API"


def draw(
    console: Console,
    caption: str,
    status: Json,
    progress: Mapping[str, str],
    decisions: Sequence[Json],
) -> Group:
    head = hanging(plain(TITLE, "bold"), f"· {SUBTITLE}", console.width, 2, "dim")
    head += wrapped(caption, console.width, "bold cyan")
    sessions = [
        session | {"remark": f"{progress[Path(session['folder']).name]} calls"}
        for session in status["sessions"]
    ]
    # The story is over in a minute, so the time of day says nothing.
    untimed = [decision | {"ts": None} for decision in decisions]
    fleet = status | {"sessions": sessions, "decisions": untimed}
    return Group(*frame.draw(fleet, head, console.width, console.height - 1))
