"""Shows the demo as it plays: a live table on a terminal, and plain lines anywhere else."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rich.console import Console
from rich.live import Live

from ccswitch_core.actions import MoveFailed, MoveKind, Park, Place
from ccswitch_io.drill.demo import board, story
from ccswitch_io.drill.rig import Rig
from ccswitch_io.drill.stage import Steps
from ccswitch_io.store.home import Home
from ccswitch_io.ui import status

REFRESH_S = 0.4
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


def _decisions(rig: Rig) -> list[board.Decision]:
    names, found = {}, []
    for line in rig.log(*DECISIONS):
        if line["event"] == Place.TAG:
            session = line["launch"]["session"]
            names[session] = Path(line["launch"]["folder"]).name
        else:
            session = line["session"]
        found.append((names.get(session, session), line["event"], line["why"]))
    return found


class _Table:
    def __init__(self, rig: Rig, live: Live) -> None:
        self._rig, self._live, self._caption = rig, live, ""

    def tell(self, text: str) -> None:
        self._caption = text

    def refresh(self) -> None:
        rig = self._rig
        # In this process: a `ccswitch status` for each frame would starve the clients.
        fleet = status.as_json(status.current(Home(rig.ccswitch_home, rig.ccswitch_home)))
        progress = {
            part.name: f"{len(story.calls_of(rig, part).marks('ended')):2}/{part.calls}"
            for part in story.CAST
        }
        frame = board.draw(self._live.console, self._caption, fleet, progress, _decisions(rig))
        self._live.update(frame, refresh=True)


class _Lines:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._say, self._shown = rig, Steps(), 0
        self._turn = threading.RLock()

    def tell(self, text: str) -> None:
        with self._turn:
            self.refresh()
            self._say(text)

    def refresh(self) -> None:
        with self._turn:
            for name, kind, why in _decisions(self._rig)[self._shown :]:
                self._say(f"  {name}: {kind}: {why}")
                self._shown += 1
