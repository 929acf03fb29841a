"""Finds the label of a session that the log names only by its id."""

import contextlib
from collections.abc import Collection, Iterable

from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.facts import Launch, TmuxWindow
from ccswitch_core.state import Session, State
from ccswitch_io.errors import Problem
from ccswitch_io.store import log
from ccswitch_io.store.codec import Entry

_TELLING = (do.Place, on.PlaceRequested, on.Launched, on.WindowSeen, on.RegistrySeen, on.Checkpoint)
_TAGS = tuple(f'"event":"{kind.TAG}"'.encode() for kind in _TELLING)


def known(name: str | None, *states: State) -> Session | None:
    """The session, live or lost, in the first of the states that has it."""
    for state in states if name else ():
        if name in state.sessions:
            return state.sessions[name]
        if name in state.lost:
            return state.lost[name].session
    return None


def launched(entry: Entry) -> Session | None:
    """The session as the entry alone describes it."""
    if isinstance(entry, do.Place | on.PlaceRequested | on.Launched):
        return Session(launch=entry.launch, account="")
    return None


def last_of(names: Collection[str], backwards: Iterable[bytes]) -> dict[str, str]:
    """The labels that these sessions last had, from the log's lines, newest first."""
    traces = {name: _Trace(name) for name in names}
    wanted = {name.encode(): trace for name, trace in traces.items()}
    for line in backwards if wanted else ():
        head = line[:120]
        if any(tag in head for tag in _TAGS) and (named := [n for n in wanted if n in line]):
            with contextlib.suppress(ValueError, KeyError, TypeError, Problem):
                entry, _ = log.parse(line)
                for name in named:
                    if wanted[name].is_complete_with(entry):
                        del wanted[name]
        if not wanted:
            break
    return {name: label for name, trace in traces.items() if (label := trace.label)}


class _Trace:
    """The newest of each part of one session's label."""

    def __init__(self, session: str) -> None:
        self._id = session
        self._launch: Launch | None = None
        self._name: str | None = None
        self._window: TmuxWindow | None = None

    def is_complete_with(self, entry: Entry) -> bool:
        if isinstance(entry, on.RegistrySeen) and entry.session == self._id:
            self._name = self._name or entry.name
        if isinstance(entry, on.WindowSeen) and entry.session == self._id:
            self._window = self._window or entry.window
        whole = known(self._id, entry.state) if isinstance(entry, on.Checkpoint) else None
        if (session := whole or launched(entry)) is None or session.id != self._id:
            return False
        self._launch, self._name = self._launch or session.launch, self._name or session.name
        self._window = self._window or session.launch.window
        return bool(self._name or whole or session.launch.number == 1)

    @property
    def label(self) -> str | None:
        if self._launch is None:
            return None
        launch = replace(self._launch, window=self._window)
        return Session(launch=launch, account="", name=self._name).label
