"""Shows the demo as it plays: a live table on a terminal, and plain lines anywhere else."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live

from ccswitch_core.actions import MoveFailed, MoveKind, Park, Place
from ccswitch_core.state import State
from ccswitch_io.drill.demo import story
from ccswitch_io.drill.rig import Rig
from ccswitch_io.drill.stage import Steps
from ccswitch_io.history import timeline
from ccswitch_io.history.timeline import Item
from ccswitch_io.store import codec
from ccswitch_io.ui import status
from ccswitch_io.ui.layout import plain, wrapped
from ccswitch_io.ui.output import Json
from ccswitch_io.ui.watch import frame, overview

TITLE = "ccswitch demo"
SUBTITLE = "real Claude Code sessions, made-up accounts, a stand-in API"
REFRESH_S = 0.4
BACKLOG = 100
DECISIONS = (Place.TAG, Park.TAG, MoveFailed.TAG, *MoveKind)


@contextlib.contextmanager
def watching(rig: Rig) -> Iterator[Callable[[str], None]]:
    """Gives the function that tells the audience what happens next."""
    console = Console(highlight=False)
    with contextlib.ExitStack() as stack:
        view: _Table | _Lines = _Lines(rig)
        if sys.stdout.isatty() and console.is_interactive:
            view = _Table(rig, stack.enter_context(Live(console=console, auto_refresh=False)))
        stack.enter_context(_repeating(view.refresh))
        yield view.tell


@contextlib.contextmanager
def _repeating(refresh: Callable[[], None]) -> Iterator[None]:
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(REFRESH_S):
            refresh()
        refresh()

    with ThreadPoolExecutor(1) as pool:
        try:
            repeater = pool.submit(repeat)
            yield
        finally:
            over.set()
    repeater.result()


class _Log:
    """Reads the log in this process. A `ccswitch status` for each frame would starve clients."""

    def __init__(self, rig: Rig) -> None:
        self._home = rig.own_home
        self._follower = timeline.Follower(self._home.log, BACKLOG)
        self._items: list[Item] = []

    def look(self) -> tuple[State, list[Json]]:
        """The state, and every decision so far."""
        news = [item for item in self._follower.news() if codec.tag(item.entry) in DECISIONS]
        state = status.current(self._home)
        self._items += timeline.labelled(news, self._home.log, state)
        return state, list(overview.decisions(state, self._items))


class _Table:
    def __init__(self, rig: Rig, live: Live) -> None:
        self._rig, self._live, self._caption = rig, live, ""
        self._log = _Log(rig)

    def tell(self, text: str) -> None:
        self._caption = text

    def refresh(self) -> None:
        rig, (state, decisions) = self._rig, self._log.look()
        fleet = status.as_json(state)
        progress = {
            part.name: f"{len(story.calls_of(rig, part).marks('ended'))}/{part.calls}"
            for part in story.CAST
        }
        board = _board(self._live.console, self._caption, fleet, progress, decisions)
        self._live.update(board, refresh=True)


class _Lines:
    def __init__(self, rig: Rig) -> None:
        self._log, self._say, self._shown = _Log(rig), Steps(), 0
        self._turn = threading.RLock()

    def tell(self, text: str) -> None:
        with self._turn:
            self.refresh()
            self._say(text)

    def refresh(self) -> None:
        with self._turn:
            for decision in self._log.look()[1][self._shown :]:
                self._say(f"  {decision['text']}")
                self._shown += 1


def _board(
    console: Console,
    caption: str,
    status: Json,
    progress: Mapping[str, str],
    decisions: Sequence[Json],
) -> Group:
    """The screen of `watch`, with a caption and each task's progress."""
    head = wrapped(plain(TITLE, "bold") + plain(f" · {SUBTITLE}", "dim"), console.width)
    head += wrapped(plain(caption, "bold cyan"), console.width)
    sessions = [
        session | {"remark": f"{progress[Path(session['folder']).name]} calls"}
        for session in status["sessions"]
    ]
    # The story is over in a minute, so the time of day says nothing.
    untimed = [decision | {"ts": None} for decision in decisions]
    fleet = status | {"sessions": sessions, "decisions": untimed}
    return Group(*frame.draw(fleet, head, console.width, console.height - 1))
