"""Stands in for the keeper's relay, which is between a headless client and its caller.

The relay keeps back a failed turn's result, and a program's next prompt, until a step says that no
move is coming. It is no hook, so it works on where hooks are silent.
"""

import itertools
from functools import partial

from ccswitch_core import hook_rules
from ccswitch_core.events import Hooked
from ccswitch_core.facts import Boundary, Hook, Relayed
from simulations.shell.machine import Machine
from simulations.shell.process import Process


class _Question:
    def __init__(self, boundary: Boundary, asked_ms: int) -> None:
        self.boundary, self.asked_ms = boundary, asked_ms
        self.answered = False
        self.until_ms = 0


class Relay:
    def __init__(self, shell: Machine) -> None:
        self.shell, self.time = shell, shell.time
        self._questions: dict[Process, _Question] = {}
        self._numbers = itertools.count()

    def holds_message(self, process: Process) -> bool:
        hint, now_ms = process.hint(self.shell.published), self.time.local_ms
        asks = hint is not None and hook_rules.asks_at_message(process.meter, hint, now_ms)
        if not asks or hook_rules.is_muted(process.muted_ms, now_ms):
            return False
        self._ask(process, Relayed.MESSAGE)
        return True

    def notice_failure(self, process: Process) -> None:
        """Asks if the turn has failed, and again once a job's client has exited."""
        session, asked = process.session, self._questions.get(process)
        about = Relayed.EXIT if session.has_exited else Relayed.RESULT
        if session.failure and not (asked and asked.boundary.relayed is about):
            self._ask(process, about)

    def obey(self) -> None:
        """The hints have changed."""
        for process in list(self._questions):
            self._obey(process)

    def _ask(self, process: Process, about: Relayed) -> None:
        self._forget(process)
        name = f"r{next(self._numbers)}"
        boundary = Boundary(id=name, since_ms=self.time.local_ms, relayed=about)
        process.boundaries[name] = boundary
        self._questions[process] = _Question(boundary, self.time.now)
        self.time.after(hook_rules.ANSWER_MS, partial(self._obey, process))
        self.shell.step_soon()

    def _forget(self, process: Process) -> None:
        if asked := self._questions.pop(process, None):
            del process.boundaries[asked.boundary.id]

    def _obey(self, process: Process) -> None:
        if (asked := self._questions.get(process)) is None:
            return
        if not process.running:
            self._forget(process)
            return
        hint, boundary = process.hint(self.shell.published), asked.boundary
        answer = hint["answers"].get(boundary.id) if hint else None
        waited_ms, now_ms = self.time.now - asked.asked_ms, self.time.local_ms
        order = hook_rules.order(answer, asked.answered, boundary.since_ms, waited_ms, now_ms)
        if order == "unanswered":
            process.muted_ms = now_ms
        if order != "wait":
            self._let_go(process, boundary, failed=bool(answer and answer.get("failed")))
        elif answer and answer["until_ms"] != asked.until_ms:
            asked.answered, asked.until_ms = True, answer["until_ms"]
            left_ms = asked.until_ms - max(now_ms, boundary.since_ms + waited_ms)
            self.time.after(left_ms, partial(self._obey, process))

    def _let_go(self, process: Process, boundary: Boundary, *, failed: bool) -> None:
        self._forget(process)
        if boundary.relayed is Relayed.MESSAGE:
            process.session.release_message()
            return
        if failed and process.launch.streamed:
            name, number, now_ms = process.name, process.number, self.time.local_ms
            self.shell.spool.append(
                Hooked(session=name, launch=number, hook=Hook.RETURNED, at_ms=now_ms)
            )
        process.session.return_failure()
