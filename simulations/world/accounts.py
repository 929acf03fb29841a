"""An account's two fixed windows, as the API keeps them."""

from typing import NamedTuple

from simulations.world.meter import Meter
from simulations.world.script import OPUS, AccountScript, Span
from simulations.world.timeline import DAY, HOUR, START_MS

FIVE_HOURS = 5 * HOUR
WEEK = 7 * DAY
# An account has room while it is under these shares. They judge every policy alike.
ROOM_FIVE_HOUR = 0.80
ROOM_WEEK = 0.95


class Figures(NamedTuple):
    """An account's windows. Shares may pass 1. An account may have no 5-hour window."""

    five_hour: float | None
    five_hour_resets_ms: int
    week: float
    week_resets_ms: int
    # A window is spent, and requests are paid for as overage.
    billed: bool = False

    @property
    def wall(self) -> tuple[str, int] | None:
        """The limit that refuses requests, and when it resets."""
        if self.billed:
            return None
        if self.week >= 1:
            return "seven_day", self.week_resets_ms
        if self.five_hour is not None and self.five_hour >= 1:
            return "five_hour", self.five_hour_resets_ms
        return None


class Account:
    def __init__(self, script: AccountScript) -> None:
        self.name, self.size, self.has_five_hour = script.name, script.size, script.has_five_hour
        self.window_points = 100 * script.size
        self.week_points = self.window_points * script.windows_in_a_week
        self.five_hour, self.week = script.five_hour * script.has_five_hour, script.week
        self.five_hour_resets_ms = START_MS + script.five_hour_resets_ms if self.five_hour else 0
        self.week_resets_ms = START_MS + script.week_resets_ms
        # Set it to have the API refuse the token.
        self.revoked = False
        # Set it to have the API bill requests past a limit, and refuse none.
        self.allows_overage = False
        self.charged_points = 0.0
        # What Opus may use of the week, and what it has used.
        self._opus_share, self._opus = script.opus_share, 0.0
        # For each week that has ended, the share that was not spent.
        self.expired: list[float] = []
        self._meter = Meter(script)
        # The spans in which it had no room, and those in which it had none for Opus.
        self.tight: list[Span] = []
        self.without_opus: list[Span] = []
        self._tight_until_ms = 0
        self._note_room(START_MS)

    def figures(self, now_ms: int) -> Figures:
        """The truth, by a look that opens no window. The 5-hour reset is 0 while none is open."""
        if now_ms >= self.five_hour_resets_ms:
            self.five_hour, self.five_hour_resets_ms = 0, 0
        while now_ms >= self.week_resets_ms:
            self.expired.append(max(1 - self.week, 0))
            self.week, self._opus, self.week_resets_ms = 0, 0, self.week_resets_ms + WEEK
        five_hour = self.five_hour if self.has_five_hour else None
        billed = self.allows_overage and max(self.five_hour, self.week) >= 1
        return Figures(five_hour, self.five_hour_resets_ms, self.week, self.week_resets_ms, billed)

    def headers(self, now_ms: int) -> Figures:
        """What a policy is told. A limit that refuses requests always shows."""
        true, meter = self.figures(now_ms), self._meter
        if meter.is_true or true.wall:
            return true
        opened_ms = true.five_hour_resets_ms - FIVE_HOURS
        return true._replace(
            five_hour=true.five_hour
            and meter.shown(now_ms, true.five_hour, opened_ms, self.window_points),
            week=meter.shown(now_ms, true.week, true.week_resets_ms - WEEK, self.week_points),
        )

    def admits(self, now_ms: int, model: str | None = None) -> bool:
        """Any request opens the 5-hour window, even one that the week refuses."""
        self._open(now_ms)
        if model == OPUS and self._opus >= self._opus_share:
            return False
        return self.allows_overage or (self.five_hour < 1 and self.week < 1)

    def charge(self, now_ms: int, points: float, model: str | None = None) -> None:
        """For a request that was admitted, however full the account has become since."""
        self._open(now_ms)
        self.charged_points += points
        self._meter.charged(now_ms, points)
        self.week += points / self.week_points
        if model == OPUS:
            before, self._opus = self._opus, self._opus + points / self.week_points
            if before < self._opus_share <= self._opus:
                self.without_opus.append((now_ms, self.week_resets_ms))
        if self.has_five_hour:
            self.five_hour += points / self.window_points
        if self.five_hour >= ROOM_FIVE_HOUR or self.week >= ROOM_WEEK:
            self._note_room(now_ms)

    def has_room(self, now_ms: int) -> bool:
        return now_ms >= self._tight_until_ms and not self.revoked

    def _open(self, now_ms: int) -> None:
        if now_ms >= self.five_hour_resets_ms or now_ms >= self.week_resets_ms:
            self.figures(now_ms)
            self.five_hour_resets_ms = self.five_hour_resets_ms or now_ms + FIVE_HOURS

    def _note_room(self, now_ms: int) -> None:
        until_ms = max(
            self.five_hour_resets_ms if self.five_hour >= ROOM_FIVE_HOUR else 0,
            self.week_resets_ms if self.week >= ROOM_WEEK else 0,
        )
        if until_ms > self._tight_until_ms:
            self.tight.append((max(now_ms, self._tight_until_ms), until_ms))
            self._tight_until_ms = until_ms
