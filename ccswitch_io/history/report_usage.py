"""What the log says of one account's use, and for how long it says nothing."""

from collections import defaultdict

from ccswitch_core.facts import Reading
from ccswitch_core.fold.windows import used
from ccswitch_core.units import MINUTE
from ccswitch_io.history.report_series import Series

# A reading speaks for this long: three of the default full probes.
FRESH_MS = 30 * MINUTE
WALL = "wall"


class Usage:
    def __init__(self, from_ms: int) -> None:
        self.five_hour, self.week = Series(), Series()
        # Walls, and moves away by kind, each at the account's use then.
        self.marks: dict[str, Series] = defaultdict(Series)
        self.walls = 0
        self.unread_ms = 0
        self.listed_until_ms = from_ms
        self._from_ms = self._known_until_ms = from_ms
        self._latest_bp = 0

    def read(self, reading: Reading) -> None:
        """One from before the span still gives a floor, until its window resets."""
        at_ms = max(reading.at_ms, self._from_ms)
        if at_ms - reading.at_ms > FRESH_MS:
            return
        for series, window in ((self.week, reading.week), (self.five_hour, reading.five_hour)):
            if window:
                self._latest_bp = used(window, at_ms)
                series.add(at_ms, self._latest_bp)
        self.close(at_ms)
        self._known_until_ms = max(self._known_until_ms, reading.at_ms + FRESH_MS)

    def mark(self, kind: str, at_ms: int) -> None:
        self.marks[kind].add(at_ms, self._latest_bp)

    def close(self, at_ms: int) -> None:
        """Counts the time up to here for which no reading speaks."""
        self.unread_ms += max(at_ms - self._known_until_ms, 0)
        self._known_until_ms = max(self._known_until_ms, at_ms)
