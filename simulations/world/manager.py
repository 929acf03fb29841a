"""What a policy looks like to the world: the gate, the client's hooks and its status line."""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simulations.world.fleet import World
    from simulations.world.session import Session
    from simulations.world.threads import Thread


class Signal(Enum):
    START = "SessionStart"
    PROMPT = "UserPromptSubmit"
    STOP = "Stop"
    FAILURE = "StopFailure"
    AGENT_START = "SubagentStart"
    AGENT_STOP = "SubagentStop"


class Manager:
    # The client's setting. Without it a wall opens a menu, and the session stays there.
    auto_continue = True
    # What nobody reads is not simulated, to save time.
    reads_status_line = False
    reads_transcript = False

    def __init__(self, world: World) -> None:
        self.world, self.time = world, world.time
        world.manager = self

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
