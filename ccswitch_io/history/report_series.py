"""Values over time, in bounded memory."""

from ccswitch_core.units import SECOND

POINTS = 500


class Series:
    """Keeps the highest point in each slice of time, and widens the slices as it fills."""

    def __init__(self) -> None:
        self.slice_ms = SECOND
        self._best: dict[int, tuple[int, int]] = {}

    def add(self, at_ms: int, value: int) -> None:
        self._keep(at_ms, value)
        while len(self._best) > POINTS:
            points, self._best = self.points, {}
            self.slice_ms *= 2
            for point in points:
                self._keep(*point)

    def _keep(self, at_ms: int, value: int) -> None:
        key = at_ms // self.slice_ms
        if key not in self._best or value > self._best[key][1]:
            self._best[key] = at_ms, value

    @property
    def points(self) -> list[tuple[int, int]]:
        return sorted(self._best.values())

    @property
    def peak(self) -> tuple[int, int] | None:
        """The first time at which the highest value was seen, and that value."""
        return max(self.points, key=lambda point: point[1], default=None)
