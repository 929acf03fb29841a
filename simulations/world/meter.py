"""What an account's headers say, which may be later and coarser than the truth."""

import heapq
import math
from random import Random

from simulations.world.script import AccountScript


class Meter:
    def __init__(self, script: AccountScript) -> None:
        self._lag_ms, self._step = script.meter_lag_ms, script.meter_step
        self._rng = Random(f"{script.name}/{script.week_resets_ms}")
        # Each charge that does not show yet: when it will, when it was made, and its points.
        self._unshown: list[tuple[int, int, float]] = []

    @property
    def is_true(self) -> bool:
        return not (self._lag_ms[1] or self._step)

    def charged(self, now_ms: int, points: float) -> None:
        if self._lag_ms[1]:
            shows_ms = now_ms + round(self._rng.uniform(*self._lag_ms))
            heapq.heappush(self._unshown, (shows_ms, now_ms, points))

    def shown(self, now_ms: int, share: float, opened_ms: int, window_points: float) -> float:
        """A window's figure, given its true `share`, when it opened, and how much it holds."""
        while self._unshown and self._unshown[0][0] <= now_ms:
            heapq.heappop(self._unshown)
        late = sum(points for _, at_ms, points in self._unshown if at_ms >= opened_ms)
        share = max(share - late / window_points, 0)
        return math.floor(round(share / self._step, 9)) * self._step if self._step else share
