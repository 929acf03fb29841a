"""One client's status line: late, rounded, capped at 100%, and with no date on its figures."""

from collections.abc import Callable
from typing import NamedTuple

from simulations.world.accounts import Figures
from simulations.world.timeline import SECOND, Timeline

LAG_MS = 300
REFRESH_MS = 5 * SECOND


class Shown(NamedTuple):
    percent: float
    resets_ms: int


class StatusLine:
    def __init__(self, time: Timeline, draw: Callable[[], None]) -> None:
        self._time, self._draw = time, draw
        # Grows with each reply, and not with a redraw or a refusal.
        self.api_ms = 0
        self._figures: Figures | None = None
        self._started_ms = time.now
        self._timer_ms = self._soon_ms = 0

    def shown(self) -> tuple[Shown | None, Shown | None]:
        """The 5-hour window and the week, by the latest response. Each vanishes at its reset."""
        if (figures := self._figures) is None:
            return None, None
        return (
            self._window(figures.five_hour, figures.five_hour_resets_ms),
            self._window(figures.week, figures.week_resets_ms),
        )

    def take(self, figures: Figures, took_ms: int, *, main: bool) -> None:
        """A subagent's reply shows only at the timer. The timer's other runs would only repeat."""
        self._figures, now_ms = figures, self._time.now
        self.api_ms += took_ms
        if main:
            self.redraw_soon()
        elif self._timer_ms <= now_ms:
            self._timer_ms = now_ms + REFRESH_MS - (now_ms - self._started_ms) % REFRESH_MS
            self._time.at(self._timer_ms, self._draw)

    def redraw_soon(self) -> None:
        self._soon_ms = self._time.now + LAG_MS
        self._time.after(LAG_MS, self._draw_unless_put_off)

    def _draw_unless_put_off(self) -> None:
        if self._time.now >= self._soon_ms:
            self._draw()

    def _window(self, share: float | None, resets_ms: int) -> Shown | None:
        if share is None or resets_ms <= self._time.local_ms:
            return None
        return Shown(min(round(share * 1000), 1000) / 10, resets_ms)
