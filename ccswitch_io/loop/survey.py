"""Looks at each session through local files and the process table, and reports what is new."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from ccswitch_core import events as on
from ccswitch_core.assess.dedupe import is_news, is_watched
from ccswitch_core.events import Event
from ccswitch_core.evolve import evolve
from ccswitch_core.facts import Hook, Reading
from ccswitch_core.fold.turn import essential_rows
from ccswitch_core.state import Session, State
from ccswitch_io.adapters import processes
from ccswitch_io.base.files import as_text, read_object
from ccswitch_io.client import transcript
from ccswitch_io.client.locate import registry_entry, transcript_of
from ccswitch_io.ipc import mailbox
from ccswitch_io.store import codec, launches
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Record


class Survey:
    """The news so far, and the state with it folded in. Each look builds on the last."""

    def __init__(self, home: Home, state: State) -> None:
        self.home = home
        self.state = state
        self.events: list[Event] = []

    def take(self, events: Iterable[Event]) -> None:
        for event in events:
            if is_news(self.state, event):
                self.events.append(event)
                self.state = evolve(self.state, event)

    def look(self, only: str | None = None) -> None:
        problem = None
        for session in [s for s in self.state.sessions.values() if only in (None, s.id)]:
            try:
                self._look_at(session)
            except processes.Unreadable as error:
                problem = str(error)
        for name, lost in list(self.state.lost.items()):
            with contextlib.suppress(processes.Unreadable):
                if lost.pane and not processes.is_running(lost.pane.pid, lost.pane.birth):
                    self.take([on.PaneClosed(session=name)])
        self.take([on.Health(part="processes", problem=problem)])

    def _look_at(self, session: Session) -> None:
        launch = session.launch
        if not processes.is_running(launch.pid, launch.birth):
            self.take([on.Gone(session=session.id, launch=launch.number, pid=launch.pid)])
            return
        folder = launches.folder_of(self.home, session.id, launch.number)
        if record := launches.record(folder):
            # One session's unreadable files must not blind the step to the others.
            with contextlib.suppress(OSError):
                self.take(_witnesses(session, folder, record))
                self.take(self._transcripts(self.state.sessions[session.id], folder, record))

    def _transcripts(self, session: Session, folder: Path, record: Record) -> Iterator[Event]:
        conversation = session.conversation
        if not conversation or not (path := transcript_of(folder, record, conversation)):
            return
        for agent in self._failed_agents(session):
            with contextlib.suppress(FileNotFoundError):
                yield _seen(session, conversation, transcript.of_subagent(path, agent), 0, agent)
        if is_watched(session) or path.stat().st_size != session.run.transcript_size:
            yield _seen(session, conversation, path, record.own_rows_from(conversation), None)

    def _failed_agents(self, session: Session) -> list[str]:
        hooks = (e for e in self.events if isinstance(e, on.Hooked) and e.session == session.id)
        return [event.agent for event in hooks if event.hook is Hook.FAILURE and event.agent]


def _witnesses(session: Session, folder: Path, record: Record) -> Iterator[Event]:
    name, number = session.id, session.launch.number
    if entry := registry_entry(session, folder, record):
        yield on.RegistrySeen(
            session=name,
            launch=number,
            activity=entry.activity,
            conversation=entry.conversation,
            name=entry.name,
        )
    else:
        yield on.RegistrySeen(session=name, launch=number)
    if meter := read_object(folder / mailbox.METER):
        with contextlib.suppress(ValueError):
            yield on.Metered(
                session=name,
                launch=number,
                reading=codec.structure(meter["reading"], Reading) if "reading" in meter else None,
                model=as_text(meter.get("model")),
                context_tokens=meter.get("context_tokens", 0),
            )
    held = tuple(launches.boundaries(folder))
    yield on.BoundariesSeen(session=name, launch=number, boundaries=held)


def _seen(
    session: Session, conversation: str, path: Path, start: int, agent: str | None
) -> on.TranscriptSeen:
    stat = path.stat()
    return on.TranscriptSeen(
        session=session.id,
        launch=session.launch.number,
        conversation=conversation,
        size=stat.st_size,
        rows=essential_rows(
            transcript.latest_turn(path, start, stat, glance=not is_watched(session))
        ),
        agent=agent,
    )
