"""Asks the core whether to go on, from a process that cannot run a step itself.

The question is a locked file in the launch's folder, and the answer comes in the launch's hint.
"""

from __future__ import annotations

import os
import time

from ccswitch_core import hook_rules
from ccswitch_io.base import clock
from ccswitch_io.ipc import mailbox, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_core.present.hints import Answer, Hint
    from ccswitch_io.base.objects import Object

POLL_S = 0.02


def is_muted(launch: str) -> bool:
    return hook_rules.is_muted(mailbox.MUTE.read(launch).get("at_ms", 0), clock.now_ms())


def parked_until(hint: Hint) -> str:
    if hint["parked_until_ms"] is None:
        return "parked until an account has room"
    return time.strftime("parked until %a %H:%M", time.localtime(hint["parked_until_ms"] / 1000))


class Question:
    """An open question, with the `fields` of the core's `Boundary`. The caller must close it."""

    def __init__(self, launch: str, fields: Object) -> None:
        self.launch, self.since_ms, self._asked_ms = launch, clock.now_ms(), clock.steady_ms()
        self.name = f"{self.since_ms}-{os.getpid()}{fields.get('relayed', '')}"
        self.answer: Answer | None = None
        boundary = {"id": self.name, "since_ms": self.since_ms, **fields}
        self._lock = mailbox.HOLD.of(self.name).write(launch, boundary, hold_open=True)
        spawn.step_for(launch)

    @property
    def waited_ms(self) -> int:
        return clock.steady_ms() - self._asked_ms

    @property
    def poll_s(self) -> float:
        """How long to wait before the next look for an answer."""
        return POLL_S if self.waited_ms < hook_rules.STALL_MS else 10 * POLL_S

    def order(self) -> hook_rules.Order:
        self.hint, answered = mailbox.HINT.read(self.launch), bool(self.answer)
        self.answer = self.hint.get("answers", {}).get(self.name)
        now_ms = clock.now_ms()
        return hook_rules.order(self.answer, answered, self.since_ms, self.waited_ms, now_ms)

    def mute(self) -> None:
        """Notes that no step has answered, so that the next questions are not asked."""
        mailbox.MUTE.write(self.launch, {"at_ms": clock.now_ms()})

    def close(self) -> None:
        os.close(self._lock)
        mailbox.HOLD.of(self.name).remove(self.launch)
