"""Looks at a session's pane: is it still ours, and is anything typed in it?"""

import os
import re
import threading
from typing import NamedTuple

from ccswitch_core.events import Event, PaneSeen
from ccswitch_core.facts import Launch, Pane
from ccswitch_core.state import Session
from ccswitch_io.adapters import processes, ps
from ccswitch_io.adapters.ps import Job
from ccswitch_io.adapters.tmux import Tmux
from ccswitch_io.client import screen
from ccswitch_io.errors import Problem
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Record

# A whole fleet may be looked at in one round, and each look runs three programs.
_AT_ONCE = threading.Semaphore(8)
# Shells, and programs that do nothing but run another.
_LAUNCHER = re.compile(
    r"(ba|z|da|a|k|mk|c|tc|fi|elvi|xon|pw)?sh[-\d.]*|nu|login|time|timeout|caffeinate|uvx?"
    r"|systemd-inhibit|reattach-to-user-namespace"
)


class Look(NamedTuple):
    pane: Pane
    pane_pid: int = 0
    screen: str = ""


def server(record: Record | None) -> Tmux | None:
    return Tmux(record.tmux, record.socket) if record and record.tmux and record.socket else None


def servers(home: Home) -> set[Tmux]:
    """The servers of the launches that run, and of those that have just ended."""
    return set(filter(None, (server(launches.record(path)) for path in home.launches.iterdir())))


def inspect(home: Home, session: Session) -> list[Event]:
    launch = session.launch
    record = launches.record(launches.folder_of(home, session.id, launch.number))
    seen = look(server(record), launch)
    return [PaneSeen(session=session.id, launch=launch.number, pane=seen.pane)]


def look(at: Tmux | None, launch: Launch) -> Look:
    if at is None or launch.pane is None:
        return Look(Pane.MISSING)
    try:
        with _AT_ONCE:
            return _look(at, launch.pane, launch)
    except (Problem, OSError, ValueError, processes.Unreadable):
        return Look(Pane.UNREADABLE)


def _look(at: Tmux, pane: str, launch: Launch) -> Look:
    """A pane's id proves nothing, since ids start again with each server. Its terminal does."""
    if (info := at.pane(pane)) is None:
        return Look(Pane.MISSING)
    jobs = ps.on(info.tty)
    in_front = any(job.pid == launch.pid and job.foreground and not job.stopped for job in jobs)
    if not in_front or not processes.is_running(launch.pid, launch.birth):
        return Look(Pane.NOT_FOREGROUND)
    if _would_end_others(jobs, launch.pid):
        return Look(Pane.SHARED)
    shown = at.screen(pane)
    draft = screen.read(shown).draft
    state = Pane.COVERED if draft is None else Pane.TYPED if draft else Pane.READY
    return Look(state, info.pid, shown)


def _would_end_others(jobs: list[Job], client: int) -> bool:
    """A respawn ends whatever started the client, and a shell takes its other jobs with it."""
    parents = {job.pid: job.parent for job in jobs}
    above = set()
    while (client := parents.get(client, 0)) in parents and client not in above:
        above.add(client)
    # A prompt's helpers detach from the shell, so they are not among its children.
    others = (job for job in jobs if not job.foreground and job.pid not in above)
    if any(job.stopped or job.parent in above for job in others):
        return True
    names = (os.path.basename(processes.started_as(pid)).lstrip("-") for pid in above)
    return not all(map(_LAUNCHER.fullmatch, names))
