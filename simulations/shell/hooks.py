"""What `ccswitch_io.hook` does: spool, read the hint, start a step when it says so, and obey."""

from __future__ import annotations

import itertools
from functools import partial
from typing import TYPE_CHECKING

from ccswitch_core.events import Hooked
from ccswitch_core.facts import Boundary, Hook
from ccswitch_io.hook.boundary import ANSWER_MS, MUTE_MS, READING_S
from ccswitch_io.hook.lifecycle import HOOKS
from ccswitch_io.hook.statusline import REFRESH_S
from simulations.shell.process import Process
from simulations.shell.rows import tool_id
from simulations.world.manager import Signal
from simulations.world.threads import Thread
from simulations.world.timeline import SECOND

if TYPE_CHECKING:
    from simulations.shell.driver import Shell

SPOOL_FULL = 100


class _Hold:
    def __init__(self, process: Process, thread: Thread, boundary: Boundary) -> None:
        self.process, self.thread, self.boundary = process, thread, boundary
        self.started_ms = thread.time.now
        self.answered = False
        self.until_ms = 0


class Hooks:
    def __init__(self, shell: Shell) -> None:
        self.shell, self.time = shell, shell.time
        self._holds: dict[str, _Hold] = {}
        # The threads that wait for a reading, each under a number of its own.
        self._waits: dict[int, tuple[Process, Thread]] = {}
        self._numbers = itertools.count()

    def report(self, process: Process, signal: Signal, agent: str | None) -> None:
        shell = self.shell
        event = Hooked(
            session=process.name,
            launch=process.number,
            hook=Hook(HOOKS[signal.value]),
            at_ms=self.time.local_ms,
            conversation=process.conversation,
            agent=agent,
            agents=tuple(process.session.agents) if signal is Signal.STOP else (),
        )
        for _ in range(shell.faults.hook_copies(event)):
            shell.spool.append(event)
            hint, full = process.hint(shell.published), len(shell.spool) > SPOOL_FULL
            if signal is Signal.FAILURE or not hint or hint["wake_on_hook"] or full:
                shell.step_soon()

    def status_line(self, process: Process) -> None:
        meter, session, now_ms = process.meter, process.session, self.time.local_ms
        meter.context_tokens = session.context_tokens
        if not meter.take(session.status_line.shown(), session.status_line.api_ms, now_ms):
            return
        hint = process.hint(self.shell.published)
        if not hint or hint["wake_on_reading"] or meter.has_crossed(hint, "wake", now_ms):
            self.shell.step_soon()
        for number in [n for n, (waiting, _) in self._waits.items() if waiting is process]:
            self._stop_waiting(number, silent=False)

    def arrive(self, process: Process, thread: Thread) -> bool:
        """Whether the thread has to wait at this boundary."""
        if not (hint := process.hint(self.shell.published)):
            return False
        agent = thread.agent is not None
        if hint["hold"] or not process.meter.may_have_crossed(
            hint, self.time.local_ms, agent=agent
        ):
            return self._asks(process, thread)
        number = next(self._numbers)
        self._waits[number] = process, thread
        wait_ms = (READING_S + REFRESH_S * agent) * SECOND
        self.time.after(wait_ms, partial(self._stop_waiting, number, silent=True))
        return True

    def obey(self) -> None:
        """The hints have changed."""
        for hold in list(self._holds.values()):
            self._obey(hold)

    def _stop_waiting(self, number: int, *, silent: bool) -> None:
        if number in self._waits:
            process, thread = self._waits.pop(number)
            process.meter.silent = silent
            if process.running and not self._asks(process, thread):
                thread.release()

    def _asks(self, process: Process, thread: Thread) -> bool:
        hint, now_ms = process.hint(self.shell.published), self.time.local_ms
        process.meter.unread += 1
        if not hint or not (hint["hold"] or process.meter.has_crossed(hint, "ask", now_ms)):
            return False
        if 0 <= now_ms - process.muted_ms < MUTE_MS:
            return False
        name = f"b{next(self._numbers)}"
        tool = name if thread.agent else tool_id(process.session.transcript.size - 1)
        boundary = Boundary(id=name, since_ms=now_ms, agent=thread.agent, tools=(tool,))
        process.boundaries[name] = boundary
        self._holds[name] = _Hold(process, thread, boundary)
        self.time.after(ANSWER_MS, partial(self._obey, self._holds[name]))
        self.shell.step_soon()
        return True

    def _obey(self, hold: _Hold) -> None:
        if hold.boundary.id not in self._holds:
            return
        hint = hold.process.hint(self.shell.published)
        answer = hint["answers"].get(hold.boundary.id) if hint else None
        waited_ms = self.time.now - hold.started_ms
        now_ms = max(self.time.local_ms, hold.boundary.since_ms + waited_ms)
        if not hold.process.running or (answer is None and hold.answered):
            self._let_go(hold)
        elif answer is None:
            if waited_ms >= ANSWER_MS:
                hold.process.muted_ms = self.time.local_ms
                self._let_go(hold)
        elif answer["park"] or now_ms >= answer["until_ms"]:
            self._let_go(hold, park=answer["park"])
        elif answer["until_ms"] != hold.until_ms:
            hold.answered, hold.until_ms = True, answer["until_ms"]
            self.time.after(hold.until_ms - now_ms, partial(self._obey, hold))

    def _let_go(self, hold: _Hold, *, park: bool = False) -> None:
        del self._holds[hold.boundary.id], hold.process.boundaries[hold.boundary.id]
        hold.thread.release(park=park)
