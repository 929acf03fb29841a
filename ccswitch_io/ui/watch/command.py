"""`ccswitch watch`: the fleet, drawn again and again, or once."""

import shutil
import sys
from collections import deque

from rich.console import Console
from rich.text import Text

from ccswitch_io.errors import Exit, Problem, describe
from ccswitch_io.history.recent import Follower, labelled
from ccswitch_io.history.timeline import Item
from ccswitch_io.ipc import ticks
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output, status
from ccswitch_io.ui.watch import frame, overview, terminal
from ccswitch_io.ui.watch.overview import Json

BACKLOG = 40
DECISIONS_ONCE = 10


class Watcher:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._follower = Follower(home.log, BACKLOG)
        self._decisions: deque[Item] = deque(maxlen=BACKLOG)
        self.fleet = self._look()

    def _look(self) -> Json:
        state = status.current(self._home)
        news = list(filter(overview.is_worth_showing, self._follower.news()))
        self._decisions.extend(labelled(news, self._home.log, state))
        return overview.of(state, self._decisions, ticks.asleep_ms(str(self._home.state)))

    def draw(self, width: int, height: int) -> list[Text]:
        """A view that is left open outlasts a fault, and says that its figures are old."""
        try:
            fleet = self.fleet = self._look()
        except (Problem, OSError) as error:
            alert = {"key": "watch", "message": f"this view is out of date: {describe(error)}"}
            fleet = self.fleet | {"alerts": [alert, *self.fleet["alerts"]]}
        return frame.draw(fleet, [frame.headline(fleet, width, "q quits")], width, height)


def run(*, once: bool, as_json: bool) -> int:
    watcher, console = Watcher(Home.locate()), Console()
    live = sys.stdout.isatty() and console.is_terminal and not console.is_dumb_terminal
    if live and not once and not as_json:
        return terminal.show(console, watcher.draw)
    fleet = watcher.fleet | {"decisions": watcher.fleet["decisions"][-DECISIONS_ONCE:]}
    if as_json:
        output.print_json(fleet)
    else:
        width = shutil.get_terminal_size((120, 0)).columns
        for line in frame.draw(fleet, [frame.headline(fleet, width)], width):
            print(line.plain)
    return Exit.OK
