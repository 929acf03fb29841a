"""One launch of a session: its folder of files, and what a step sees when it looks there."""

from collections.abc import Iterator
from typing import Any

from ccswitch_core import events as on
from ccswitch_core import hook_rules
from ccswitch_core.facts import Activity, Boundary, Launch, Pane, Reading, Row, Window
from ccswitch_core.fold.turn import essential_rows
from ccswitch_core.present import hints
from ccswitch_core.state import State
from simulations.shell import rows
from simulations.world.session import Session


class Process:
    def __init__(self, session: Session, launch: Launch) -> None:
        self.session, self.launch = session, launch
        self.name, self.number = launch.session, launch.number
        self.conversation = f"talk-{launch.session}"
        self.killed = False
        # If it went with tmux: its transcript as it left it.
        self.lost: on.TranscriptSeen | None = None
        # As in the real hook's meter file, and its count of the requests since the last reading.
        self.meter: dict[str, Any] = {}
        self.unread = 1
        self.boundaries: dict[str, Boundary] = {}
        self.muted_ms = 0
        self.reading: Reading | None = None
        self._tail = rows.Tail(session)
        self._hint: hints.Hint | None = None
        self._hinted: State | None = None
        self._essential: tuple[int, tuple[Row, ...]] = 0, ()

    @property
    def running(self) -> bool:
        return not (self.killed or self.session.closed)

    @property
    def pane(self) -> Pane:
        if not self.running:
            return Pane.NOT_FOREGROUND
        if self.session.at_menu or not self.session.main:
            return Pane.COVERED
        return Pane.TYPED if self.session.typing else Pane.READY

    def hint(self, published: State) -> hints.Hint | None:
        """Worked out when a hook reads it, which gives the same as writing it at each step."""
        if published is not self._hinted:
            self._hinted, known = published, published.sessions.get(self.name)
            if known and known.launch.number == self.number:
                self._hint = hints.hint(published, known)
        return self._hint

    def take_status_line(self, now_ms: int) -> bool:
        """Whether a reply brought the figures that it shows."""
        line, meter = self.session.status_line, self.meter
        windows = {
            name: {"used_bp": round(shown.percent * 100), "resets_ms": shown.resets_ms}
            for name, shown in zip(hook_rules.WINDOWS.values(), line.shown(), strict=True)
            if shown
        }
        grew_ms = line.api_ms - meter.get("api_ms", line.api_ms)
        fresh = hook_rules.new_reading(meter, windows, grew_ms, self.unread, now_ms)
        meter.update(fresh, api_ms=line.api_ms, context_tokens=self.session.context_tokens)
        if fresh:
            five_hour, week = (windows.get(name) for name in hook_rules.WINDOWS.values())
            self.unread = 0
            self.reading = Reading(
                at_ms=fresh["reading"]["at_ms"],
                five_hour=Window(**five_hour) if five_hour else None,
                week=Window(**week) if week else None,
            )
        return bool(fresh)

    def witnesses(self) -> Iterator[on.Event]:
        session, name, number = self.session, self.name, self.number
        if session.main:
            working = Activity.BUSY if session.busy else Activity.IDLE
            yield on.RegistrySeen(
                session=name,
                launch=number,
                activity=Activity.DIALOG if session.at_menu else working,
                conversation=self.conversation,
            )
        if "api_ms" in self.meter:
            yield on.Metered(
                session=name,
                launch=number,
                reading=self.reading,
                model=rows.MODEL,
                context_tokens=self.meter["context_tokens"],
            )
        held = tuple(self.boundaries.values())
        yield on.BoundariesSeen(session=name, launch=number, boundaries=held)

    def transcript(self) -> on.TranscriptSeen:
        size = self.session.transcript.size
        if self._essential[0] != size:
            self._essential = size, essential_rows(self._tail.rows() if self.session.main else ())
        return self._seen(size, self._essential[1], None)

    def agent_transcript(self, agent: str) -> on.TranscriptSeen:
        entry = self.session.transcript.agent_errors[agent]
        return self._seen(1, (rows.error(entry, f"{self.name}-{agent}", sidechain=True),), agent)

    def _seen(self, size: int, found: tuple[Row, ...], agent: str | None) -> on.TranscriptSeen:
        return on.TranscriptSeen(
            session=self.name,
            launch=self.number,
            conversation=self.conversation,
            size=size,
            rows=found,
            agent=agent,
        )
