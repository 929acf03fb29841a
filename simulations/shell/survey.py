"""The look that opens a step: the news, and the state with it folded in."""

from collections.abc import Iterable, Mapping

from attrs import evolve as replace

from ccswitch_core import events as on
from ccswitch_core.assess.dedupe import is_news
from ccswitch_core.evolve import evolve
from ccswitch_core.facts import Hook, Loss
from ccswitch_core.state import State
from simulations.shell.process import Process


class Survey:
    def __init__(self, state: State) -> None:
        self.state = state
        self.events: list[on.Event] = []
        self._failed_agents: list[tuple[str, str]] = []

    def take(self, events: Iterable[on.Event]) -> None:
        for event in events:
            if is_news(self.state, event):
                self.events.append(event)
                self.state = evolve(self.state, event)
                if isinstance(event, on.Hooked) and event.hook is Hook.FAILURE and event.agent:
                    self._failed_agents.append((event.session, event.agent))

    def look(self, processes: Mapping[tuple[str, int], Process], only: str | None) -> None:
        for name, known in list(self.state.sessions.items()):
            if only is None or only == name:
                self._look_at(processes[name, known.launch.number])

    def _look_at(self, process: Process) -> None:
        name = process.name
        if not process.running:
            gone = on.Gone(session=name, launch=process.number, pid=process.launch.pid)
            self.take([process.lost, replace(gone, lost=Loss.TMUX)] if process.lost else [gone])
            return
        self.take(process.witnesses())
        for session, agent in self._failed_agents:
            if session == name:
                self.take([process.agent_transcript(agent)])
        if process.session.transcript.size != self.state.sessions[name].run.transcript_size:
            self.take([process.transcript()])
