"""Stands in for the files and the waiting of `ccswitch_io.hook`. `hook_rules` decides for both."""

import itertools
from functools import partial

from ccswitch_core import hook_rules
from ccswitch_core.events import Hooked, Stalled
from ccswitch_core.facts import Boundary, Hook, Task
from ccswitch_io.client.hooks import HOOKS
from simulations.shell.machine import Machine
from simulations.shell.process import Process
from simulations.shell.rows import tool_id
from simulations.world.signals import Signal
from simulations.world.threads import Thread


class _Hold:
    def __init__(self, process: Process, thread: Thread, boundary: Boundary) -> None:
        self.process, self.thread, self.boundary = process, thread, boundary
        self.started_ms = thread.time.now
        self.answered = False
        self.until_ms = 0


class Hooks:
    def __init__(self, shell: Machine) -> None:
        self.shell, self.time = shell, shell.time
        self._holds: dict[str, _Hold] = {}
        # The threads that wait for a reading, and since when, each under a number of its own.
        self._stalls: dict[int, tuple[Process, Thread, int]] = {}
        self._numbers = itertools.count()

    def report(self, process: Process, signal: Signal, agent: str | None) -> None:
        shell, session, stops = self.shell, process.session, signal is Signal.STOP
        tasks = tuple(Task(kind=kind, id=name) for name, kind in session.tasks.items() if stops)
        event = Hooked(
            session=process.name,
            launch=process.number,
            hook=Hook(HOOKS[signal.value]),
            at_ms=self.time.local_ms,
            conversation=process.conversation,
            agent=agent,
            agents=tuple(session.agents) if stops else (),
            shells=tuple(task.id for task in tasks if task.kind == "shell"),
            tasks=tasks,
        )
        for _ in range(shell.faults.hook_copies(event)):
            hint, spooled = process.hint(shell.published), len(shell.spool)
            shell.spool.append(event)
            if hook_rules.hook_starts_step(event.hook, hint, spooled):
                shell.step_soon()

    def status_line(self, process: Process) -> None:
        now_ms = self.time.local_ms
        if not process.take_status_line(now_ms):
            return
        if hook_rules.reading_starts_step(
            process.meter, process.hint(self.shell.published), now_ms
        ):
            self.shell.step_soon()
        for number in [n for n, (stalled, _, _) in self._stalls.items() if stalled is process]:
            self._end_stall(number, gave_up=False)

    def arrive(self, process: Process, thread: Thread) -> bool:
        """Whether the thread has to wait at this boundary."""
        if not (hint := process.hint(self.shell.published)):
            return False
        limit_ms = hook_rules.stall_ms(
            process.meter, hint, process.unread, self.time.local_ms, subagent=bool(thread.agent)
        )
        if not limit_ms:
            return self._asks(process, thread)
        number = next(self._numbers)
        self._stalls[number] = process, thread, self.time.now
        self.time.after(limit_ms, partial(self._end_stall, number, gave_up=True))
        return True

    def at_prompt(self, process: Process) -> bool:
        """Whether the prompt has to wait."""
        hint, now_ms = process.hint(self.shell.published), self.time.local_ms
        if not (hint and hook_rules.asks_at_prompt(process.meter, hint, now_ms)):
            return False
        assert process.session.main
        boundary = Boundary(id=f"b{next(self._numbers)}", since_ms=now_ms, prompt=True)
        return self._hold(process, process.session.main, boundary)

    def stop_prompt(self, process: Process) -> None:
        for hold in [each for each in self._holds.values() if each.process is process]:
            self._let_go(hold, park=True)

    def obey(self) -> None:
        """The hints have changed."""
        for hold in list(self._holds.values()):
            self._obey(hold)

    def _end_stall(self, number: int, *, gave_up: bool) -> None:
        if number not in self._stalls:
            return
        process, thread, since_ms = self._stalls.pop(number)
        process.meter["silent"] = gave_up
        if not process.running:
            return
        stall = Stalled(
            session=process.name,
            launch=process.number,
            waited_ms=self.time.now - since_ms,
            agent=thread.agent,
            gave_up=gave_up,
        )
        self.shell.spool.append(stall)
        if not self._asks(process, thread):
            thread.release()

    def _asks(self, process: Process, thread: Thread) -> bool:
        hint, now_ms = process.hint(self.shell.published), self.time.local_ms
        process.unread += 1
        if not hint or not hook_rules.asks_at_boundary(process.meter, hint, now_ms):
            return False
        name = f"b{next(self._numbers)}"
        tool = name if thread.agent else tool_id(process.session.transcript.size - 1)
        boundary = Boundary(id=name, since_ms=now_ms, agent=thread.agent, tools=(tool,))
        return self._hold(process, thread, boundary)

    def _hold(self, process: Process, thread: Thread, boundary: Boundary) -> bool:
        if hook_rules.is_muted(process.muted_ms, boundary.since_ms):
            return False
        name = boundary.id
        process.boundaries[name] = boundary
        self._holds[name] = _Hold(process, thread, boundary)
        self.time.after(hook_rules.ANSWER_MS, partial(self._obey, self._holds[name]))
        self.shell.step_soon()
        return True

    def _obey(self, hold: _Hold) -> None:
        if hold.boundary.id not in self._holds:
            return
        hint = hold.process.hint(self.shell.published)
        answer = hint["answers"].get(hold.boundary.id) if hint else None
        waited_ms = self.time.now - hold.started_ms
        since_ms, now_ms = hold.boundary.since_ms, self.time.local_ms
        order = hook_rules.order(answer, hold.answered, since_ms, waited_ms, now_ms)
        if order == "unanswered":
            hold.process.muted_ms = now_ms
        if order != "wait" or not hold.process.running:
            self._let_go(hold, park=order == "park" and hold.process.running)
        elif answer and answer["until_ms"] != hold.until_ms:
            hold.answered, hold.until_ms = True, answer["until_ms"]
            left_ms = hold.until_ms - max(now_ms, since_ms + waited_ms)
            self.time.after(left_ms, partial(self._obey, hold))

    def _let_go(self, hold: _Hold, *, park: bool = False) -> None:
        del self._holds[hold.boundary.id], hold.process.boundaries[hold.boundary.id]
        if not hold.boundary.prompt:
            hold.thread.release(park=park)
        elif hold.process.running:
            hold.process.session.release_prompt(stop=park)
