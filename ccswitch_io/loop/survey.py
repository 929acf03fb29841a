"""Looks at each session through local files and the process table, and reports what is new."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from ccswitch_core import events as on
from ccswitch_core.assess.activity import stoppage
from ccswitch_core.assess.dedupe import is_news, is_watched
from ccswitch_core.events import Event
from ccswitch_core.evolve import evolve
from ccswitch_core.facts import Activity, Finding, Found, Hook, Reading, Relayed, Row, RowKind
from ccswitch_core.fold.api_errors import classify
from ccswitch_core.fold.turn import essential_rows
from ccswitch_core.state import Fate, Session, State, Trouble
from ccswitch_io.adapters import processes
from ccswitch_io.base.objects import as_text
from ccswitch_io.client import transcript
from ccswitch_io.client.locate import Clients, registry_entry, transcript_of
from ccswitch_io.client.registry import Entry
from ccswitch_io.client.rows import TEXT_KEPT
from ccswitch_io.ipc import alive, mailbox
from ccswitch_io.loop import bindings, examine
from ccswitch_io.restore import loss
from ccswitch_io.store import codec, launches
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Record


class Survey:
    """The news so far, and the state with it folded in. Each look builds on the last."""

    def __init__(self, home: Home, state: State, *, writes: bool = False) -> None:
        self.home, self.writes = home, writes
        self.state = state
        self.events: list[Event] = []
        self.clients = Clients()
        # By session: the place that its hooks had written when it was looked at.
        self.places: dict[str, mailbox.Place] = {}

    def take(self, events: Iterable[Event]) -> None:
        for told in events:
            event = self._explained(told) if isinstance(told, on.Gone) else told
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
        for name, ended in list(self.state.ended.items()):
            with contextlib.suppress(processes.Unreadable):
                if ended.pane and not processes.is_running(ended.pane.pid, ended.pane.birth):
                    self.take([on.PaneClosed(session=name)])
            if ended.fate is Fate.SIGNALLED and loss.has_rebooted(ended.session.launch):
                self.take([on.Rebooted(session=name)])
        for name in sorted(self.state.lost.keys() - self.state.sessions.keys()):
            if only in (None, name) and self._was_resumed(name):
                self.take([on.Forgotten(session=name, resumed=True)])
        self.take([on.Health(part="processes", problem=problem)])

    def _explained(self, gone: on.Gone) -> on.Gone:
        """The event with how the session ended. A lost one's transcript gets a last look first."""
        session = self.state.sessions.get(gone.session)
        if session is None or session.launch.number != gone.launch:
            return gone
        folder = launches.folder_of(self.home, session.launch)
        record, conversation = launches.record(folder), session.conversation
        if record is None:
            return gone
        with contextlib.suppress(OSError, processes.Unreadable):
            gone = loss.explained(gone, folder, session.launch, record)
            if (gone.lost or gone.signalled) and conversation:
                path = transcript_of(folder, record, conversation)
                start = record.own_rows_from(conversation)
                self.take([_seen(session, conversation, path, start)] if path else [])
        return gone

    def _was_resumed(self, name: str) -> bool:
        known = self.state.lost[name]
        folder = launches.folder_of(self.home, known.session.launch)
        record = launches.record(folder)
        return record is not None and loss.was_resumed(folder, known, record, self.clients)

    def _look_at(self, session: Session) -> None:
        launch = session.launch
        if not processes.is_running(launch.pid, launch.birth):
            gone = on.Gone(session=session.id, launch=launch.number, pid=launch.pid)
            elsewhere = alive.is_held(str(self.home.state), session.id)
            unseen = on.OutOfSight(session=session.id, launch=launch.number)
            self.take([unseen if elsewhere else gone])
            return
        folder = launches.folder_of(self.home, launch)
        if record := launches.record(folder):
            # One session's unreadable files must not blind the step to the others.
            with contextlib.suppress(OSError):
                entry = registry_entry(session, folder, record)
                self.take(_witnesses(session, folder, entry))
                if self.state.policy.pools or session.launch.pool:
                    self._bind(self.state.sessions[session.id], record, entry)
                self._read_conversation(session.id, folder, record, entry)
                self.take(_printed_wall(self.state.sessions[session.id], folder))

    def _bind(self, session: Session, record: Record, entry: Entry | None) -> None:
        place = mailbox.PLACE.read(launches.folder_of(self.home, session.launch))
        # The spool and the registry may both trail a hook that has just named another conversation.
        if (place.get("resumed") or place.get("cleared")) in (None, session.conversation):
            self.take([bindings.seen(self.home, self.state, session, record, entry, place)])
            self.places[session.id] = place

    def _read_conversation(
        self, name: str, folder: Path, record: Record, entry: Entry | None
    ) -> None:
        session = self.state.sessions[name]
        if not (conversation := session.conversation):
            return
        path, start = (
            transcript_of(folder, record, conversation),
            record.own_rows_from(conversation),
        )
        shared = not session.launch.is_job and self.clients.others(
            session, folder, record, set(self._others_with(session))
        )
        own = None
        if path:
            own = examine.own_turns(session, folder, path, entry, shared=shared, marks=self.writes)
            self.take(self._transcripts(session, conversation, path, start, own))
            if self.writes and not session.launch.fixed:
                from ccswitch_io.client import skills  # a command that only looks needs none

                rows = transcript.Own(path, start, session.run.since_ms)
                skills.in_force(folder, record, rows, saves=True)
        if session.launch.is_job or session.launch.fixed:
            return
        session = self.state.sessions[name]
        found = [*examine.findings(session, record, path, entry), *examine.marks(folder)]
        if shared:
            found.append(Finding(what=Found.SECOND_CLIENT))
        since_ms = session.run.since_ms
        if path and own is not None and not transcript.ends_in_own_turn(path, start, since_ms, own):
            found.append(Finding(what=Found.OTHERS_TURN))
        self.take([on.Examined(session=name, launch=session.launch.number, findings=tuple(found))])

    def _others_with(self, session: Session) -> Iterator[int]:
        """The clients of the other sessions that have its conversation."""
        for other in self.state.sessions.values():
            if other.conversation == session.conversation and other.id != session.id:
                folder = launches.folder_of(self.home, other.launch)
                if record := launches.record(folder):
                    yield launches.client_pid(folder, other.launch, record)

    def _transcripts(
        self, session: Session, conversation: str, path: Path, start: int, own: set[str] | None
    ) -> Iterator[Event]:
        for agent in self._failed_agents(session, path):
            with contextlib.suppress(FileNotFoundError):
                yield _seen(session, conversation, transcript.of_subagent(path, agent), agent=agent)
        # A hook may name a turn as ours only after its rows were written.
        if is_watched(session) or own or path.stat().st_size != session.run.transcript_size:
            yield _seen(session, conversation, path, start, own)

    def _failed_agents(self, session: Session, path: Path) -> list[str]:
        run = session.run
        if (
            run.registry is Activity.DIALOG
            and run.turn.queued
            and not stoppage(self.state, session)
        ):
            # This may be the menu of a wall whose row came after the hook that announced it.
            return list(transcript.subagents(path, max(run.since_ms, run.prompt_ms)))
        hooks = (e for e in self.events if isinstance(e, on.Hooked) and e.session == session.id)
        return [event.agent for event in hooks if event.hook is Hook.FAILURE and event.agent]


def _witnesses(session: Session, folder: Path, entry: Entry | None) -> Iterator[Event]:
    name, number = session.id, session.launch.number
    if entry:
        yield on.RegistrySeen(
            session=name,
            launch=number,
            activity=entry.activity,
            conversation=entry.conversation,
            name=(entry.name_is_derived and session.name) or entry.name,
            sent_ms=entry.prompted_ms,
            version=entry.version,
        )
    else:
        yield on.RegistrySeen(session=name, launch=number)
    if meter := mailbox.METER.read(folder):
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


def _printed_wall(session: Session, folder: Path) -> Iterator[Event]:
    """Reports a wall that a headless client has printed, its only trace if it has no transcript."""
    run = session.run
    is_final = run.relayed is Relayed.EXIT or session.launch.fixed
    if not (run.relay and is_final) or run.turn.error:
        return
    said = mailbox.PRINTED.read(folder)
    text, api_error = str(said.get("text"))[:TEXT_KEPT], as_text(said.get("api_error"))
    row = Row(kind=RowKind.ERROR, at_ms=run.relay.since_ms, text=text, api_error=api_error)
    if classify(row).trouble is Trouble.WALL:
        yield on.ErrorPrinted(session=session.id, launch=session.launch.number, row=row)


def _seen(
    session: Session,
    conversation: str,
    path: Path,
    start: int = 0,
    own: set[str] | None = None,
    agent: str | None = None,
) -> on.TranscriptSeen:
    stat = path.stat()
    return on.TranscriptSeen(
        session=session.id,
        launch=session.launch.number,
        conversation=conversation,
        size=stat.st_size,
        rows=essential_rows(
            transcript.latest_turn(path, start, stat, glance=not is_watched(session), own=own)
        ),
        agent=agent,
    )
