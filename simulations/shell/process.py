"""One launch of a session: its folder of files, and what a step sees when it looks there."""

from collections.abc import Iterator
from typing import Any

from attrs import evolve as replace

from ccswitch_core import events as on
from ccswitch_core import hook_rules
from ccswitch_core.facts import (
    Activity,
    Boundary,
    Finding,
    Found,
    Hook,
    Launch,
    Loss,
    Pane,
    Reading,
    Row,
    Window,
)
from ccswitch_core.fold.turn import essential_rows
from ccswitch_core.present import hints
from ccswitch_core.state import State
from simulations.shell import rows
from simulations.shell.survey import Survey
from simulations.world.session import Condition, Session

# The world's conditions that every step finds, and those that only a look at the terminal does.
_IN_FILES = (Found.UNSAVED, Found.SECOND_CLIENT)
_IN_TERMINAL = (Found.GRANT, Found.EDITOR)


def awaited(session: Session) -> tuple[str, ...]:
    """The subagents that the next client is told to continue."""
    return tuple(task.agent for task in session.undone if task.agent)


class Process:
    def __init__(self, session: Session, launch: Launch) -> None:
        self.session, self.launch = session, launch
        self.name, self.number = launch.session, launch.number
        self.conversation = f"talk-{launch.session}"
        # A keeper outlasts its client, unless no other client follows.
        self.killed = self.keeper_has_gone = False
        # The transcript as it was left, if the session went with tmux.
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

    def look(self) -> on.PaneSeen:
        session = self.session
        if session.headless:
            pane = Pane.READY
        elif not self.running:
            pane = Pane.NOT_FOREGROUND
        elif session.at_menu or not session.main:
            pane = Pane.COVERED
        else:
            pane = Pane.TYPED if session.typing else Pane.READY
        return on.PaneSeen(
            session=self.name,
            launch=self.number,
            pane=pane,
            key_ms=session.time.local_ms if session.typing else 0,
            findings=self._findings(_IN_TERMINAL),
        )

    def rehearse(self) -> on.Rehearsed:
        fails = Condition.BAD_START in self.session.conditions
        problem = "a resume would stop at a question" if fails else None
        return on.Rehearsed(session=self.name, launch=self.number, problem=problem)

    def _findings(self, kinds: tuple[Found, ...]) -> tuple[Finding, ...]:
        found = (what for what in kinds if what.value in self.session.conditions)
        return tuple(Finding(what=what, name="vim" * (what is Found.EDITOR)) for what in found)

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

    def observations(self, survey: Survey) -> Iterator[on.Event]:
        """What a step finds of this launch. The survey takes each before the next is made."""
        name, session = self.name, self.session
        if self.keeper_has_gone or session.closed:
            gone = on.Gone(session=name, launch=self.number, pid=self.launch.pid)
            yield from (self.lost, replace(gone, lost=Loss.TMUX)) if self.lost else (gone,)
            return
        yield from self._witnesses()
        hooks = [e for e in survey.events if isinstance(e, on.Hooked) and e.session == name]
        for hook in hooks:
            if hook.hook is Hook.FAILURE and hook.agent:
                yield self._agent_transcript(hook.agent)
        run = survey.state.sessions[name].run
        if session.transcript.size != run.transcript_size:
            yield self.transcript()
        is_examined = not (self.launch.is_job or self.launch.fixed)
        if is_examined and (session.conditions or run.findings):
            yield on.Examined(session=name, launch=self.number, findings=self._findings(_IN_FILES))

    @property
    def _activity(self) -> Activity | None:
        """As the client's registry shows it, which has no entry for a client that does not run."""
        session = self.session
        if self.killed or not session.main or session.has_exited:
            return None
        if session.at_menu:
            return Activity.DIALOG
        if session.busy:
            return Activity.BUSY
        return Activity.BACKGROUND if "shell" in session.tasks.values() else Activity.IDLE

    def _witnesses(self) -> Iterator[on.Event]:
        name, number, activity = self.name, self.number, self._activity
        conversation = self.conversation if activity else None
        yield on.RegistrySeen(
            session=name, launch=number, activity=activity, conversation=conversation
        )
        if "api_ms" in self.meter:
            yield on.Metered(
                session=name,
                launch=number,
                reading=self.reading,
                model=rows.model_id(self.session),
                context_tokens=self.meter["context_tokens"],
            )
        held = tuple(self.boundaries.values())
        yield on.BoundariesSeen(session=name, launch=number, boundaries=held)

    def transcript(self) -> on.TranscriptSeen:
        size = self.session.transcript.size
        if self._essential[0] != size:
            has_rows = self.session.main or self.killed
            self._essential = size, essential_rows(self._tail.rows() if has_rows else ())
        return self._seen(size, self._essential[1], None)

    def _agent_transcript(self, agent: str) -> on.TranscriptSeen:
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
