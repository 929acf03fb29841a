"""`ccswitch_io.hook.meter` in memory, since the real one reads files. A test keeps them alike."""

from typing import Literal

from ccswitch_core.facts import Reading, Window
from ccswitch_core.hints import Hint, WindowHint
from simulations.world.status_line import Shown

SAME_RESET_MS = 600_000
Line = Literal["wake", "ask"]


class Meter:
    """One launch's status line, as its hooks keep it."""

    def __init__(self) -> None:
        self.drawn = self.silent = False
        self.reading: Reading | None = None
        self.context_tokens = 0
        # Requests that have passed a boundary since the last reading.
        self.unread = 1
        self._api_ms = 0
        self._shown: tuple[Shown | None, Shown | None] = None, None
        self._request_bp: list[int | None] = [None, None]

    def take(self, shown: tuple[Shown | None, Shown | None], api_ms: int, now_ms: int) -> bool:
        """Whether a reply brought these figures."""
        grew_ms = api_ms - self._api_ms if self.drawn else 0
        self.drawn, self._api_ms = True, api_ms
        fresh = any(shown) and (
            grew_ms > 0
            or any(new and new != old for new, old in zip(shown, self._shown, strict=True))
        )
        if not fresh:
            return False
        last = self.reading
        at_ms = min(now_ms, max(now_ms - grew_ms, last.at_ms + 1 if last else 1))
        self.reading = Reading(at_ms=at_ms, five_hour=_window(shown[0]), week=_window(shown[1]))
        if last:
            self._learn(0, last.five_hour, self.reading.five_hour)
            self._learn(1, last.week, self.reading.week)
        self._shown, self.silent, self.unread = shown, False, 0
        return True

    def has_crossed(self, hint: Hint, line: Line, now_ms: int) -> bool:
        for _, used_bp, line_bp in self._standings(hint, line, now_ms):
            if used_bp is not None and line_bp is not None and used_bp >= line_bp:
                return True
        return False

    def may_have_crossed(self, hint: Hint, now_ms: int, *, agent: bool) -> bool:
        if not self.unread or self.silent:
            return False
        unknown = hint["five_hour"]["used_bp"] is None and hint["seven_day"]["used_bp"] is None
        if unknown and self.reading is None:
            return self.drawn
        standings = self._standings(hint, "ask", now_ms)
        for (shared, used_bp, ask_bp), measured_bp in zip(standings, self._request_bp, strict=True):
            request_bp = shared["request_bp"]
            if measured_bp is not None:
                request_bp = max(2 * measured_bp, request_bp // 4 if agent else request_bp)
            if used_bp is None or ask_bp is None:
                continue
            if used_bp + self.unread * request_bp >= ask_bp:
                return True
        return False

    def _learn(self, n: int, old: Window | None, new: Window | None) -> None:
        if old and new and abs((old.resets_ms or 0) - (new.resets_ms or 0)) <= SAME_RESET_MS:
            each_bp = (new.used_bp - old.used_bp) // max(self.unread, 1)
            self._request_bp[n] = max(each_bp, (self._request_bp[n] or 0) * 3 // 4)

    def _standings(
        self, hint: Hint, line: Line, now_ms: int
    ) -> tuple[tuple[WindowHint, int | None, int | None], ...]:
        own = self.reading
        seen = own is not None and own.at_ms <= hint["read_ms"]
        return (
            _standing(own.five_hour if own else None, hint["five_hour"], seen, line, now_ms),
            _standing(own.week if own else None, hint["seven_day"], seen, line, now_ms),
        )


def _standing(
    own: Window | None, shared: WindowHint, seen: bool, line: Line, now_ms: int
) -> tuple[WindowHint, int | None, int | None]:
    """The best figure for a window, and the next line that the hint draws in it."""
    reset = shared["resets_ms"] is not None and shared["resets_ms"] <= now_ms
    used_bp = None if reset else shared["used_bp"]
    if own and (own.resets_ms or now_ms + 1) > now_ms and not (seen and used_bp is not None):
        used_bp = max(own.used_bp, used_bp or 0)
    if line == "wake":
        return shared, used_bp, shared["first_wake_bp"] if reset else shared["wake_bp"]
    return shared, used_bp, shared["first_ask_bp"] if reset else shared["ask_bp"]


def _window(shown: Shown | None) -> Window | None:
    return Window(used_bp=round(shown.percent * 100), resets_ms=shown.resets_ms) if shown else None
