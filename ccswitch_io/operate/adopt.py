"""`ccswitch adopt`: lists the clients that are not managed, or takes over the chosen ones."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import psutil

from ccswitch_core.facts import Launch, Request, TmuxWindow
from ccswitch_core.state import Session, State
from ccswitch_io.adapters import windows
from ccswitch_io.adapters.tmux import Tmux, default_socket
from ccswitch_io.client import environment
from ccswitch_io.errors import Exit, Problem, printable, say
from ccswitch_io.launch import strays
from ccswitch_io.launch.strays import Stray
from ccswitch_io.loop.places import ANSWER_S
from ccswitch_io.loop.step import peek
from ccswitch_io.operate import steering
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output


class Client(NamedTuple):
    """A client that is not managed, named as sessions are."""

    stray: Stray
    window: TmuxWindow | None

    @property
    def parts(self) -> tuple[str | None, ...]:
        """The words that name this client. Its folder comes last."""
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


def unmanaged(home: Home, state: State) -> list[Client]:
    found, program = strays.find(home, state), shutil.which("tmux")
    listed: dict[tuple[str, str], TmuxWindow] = {}
    if program and any(stray.pane for stray in found):
        for socket in filter(os.path.exists, dict.fromkeys(_sockets(home, state))):
            with contextlib.suppress(Problem, OSError):
                listed |= windows.listed(Tmux(program, socket), ANSWER_S)
    return [Client(s, listed.get((s.pane or "", _terminal(s.pid)))) for s in found]


def _sockets(home: Home, state: State) -> Iterator[str]:
    """Every tmux server that ccswitch knows of, since a client does not say which it is in."""
    yield environment.tmux_socket(os.environ) or ""
    yield default_socket(os.environ)
    for launch in (session.launch for session in state.sessions.values()):
        if record := launches.record(launches.folder_of(home, launch)):
            yield record.socket or ""


def _terminal(pid: int) -> str:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).terminal() or ""
    return ""


def run(home: Home, words: Sequence[str], request: Request, *, every: bool, as_json: bool) -> int:
    clients = unmanaged(home, peek(home).state)
    chosen = {stray for stray, _ in clients if every and (stray.pane or stray.keeper)}
    chosen.update(_one(clients, word).stray for word in words)
    if as_json:
        output.print_json({"clients": list(map(_as_json, clients))})
    elif not chosen:
        print("\n".join(_listing(clients)))
    code = Exit.OK
    for stray in sorted(chosen):
        try:
            print(printable(steering.adopt(home, stray, request)))
        except Problem as problem:
            say(str(problem))
            code = problem.code
    return code


def _one(clients: Sequence[Client], word: str) -> Client:
    """The client that the word names. As with sessions, a name wins over a folder."""
    found = [c for c in clients if c.stray.answers_to(word) or word in c.parts[:-1]]
    found = found or [client for client in clients if word and word == client.parts[-1]]
    if len(found) != 1:
        many = "more than one" if found else "no"
        raise Problem(f"{many} unmanaged client is called {word}; `ccswitch adopt` lists them")
    return found[0]


def _as_json(client: Client) -> dict[str, object]:
    window = client.window and client.window.label
    return client.stray.as_json() | {"window": window, "label": client.label}


def _listing(clients: Sequence[Client]) -> list[str]:
    if not clients:
        return ["There is no client to adopt."]
    notes = ["" if c.stray.pane or c.stray.keeper else " is not in tmux" for c in clients]
    shown = [output.wrapped(c.label + n, "", "  ") for c, n in zip(clients, notes, strict=True)]
    return [*shown, "To take one over: ccswitch adopt SESSION"]
