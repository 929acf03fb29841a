"""The queue of things that will happen, and the machine's clock."""

import heapq
import itertools
from collections.abc import Callable

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
START_MS = 1_800_000_000_000

Call = Callable[[], object]


class Timeline:
    def __init__(self) -> None:
        self.now = START_MS
        # How far the machine's clock is ahead of the API's. Change it to make the clock jump.
        self.skew_ms = 0
        self._queue: list[tuple[int, int, Call, bool]] = []
        self._order = itertools.count()

    @property
    def local_ms(self) -> int:
        return self.now + self.skew_ms

    def after(self, delay_ms: int, call: Call) -> None:
        heapq.heappush(self._queue, (self.now + delay_ms, next(self._order), call, False))

    def at(self, at_ms: int, call: Call, *, elsewhere: bool = False) -> None:
        """What happens `elsewhere` goes on while this machine sleeps."""
        heapq.heappush(self._queue, (max(at_ms, self.now), next(self._order), call, elsewhere))

    def every(self, period_ms: int, call: Call, first_ms: int) -> None:
        def again() -> None:
            self.after(period_ms, again)
            call()

        self.after(first_ms, again)

    def sleep(self, duration_ms: int) -> None:
        """The machine sleeps from now: all that it was going to do comes that much later."""
        self._queue[:] = sorted(
            (at_ms if elsewhere else at_ms + duration_ms, order, call, elsewhere)
            for at_ms, order, call, elsewhere in self._queue
        )

    def run_until(self, end_ms: int) -> None:
        queue = self._queue
        while queue and queue[0][0] <= end_ms:
            self.now, _, call, _ = heapq.heappop(queue)
            call()
        self.now = max(self.now, end_ms)
