"""How the main thread and its subagents get through a turn.

Subagents run in the background: the main thread starts them, says that it will wait, and stops.
The report of the last one, or of one that fails, prompts it again. A subagent that its model's own
limit has stopped is started over with the main thread's model.
"""

from __future__ import annotations

from collections import deque
from typing import Protocol

from simulations.world.script import Request
from simulations.world.signals import Signal
from simulations.world.threads import OPUS_LIMIT, Doing, Failure, Owner, Thread
from simulations.world.timeline import SECOND
from simulations.world.transcript import Kind, Transcript

# The reply that only says that it will wait. The request that starts the subagents pays for it.
WAITING_MS = 2 * SECOND


class Task:
    """A subagent's work. It outlasts the subagent, as its transcript does."""

    def __init__(self, requests: tuple[Request, ...]) -> None:
        self.requests = requests
        # Its subagent's id, which stays the same if it is continued.
        self.agent = ""
        # The requests whose results are saved, and their points. They count as work at the end.
        self.done, self.points = 0, 0.0
        self.cached: dict[str, tuple[int, int]] = {}
        # A restart has told the model to continue it. Otherwise the model starts it over.
        self.briefed = False
        self.falls_back = False


class Workplace(Owner, Protocol):
    """What these threads need of their session besides: the turn's work, and who is at it."""

    transcript: Transcript
    context_tokens: int
    todo: deque[Request]
    undone: list[Task]
    fan_out: Request
    agents: dict[str, Subagent]

    def start_agents(self) -> None: ...
    def agent_ended(self, agent: Subagent, signal: Signal) -> None: ...
    def turn_stopped(self) -> None: ...
    def turn_failed(self, failure: Failure) -> None: ...


class Subagent(Thread):
    session: Workplace

    def __init__(self, session: Workplace, task: Task) -> None:
        script = session.script
        model = script.model if task.falls_back else script.subagent_model
        super().__init__(session, task.cached, model)
        self.agent, self.task = task.agent, task

    def next_request(self) -> Request:
        return self.task.requests[self.task.done]

    def replied(self) -> None:
        if self.task.done + 1 < len(self.task.requests):
            self.run_tool()
        else:
            self.at_risk_points += self.task.points
            self.bank()
            self.session.agent_ended(self, Signal.AGENT_STOP)

    def tool_finished(self) -> None:
        self.task.done += 1
        self.task.points += self.at_risk_points
        self.at_risk_points = 0

    def failed(self, failure: Failure) -> None:
        self.session.transcript.write_agent_error(self.agent or "", failure)
        self.end()
        self.task.falls_back = failure.limit == OPUS_LIMIT
        self.session.undone.append(self.task)
        self.session.agent_ended(self, Signal.FAILURE)


class Main(Thread):
    """A request's work counts once its tool's result is saved."""

    session: Workplace
    _scripted = True

    def next_request(self) -> Request:
        session = self.session
        self._scripted = not (session.undone or session.agents)
        if self._scripted:
            return session.todo[0]
        if session.undone:
            return session.fan_out
        return Request(0, WAITING_MS, 0, session.fan_out.context_tokens)

    def replied(self) -> None:
        session, request = self.session, self.request
        session.context_tokens = request.context_tokens
        if request.agents:
            self._fan_out()
        elif self._scripted and len(session.todo) > 1:
            session.transcript.write(Kind.TOOL_CALL, request.context_tokens)
            self.run_tool()
        else:
            self._stop()

    def tool_finished(self) -> None:
        self.session.transcript.write(Kind.RESULT)
        if not self.request.agents:
            self._advance()

    def failed(self, failure: Failure) -> None:
        self.session.turn_failed(failure)

    def _advance(self) -> None:
        self.bank()
        self.session.todo.popleft()

    def _fan_out(self) -> None:
        session = self.session
        if self._scripted:
            session.fan_out, session.undone = self.request, list(map(Task, self.request.agents))
            self._advance()
        else:
            self.world.books.lost_points += self.at_risk_points
            self.at_risk_points = 0
        session.transcript.write(Kind.AGENT_CALL, self.request.context_tokens)
        self.run_tool()
        session.start_agents()

    def _stop(self) -> None:
        if self._scripted:
            self._advance()
        self.doing = Doing.NOTHING
        self.session.transcript.write(Kind.ANSWER, self.request.context_tokens)
        self.session.turn_stopped()
