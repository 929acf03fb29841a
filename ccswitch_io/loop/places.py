"""What each tick asks of tmux: the window of each session, and whether a server holds a token."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from functools import cache

from ccswitch_core.events import Event, WindowSeen
from ccswitch_core.facts import TmuxWindow
from ccswitch_core.state import State
from ccswitch_io.adapters import windows
from ccswitch_io.adapters.tmux import Tmux, default_socket
from ccswitch_io.client import environment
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


def clear_servers(home: Home) -> None:
    """Removes the token from any tmux server that a session's editor, wrapper or command started.

    The account's name shows that the token came from the gate, so no token is read.
    """
    servers = {Tmux(*each) for each in launches.tmux_servers(home)}
    if program := shutil.which("tmux") or next((each.program for each in servers), None):
        servers.add(Tmux(program, default_socket(os.environ)))
    for tmux in {each.socket: each for each in servers if os.path.exists(each.socket)}.values():
        with contextlib.suppress(Problem, OSError):
            tmux.run("show-environment", "-g", environment.ACCOUNT, timeout_s=ANSWER_S)
            for name in (environment.TOKEN, *environment.OF_A_SESSION):
                tmux.run("set-environment", "-gu", name, timeout_s=ANSWER_S)
