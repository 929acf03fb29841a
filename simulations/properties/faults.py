"""Faults that a scenario arms, each for a number of uses."""

from collections import deque
from collections.abc import Sequence
from typing import TypeVar

from ccswitch_core.actions import Action, Inspect, Probe, Respawn, Restore, WakeAt
from ccswitch_core.events import Hooked
from ccswitch_core.facts import Hook, Pane
from simulations.properties.truth import Truth
from simulations.shell.faults import Faults, ProbeFate
from simulations.shell.move import Fate

_T = TypeVar("_T")
JAM = "a resume needs servers.json, which is gone"
CRASH_POINTS: dict[str, type] = {
    "respawn": Respawn,
    "restore": Restore,
    "probe": Probe,
    "inspect": Inspect,
    "wake-at": WakeAt,
}


class Armed(Faults):
    def __init__(self, truth: Truth) -> None:
        self._truth = truth
        self.disarm()

    def disarm(self) -> None:
        self.hooks: deque[int] = deque()
        self.probes: deque[ProbeFate] = deque()
        self.respawns: deque[Fate] = deque()
        self.crash_points: deque[type] = deque()
        self.lost_ticks: deque[bool] = deque()
        self.panes: deque[Pane] = deque()
        self._truth.silenced.clear()

    def strike(self) -> None:
        self._truth.struck_ms = self._truth.time.now

    def hook_copies(self, event: Hooked) -> int:
        copies = self._next(self.hooks, 1)
        if not copies:
            self._truth.unheard.add(event.session)
        elif event.hook in (Hook.STOP, Hook.START):
            self._truth.unheard.discard(event.session)
        return copies

    def silent(self, session: str) -> bool:
        if session in self._truth.silenced:
            self._truth.unheard.add(session)
            self.strike()
        return session in self._truth.silenced

    def probe(self, account: str) -> ProbeFate:
        return self._next(self.probes, ProbeFate.ANSWERED)

    def respawn(self, intent: Respawn) -> Fate:
        return self._next(self.respawns, Fate.STARTS)

    def jam(self, intent: Respawn) -> str | None:
        """A standing obstacle and no passing fault, so the fleet still counts as calm."""
        if intent.session not in self._truth.jammed:
            return None
        self._truth.jammed[intent.session] += 1
        return JAM

    def fixed(self, session: str) -> str | None:
        return "it runs with --no-session-persistence" if session in self._truth.unmovable else None

    def crashes(self, actions: Sequence[Action]) -> bool:
        if not self.crash_points or self.crash_points[0] not in map(type, actions):
            return False
        self.crash_points.popleft()
        self.strike()
        return True

    def tick_lost(self) -> bool:
        return self._next(self.lost_ticks, False)

    def pane(self, session: str, truth: Pane) -> Pane:
        return self._next(self.panes, truth)

    def _next(self, armed: deque[_T], sound: _T) -> _T:
        if not armed:
            return sound
        self.strike()
        return armed.popleft()
