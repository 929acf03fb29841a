"""A session: the person's turns, and the client processes that work on them one after another."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from enum import StrEnum
from functools import partial

from simulations.world.accounts import Account, Figures
from simulations.world.books import Kill, Stop, Wall
from simulations.world.provider import Provider
from simulations.world.script import Manner, Request, SessionScript, Turn
from simulations.world.signals import Signal
from simulations.world.status_line import StatusLine
from simulations.world.threads import Doing, Failure, Thread
from simulations.world.timeline import SECOND, START_MS
from simulations.world.transcript import Kind, Transcript
from simulations.world.work import Main, Subagent, Task

AUTO_CONTINUE_MS = 95 * SECOND
TYPING_MS = 20 * SECOND
_AT_WORK = (Doing.STREAMING, Doing.RETRYING, Doing.TOOL)


class Condition(StrEnum):
    """Something about a session that speaks against a restart."""

    UNSAVED = "unsaved"  # its conversation is not all on disk
    SECOND_CLIENT = "second-client"  # another client has its conversation open
    GRANT = "grant"  # it has a permission that ends with its client
    EDITOR = "editor"  # an editor is open in its terminal
    BAD_START = "bad-start"  # a new client would stop at a question


class Watcher:
    """What a policy looks like to a session: the gate, the client's hooks and its status line."""

    # The client's setting. Without it a wall opens a menu, and the session stays there.
    auto_continue = True
    # What nobody reads is not simulated, to save time.
    reads_status_line = False
    reads_transcript = False

    def admit(self, session: Session) -> None:
        """A person wants a new session. Call its `start`, now or later."""
        raise NotImplementedError

    def hook(self, session: Session, signal: Signal, agent: str | None) -> None:
        pass

    def status_line(self, session: Session) -> None:
        """A redraw, which shows `session.status_line.shown()`, however old that is."""

    def holds(self, thread: Thread) -> bool:
        """The thread is between its tools and its next request. If held, call its `release`."""
        return False

    def holds_prompt(self, session: Session) -> bool:
        """A person's prompt begins a turn. If it is held, call the session's `release_prompt`."""
        return False

    def holds_message(self, session: Session) -> bool:
        """A program sends a prompt to an idle stream. If it is held, call `release_message`."""
        return False


class Session:
    watcher: Watcher
    # The request that started the latest subagents.
    fan_out: Request

    def __init__(self, world: Provider, script: SessionScript) -> None:
        self.world, self.time, self.script, self.name = world, world.time, script, script.name
        self.account: Account | None = None
        self.transcript, self.status_line = Transcript(world.time), self._new_status_line()
        self.context_tokens = 0
        self.closed = False
        # While a hook holds a prompt, that prompt is nowhere but in the client's memory.
        self.prompt_is_held = False
        # None while no client runs.
        self.main: Main | None = None
        self.agents: dict[str, Subagent] = {}
        # What is left of the turn, and the subagents' tasks that must be taken up again.
        self.todo: deque[Request] = deque()
        self.undone: list[Task] = []
        self.stopped_ms: int | None = None
        # The kind of each task that runs in the background, by its id. A restart ends them.
        self.tasks: dict[str, str] = {}
        self.conditions: set[Condition] = set()
        # When the latest turn was given its prompt.
        self.prompted_ms = 0
        self._turns = deque(script.turns)
        self._turn = Turn(0, ())
        self._cached: dict[str, tuple[int, int]] = {}
        self._prompt_due_ms: int | None = None
        self._agents_started = 0
        # The turn has made a request.
        self._has_sent = False
        self._at_wall = False

    # What a policy can see.

    @property
    def busy(self) -> bool:
        main = self.main
        return bool(self.agents or (main and (main.doing in _AT_WORK or main.doing is Doing.HELD)))

    @property
    def failure(self) -> Failure | None:
        return self.main.failure if self.main else None

    @property
    def headless(self) -> bool:
        return self.script.manner is not Manner.TERMINAL

    @property
    def has_exited(self) -> bool:
        """True if a job's client has failed and ended, while its caller still waits."""
        return self.script.manner is Manner.JOB and self.failure is not None and not self.agents

    @property
    def at_menu(self) -> bool:
        limit = self.failure.limit if self.failure and not self.headless else None
        return limit is not None and not (limit == "five_hour" and self.watcher.auto_continue)

    @property
    def typing(self) -> bool:
        """The person reads the last reply first, and types only towards the end of the pause."""
        if self._prompt_due_ms is None or self.headless:
            return False
        return self._prompt_due_ms - self.time.now < min(TYPING_MS, self._turns[0].think_ms // 2)

    # What a policy can do.

    def start(self, account: str, *, prompt: bool = False) -> None:
        if self.closed:
            return
        assert self.main is None, "two clients on one session"
        self._end_stop()
        first = self.account is None
        self.rebind(account)
        self.main = Main(self, self._cached, self.script.model)
        self.status_line = self._new_status_line()
        self.transcript.latest, self._at_wall = [], False
        self.signal(Signal.START)
        if first:
            self._think()
        elif self.todo and prompt:
            for task in self.undone:
                task.briefed = True
            self._prompt(Kind.OWN_PROMPT)
        elif self._prompt_due_ms is not None and self._prompt_due_ms <= self.time.now:
            self._begin_turn()
        self.take_stock()

    def kill(self) -> None:
        assert self.main, "nothing to kill"
        assert self.account
        books = self.world.books
        books.cuts += any(each.doing in (Doing.STREAMING, Doing.TOOL) for each in self._threads())
        mid_turn = bool(self.todo) and self._has_sent
        books.kills.append(Kill(self.name, self.account.name, self.time.now, mid_turn))
        books.lost_points += self._end_threads()
        self.take_stock()

    def restart(self, account: str, *, prompt: bool) -> None:
        self.kill()
        self.time.after(self.script.restart_ms, partial(self.start, account, prompt=prompt))

    def release_prompt(self, *, stop: bool = False) -> None:
        """A prompt that is stopped is written all the same, and sends no request."""
        assert self.main
        self.prompt_is_held = False
        self.transcript.write(Kind.TYPED_PROMPT)
        if stop:
            self.transcript.write(Kind.PROMPT_STOPPED)
            self.main.doing = Doing.PARKED
        else:
            self._send()

    def release_message(self) -> None:
        """With no client to take it, the message waits for the next client."""
        if self.main and self._prompt_due_ms is not None:
            self._begin_turn()

    def return_failure(self) -> None:
        """The caller is given the turn's error. A job ends, and a stream's program goes on."""
        assert self.main
        self.world.books.lost_points += sum(agent.end() for agent in self.agents.values())
        self.todo, self.undone, self.agents = deque(), [], {}
        self.main.doing, self.main.failure = Doing.NOTHING, None
        self._turn_is_over()
        self.take_stock()

    def rebind(self, account: str) -> None:
        """The next request goes to this account. Only a shared login allows it with no restart."""
        self.world.books.moves += self.account is not None and self.account.name != account
        stopped = self.stopped_ms is not None
        self._end_stop()
        self.account = self.world.accounts[account]
        self.stopped_ms = self.time.now if stopped else None

    # The person.

    def open(self, watcher: Watcher, on_close: Callable[[], object]) -> None:
        self.watcher, self._on_close = watcher, on_close
        self.transcript.kept = self.watcher.reads_transcript
        self.stopped_ms = self.time.now
        self.watcher.admit(self)

    def close(self) -> None:
        """Work in hand counts as done: the run has ended, and no policy has lost it."""
        self.closed = True
        self._on_close()
        self.world.books.work_points += self._end_threads()
        self.world.books.work_points += sum(task.points for task in self.undone)
        self._end_stop()

    def type_continue(self) -> None:
        if self.failure:
            self._prompt(Kind.TYPED_PROMPT)

    def _turn_is_over(self) -> None:
        if self.script.manner is Manner.JOB:
            self.close()
        else:
            self._think()

    def _think(self) -> None:
        while self._turns:
            turn = self._turns[0]
            from_ms, until_ms = turn.day or (-START_MS, math.inf)
            due_ms = max(self.time.now, START_MS + from_ms) + turn.think_ms
            if due_ms < START_MS + until_ms:
                self._prompt_due_ms = due_ms
                self.time.at(due_ms, partial(self._submit, due_ms))
                return
            self._turns.popleft()

    def _submit(self, due_ms: int) -> None:
        if self.closed or self._prompt_due_ms != due_ms:
            return
        is_stream = self.script.manner is Manner.STREAM
        if self.main and not (is_stream and self.watcher.holds_message(self)):
            self._begin_turn()
        else:
            self.take_stock()

    def _begin_turn(self) -> None:
        self._turn, self._prompt_due_ms = self._turns.popleft(), None
        self.todo, self.prompted_ms = deque(self._turn.requests), self.time.now
        self._has_sent = False
        assert self.main
        self.signal(Signal.PROMPT)
        if self.watcher.holds_prompt(self):
            self.prompt_is_held, self.main.doing = True, Doing.HELD
            self.take_stock()
        else:
            self.release_prompt()

    # The client.

    def signal(self, signal: Signal, agent: str | None = None) -> None:
        self.watcher.hook(self, signal, agent)

    def holds(self, thread: Thread) -> bool:
        return self.watcher.holds(thread)

    def _new_status_line(self) -> StatusLine:
        def draw() -> None:
            if self.status_line is line and self.main and not self.at_menu:
                self.watcher.status_line(self)

        line = StatusLine(self.time, draw)
        return line

    def _prompt(self, kind: Kind) -> None:
        self.transcript.write(kind)
        self.signal(Signal.PROMPT)
        self._send()

    def _send(self) -> None:
        assert self.main
        self._has_sent = True
        self.main.send()
        if self.watcher.reads_status_line:
            self.status_line.redraw_soon()
        self.take_stock()

    def heard(self, thread: Thread, figures: Figures) -> None:
        if thread is self.main:
            self._at_wall = False
        if self.watcher.reads_status_line:
            self.status_line.take(figures, thread.request.stream_ms, main=thread is self.main)

    def met_wall(self, thread: Thread, figures: Figures) -> None:
        """Its threads are refused one after another, and that is one wall."""
        assert self.account
        if not self._at_wall:
            wall = Wall(self.name, self.account.name, self.time.now, thread.model)
            self.world.books.walls.append(wall)
        self._at_wall = True
        if self.watcher.reads_status_line:
            self.status_line.take(figures, 0, main=True)

    def start_agents(self) -> None:
        undone, self.undone = self.undone, []
        forgotten = [task for task in undone if task.done and not task.briefed]
        self.world.books.cuts += bool(forgotten)
        self.world.books.lost_points += sum(task.points for task in forgotten)
        for known in undone:
            task = known if known.briefed else Task(known.requests)
            task.briefed, task.falls_back = False, known.falls_back and not known.briefed
            self._agents_started += 1
            name = task.agent = task.agent or f"a{self._agents_started}"
            self.agents[name] = Subagent(self, task)
            self.signal(Signal.AGENT_START, name)
            self.agents[name].send()

    def agent_ended(self, agent: Subagent, signal: Signal) -> None:
        del self.agents[agent.agent or ""]
        self.signal(signal, agent.agent)
        self._report()

    def turn_stopped(self) -> None:
        if self._turn.task and not self.todo:
            name = f"task{self.time.now}"
            self.tasks[name] = self._turn.task
            self.time.after(self._turn.task_ms, partial(self.tasks.pop, name, None))
        self.signal(Signal.STOP)
        if self.todo:
            self._report()
        else:
            self._turn_is_over()

    def _report(self) -> None:
        assert self.main
        waiting = self.main.doing in (Doing.NOTHING, Doing.PARKED)
        if waiting and (self.undone or not self.agents):
            self._prompt(Kind.OWN_PROMPT)
        self.take_stock()

    def turn_failed(self, failure: Failure) -> None:
        self.transcript.write(Kind.ERROR, failure=failure)
        self.signal(Signal.FAILURE)
        if failure.resets_ms and self.watcher.auto_continue and not self.headless:
            self.time.at(failure.resets_ms + AUTO_CONTINUE_MS, partial(self._go_on, failure))

    def _go_on(self, failure: Failure) -> None:
        if self.failure is failure:
            self._at_wall = False
            self._prompt(Kind.OWN_PROMPT)

    def _end_threads(self) -> float:
        self.undone += [agent.task for agent in self.agents.values()]
        points = sum(thread.end() for thread in self._threads())
        self.main, self.agents, self.prompt_is_held = None, {}, False
        self.tasks.clear()
        self.conditions -= {Condition.GRANT, Condition.EDITOR}
        return points

    def _threads(self) -> list[Thread]:
        return [self.main, *self.agents.values()] if self.main else []

    # The books.

    def take_stock(self) -> None:
        """Called whenever the session may have stopped, or gone on."""
        prompt_waits = self.main is None and self.time.now >= (self._prompt_due_ms or math.inf)
        if self.closed or not (prompt_waits or (self.todo and self._is_stuck())):
            self._end_stop()
        elif self.stopped_ms is None:
            self.stopped_ms = self.time.now

    def _is_stuck(self) -> bool:
        """One subagent in a long tool must not hide that the rest of a session stands still."""
        if self.main is None or self.main.doing in (Doing.FAILED, Doing.PARKED):
            return True
        doing = [thread.doing for thread in self._threads()]
        return doing.count(Doing.HELD) >= sum(each in _AT_WORK for each in doing)

    def _end_stop(self) -> None:
        if self.stopped_ms is not None and self.stopped_ms < self.time.now:
            account = self.account.name if self.account else None
            self.world.books.stops.append(Stop(self.name, account, self.stopped_ms, self.time.now))
        self.stopped_ms = None
