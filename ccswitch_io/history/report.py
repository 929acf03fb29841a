"""Adds up a span of the log in one pass, in memory that does not grow with the log."""

from pathlib import Path

from attrs import evolve as replace

from ccswitch_core.fold.meter import as_reading
from ccswitch_core.present.outlook import TICK_STOPPED_MS
from ccswitch_core.state import State
from ccswitch_io.base.clock import now_ms
from ccswitch_io.history import report_stops
from ccswitch_io.history.report_moves import Moves
from ccswitch_io.history.report_stops import Stops
from ccswitch_io.history.report_usage import WALL, Usage
from ccswitch_io.history.steps import Step, steps

GOAL_BP = 9200
GAPS_KEPT = 50


class Report:
    def __init__(self, since_ms: int) -> None:
        self.since_ms = self.until_ms = since_ms
        # Later than `since_ms` if the log does not reach so far back. None if the span is empty.
        self.from_ms: int | None = None
        self.accounts: dict[str, Usage] = {}
        self.stops, self.moves = Stops(), Moves()
        self.walls = self.walls_with_room = 0
        # The times in which nothing was logged: their sum, and the longest.
        self.silent_ms = 0
        self.gaps: list[tuple[int, int]] = []
        self._state = State()

    @classmethod
    def of(cls, path: Path, since_ms: int, until_ms: int | None) -> "Report":
        report = cls(since_ms)
        for step in steps(path, since_ms, until_ms):
            report._take(step)
        report._finish(now_ms() if until_ms is None else until_ms)
        return report

    @property
    def peak(self) -> tuple[int, int, str] | None:
        """The highest 5-hour use, with its time and account."""
        peaks = ((usage.five_hour.peak, name) for name, usage in self.accounts.items())
        return max(((peak[1], peak[0], name) for peak, name in peaks if peak), default=None)

    @property
    def stayed_under(self) -> bool | None:
        return None if self.peak is None else self.peak[0] < GOAL_BP

    def _take(self, step: Step) -> None:
        if self.from_ms is None:
            self.from_ms = self.until_ms = self.since_ms if step.before.now_ms else step.at_ms
            self._read(State(), step.before, self.from_ms)
        self._pass(step.before, step.seen, step.at_ms)
        self._read(step.before, step.seen, step.at_ms)
        self._count_walls(step)
        for intent in self.moves.take(step):
            if usage := self.accounts.get(intent.account):
                usage.mark(intent.kind, step.at_ms)
        self._state = step.after

    def _pass(self, before: State, after: State | None, to_ms: int) -> None:
        from_ms, self.until_ms = self.until_ms, to_ms
        self.stops.between(before, after, from_ms, to_ms)
        if to_ms - from_ms > TICK_STOPPED_MS:
            self.silent_ms += to_ms - from_ms
            gaps = [*self.gaps, (from_ms, to_ms)]
            self.gaps = sorted(gaps, key=lambda gap: gap[0] - gap[1])[:GAPS_KEPT]
        for name in before.policy.accounts.keys() & self.accounts.keys():
            self.accounts[name].listed_until_ms = to_ms

    def _read(self, before: State, after: State, at_ms: int) -> None:
        for name in after.policy.accounts:
            if name not in self.accounts:
                self.accounts[name] = Usage(at_ms)
            reading = after.account(name).reading
            if reading and reading is not before.account(name).reading:
                self.accounts[name].read(reading)

    def _count_walls(self, step: Step) -> None:
        for session, wall in report_stops.new_walls(step.before, step.seen):
            self.walls += 1
            self.walls_with_room += report_stops.room_elsewhere(step.seen, session)
            if usage := self.accounts.get(session.account):
                # A wall shows that the window was full, even if no reading did.
                reading = as_reading(wall)
                if reading.five_hour or reading.week:
                    usage.read(replace(reading, at_ms=min(reading.at_ms, step.at_ms)))
                usage.walls += 1
                usage.mark(WALL, step.at_ms)

    def _finish(self, until_ms: int) -> None:
        if self.from_ms is None:
            self.until_ms = until_ms
            return
        # What is still to come is no gap in the log.
        self._pass(self._state, None, max(self.until_ms, min(until_ms, now_ms())))
        for usage in self.accounts.values():
            usage.close(usage.listed_until_ms)
