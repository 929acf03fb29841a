"""What the log says of one account's use, and for how long it says nothing."""

from collections import defaultdict
from typing import NamedTuple

from ccswitch_core.facts import Reading, Window, used
from ccswitch_core.tuning import Tuning
from ccswitch_core.units import MINUTE
from ccswitch_io.history.report_series import Series

# A reading speaks for this long: three of the default full probes.
FRESH_MS = 30 * MINUTE
WALL = "wall"


class Drop(NamedTuple):
    at_ms: int
    from_bp: int
    to_bp: int = 0


class Curve(Series):
    """One window's use, and the times at which it began anew."""

    def __init__(self) -> None:
        super().__init__()
        self.drops: list[Drop] = []
        self._latest: Window | None = None
        self._latest_ms = 0

    def read(self, window: Window, at_ms: int, reorder_bp: int) -> int:
        used_bp = used(window, at_ms)
        self.add(at_ms, used_bp)
        if at_ms >= self._latest_ms:
            self.pass_to(at_ms)
            if self._latest and used_bp < self._latest.used_bp - reorder_bp:
                # The limit was reset early, at some time up to now.
                self.drops.append(Drop(at_ms, self._latest.used_bp, used_bp))
            self._latest, self._latest_ms = window if used_bp else None, at_ms
        return used_bp

    def pass_to(self, at_ms: int) -> None:
        if self._latest and not used(self._latest, at_ms):
            self.drops.append(Drop(self._latest.resets_ms or at_ms, self._latest.used_bp))
            self._latest = None


class Usage:
    def __init__(self, from_ms: int) -> None:
        self.five_hour, self.week = Curve(), Curve()
        # Walls, and moves away by kind, each at the account's use then.
        self.marks: dict[str, Series] = defaultdict(Series)
        self.walls = 0
        self.unread_ms = 0
        self.listed_until_ms = from_ms
        self._from_ms = self._known_until_ms = from_ms
        self._latest_bp = 0

    def read(self, reading: Reading, tuning: Tuning) -> None:
        """One from before the span still gives a floor, until its window resets."""
        at_ms = max(reading.at_ms, self._from_ms)
        if at_ms - reading.at_ms > FRESH_MS:
            return
        for curve, window in ((self.week, reading.week), (self.five_hour, reading.five_hour)):
            if window:
                self._latest_bp = curve.read(window, at_ms, tuning.reorder_bp)
        self._count_unread(at_ms)
        self._known_until_ms = max(self._known_until_ms, reading.at_ms + FRESH_MS)

    def mark(self, kind: str, at_ms: int) -> None:
        self.marks[kind].add(at_ms, self._latest_bp)

    def close(self) -> None:
        self._count_unread(self.listed_until_ms)
        for curve in (self.five_hour, self.week):
            curve.pass_to(self.listed_until_ms)

    def _count_unread(self, at_ms: int) -> None:
        """Counts the time up to here for which no reading speaks."""
        self.unread_ms += max(at_ms - self._known_until_ms, 0)
        self._known_until_ms = max(self._known_until_ms, at_ms)
