"""The clients that are not managed, named as sessions are."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from typing import NamedTuple

import psutil

from ccswitch_core.facts import Launch, TmuxWindow
from ccswitch_core.state import Session, State
from ccswitch_io.adapters import windows
from ccswitch_io.adapters.tmux import Tmux, default_socket
from ccswitch_io.client import environment
from ccswitch_io.errors import Problem
from ccswitch_io.launch import strays
from ccswitch_io.launch.strays import Stray
from ccswitch_io.loop.places import ANSWER_S
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home


class Client(NamedTuple):
    stray: Stray
    window: TmuxWindow | None

    @property
    def parts(self) -> tuple[str | None, ...]:
        """In the order of a label, with the pid for the id that it does not have yet."""
        stray, window = self.stray, self.window.label if self.window else None
        folder = os.path.basename(stray.folder) or stray.folder
        return str(stray.pid), stray.name, window, stray.pane, folder

    @property
    def label(self) -> str:
        stray = self.stray
        launch = Launch(
            session=f"pid {stray.pid}",
            number=0,
            pid=stray.pid,
            birth=0,
            at_ms=stray.started_ms,
            folder=stray.folder or "an unknown folder",
            pane=stray.pane,
            window=self.window,
        )
        return Session(launch=launch, account="", name=stray.name).label


def find(home: Home, state: State) -> list[Client]:
    found, program = strays.find(home, state), shutil.which("tmux")
    listed: dict[tuple[str, str], TmuxWindow] = {}
    if program and any(stray.pane for stray in found):
        for socket in filter(os.path.exists, dict.fromkeys(_sockets(home, state))):
            with contextlib.suppress(Problem, OSError):
                listed |= windows.listed(Tmux(program, socket), ANSWER_S)
    return [Client(s, listed.get((s.pane or "", _terminal(s.pid)))) for s in found]


def _sockets(home: Home, state: State) -> Iterator[str]:
    """A client does not say which server it is in. Its terminal tells the panes of these apart."""
    yield environment.tmux_socket(os.environ) or ""
    yield default_socket(os.environ)
    for launch in (session.launch for session in state.sessions.values()):
        if record := launches.record(launches.folder_of(home, launch)):
            yield record.socket or ""


def _terminal(pid: int) -> str:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).terminal() or ""
    return ""
