"""Which tmux window each session is in. People rename and move them, so each tick asks."""

import contextlib
from collections.abc import Iterator
from functools import cache

from ccswitch_core.events import Event, WindowSeen
from ccswitch_core.facts import TmuxWindow
from ccswitch_core.state import State
from ccswitch_io.adapters import windows
from ccswitch_io.adapters.tmux import Tmux
from ccswitch_io.errors import Problem
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Record

# A name is not worth a long wait.
ANSWER_S = 1


def window_of(record: Record, pane: str | None) -> TmuxWindow | None:
    if not (record.tmux and record.socket and pane and record.terminal):
        return None
    return _listed(Tmux(record.tmux, record.socket)).get((pane, record.terminal))


@cache
def _listed(tmux: Tmux) -> dict[tuple[str, str], TmuxWindow]:
    with contextlib.suppress(Problem, OSError):
        return windows.listed(tmux, ANSWER_S)
    return {}


def changes(home: Home, state: State) -> Iterator[Event]:
    for launch in (session.launch for session in state.sessions.values()):
        record = launches.record(launches.folder_of(home, launch))
        if record and (window := window_of(record, launch.pane)) and window != launch.window:
            yield WindowSeen(session=launch.session, launch=launch.number, window=window)
