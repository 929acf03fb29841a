"""Asks the core whether to go on, from a process that cannot run a step itself.

The question is a locked file in the launch's folder, and the answer comes in the launch's hint.
"""

from __future__ import annotations

import os
import time

from ccswitch_core import hook_rules
from ccswitch_io.ipc import mailbox, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

POLL_S = 0.02


def is_muted(launch: str) -> bool:
    unanswered_ms = mailbox.read(f"{launch}/{mailbox.MUTE}").get("at_ms", 0)
    return hook_rules.is_muted(unanswered_ms, mailbox.now_ms())


class Question:
    """`fields` are those of the core's `Boundary`. It must be closed."""

    def __init__(self, launch: str, fields: Object) -> None:
        self.launch, self.since_ms = launch, mailbox.now_ms()
        self.name = f"{self.since_ms}-{os.getpid()}{fields.get('relayed', '')}"
        self.hint: Object = {}
        self.answer: Object | None = None
        self._path, self._asked_s = f"{launch}/{mailbox.HOLD}{self.name}", time.monotonic()
        boundary = {"id": self.name, "since_ms": self.since_ms, **fields}
        self._lock = mailbox.write(self._path, boundary, hold_open=True)
        spawn.step_for(launch)

    @property
    def waited_ms(self) -> int:
        return int((time.monotonic() - self._asked_s) * 1000)

    @property
    def poll_s(self) -> float:
        """How long to wait before the next look for an answer."""
        return POLL_S if self.waited_ms < hook_rules.STALL_MS else 10 * POLL_S

    def order(self) -> hook_rules.Order:
        self.hint, answered = mailbox.read(f"{self.launch}/{mailbox.HINT}"), bool(self.answer)
        self.answer = self.hint.get("answers", {}).get(self.name)
        now_ms = mailbox.now_ms()
        return hook_rules.order(self.answer, answered, self.since_ms, self.waited_ms, now_ms)

    def mute(self) -> None:
        """No step is working, so the next questions are not asked."""
        mailbox.write(f"{self.launch}/{mailbox.MUTE}", {"at_ms": mailbox.now_ms()})

    def close(self) -> None:
        os.close(self._lock)
        os.unlink(self._path)
