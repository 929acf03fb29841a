"""Adds up a span of the log in one pass. Its memory grows only with the sessions and the moves."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import evolve as replace

from ccswitch_core.assess.pools import accounts_of, every_pool
from ccswitch_core.facts import Reading
from ccswitch_core.policy import Policy
from ccswitch_core.present.status import TICK_STOPPED_MS
from ccswitch_core.state import State
from ccswitch_io.base.clock import now_ms
from ccswitch_io.history import readers, report_moves, report_stops, report_usage, report_weeks
from ccswitch_io.history.readers import Step
from ccswitch_io.history.report_moves import Moves
from ccswitch_io.history.report_stops import Misses, Stops, Wall
from ccswitch_io.history.report_usage import WALL, Shares, Usage
from ccswitch_io.history.report_weeks import Sizing

GOAL_BP = 9200
GAPS_KEPT = 50


class Report:
    def __init__(self, since_ms: int) -> None:
        self.since_ms = self.until_ms = since_ms
        # Later than `since_ms` if the log does not reach so far back. None if the span is empty.
        self.from_ms: int | None = None
        self.accounts: dict[str, Usage] = {}
        self.stops, self.moves, self.shares = Stops(), Moves(), Shares()
        self.misses = Misses()
        self.fates: Counter[str] = Counter()
        # Every account that each pool had in the span. None stands for the sessions in no pool.
        self.pool_accounts: dict[str | None, set[str]] = defaultdict(set)
        self.pool_stops: dict[str | None, Stops] = defaultdict(Stops)
        # The times in which nothing was logged: their sum, and the longest.
        self.silent_ms = 0
        self.gaps: list[tuple[int, int]] = []
        # The state at the end of the span.
        self.closing = State()
        self.sizings: list[Sizing] = []
        self._policy = Policy()

    @classmethod
    def of(cls, path: Path, since_ms: int, until_ms: int | None) -> "Report":
        report = cls(since_ms)
        parts = readers.parts_since(path, since_ms)
        for step in readers.forward(parts, readers.evolve_quickly):
            if until_ms is not None and step.at_ms > until_ms:
                break
            if step.at_ms >= since_ms and not step.is_checkpoint:
                report._take(step)
            report.closing = step.after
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

    @property
    def pools(self) -> list[str | None]:
        """The span's pools, with None for the sessions in no pool. Empty if it had no pools."""
        found = {*self.pool_accounts, *self.pool_stops, *self.shares.by_pool}
        named = sorted(filter(None, found))
        return [*named, *([None] if None in found else [])] if named else []

    def _take(self, step: Step) -> None:
        before, seen = step.before, step.seen
        if self.from_ms is None:
            reaches_back = 0 < before.now_ms <= self.since_ms
            self.from_ms = self.until_ms = self.since_ms if reaches_back else step.at_ms
            self._read(before, _new_readings(State(), before))
        self._pass(before, seen, step.at_ms)
        for done in report_usage.work(step):
            self.shares.worked(done, step.at_ms)
        self._read(seen, _new_readings(before, seen))
        for wall in report_stops.new_walls(before, seen):
            self._count_wall(wall)
        for made in self.moves.take(step):
            if usage := self.accounts.get(made.account):
                usage.mark(made.kind, step.at_ms)
        for fate in report_moves.fates(step):
            self.fates[fate] += 1

    def _finish(self, until_ms: int) -> None:
        if self.from_ms is None:
            self.until_ms = until_ms
            return
        # What is still to come is no gap in the log.
        end_ms = max(self.until_ms, min(until_ms, now_ms()))
        self._pass(self.closing, None, end_ms)
        for usage in self.accounts.values():
            usage.close()
        self.sizings = report_weeks.sizings(self.closing, self.since_ms)

    def _pass(self, before: State, after: State | None, to_ms: int) -> None:
        """Count the time up to `to_ms`, which passed between these two states."""
        from_ms, self.until_ms = self.until_ms, to_ms
        for stop in report_stops.stops(before, after, from_ms, to_ms):
            self.stops.add(stop)
            self.misses.add(stop, to_ms)
            self.pool_stops[stop.pool].add(stop)
        if to_ms - from_ms > TICK_STOPPED_MS:
            self.silent_ms += to_ms - from_ms
            gaps = [*self.gaps, (from_ms, to_ms)]
            self.gaps = sorted(gaps, key=lambda gap: gap[0] - gap[1])[:GAPS_KEPT]
        for name in self._policy.accounts:
            self.accounts[name].listed_until_ms = to_ms

    def _read(self, state: State, readings: Iterable[tuple[str, Reading]]) -> None:
        if (policy := state.policy) is not self._policy:
            self._policy = policy
            for name in policy.accounts:
                self.accounts.setdefault(name, Usage(self.until_ms))
            for pool in every_pool(policy) if policy.accounts else ():
                self.pool_accounts[pool].update(accounts_of(policy, pool))
        for name, reading in readings:
            self.accounts[name].read(reading, policy.tuning)
            self.shares.read(state, name, reading)

    def _count_wall(self, wall: Wall) -> None:
        self.stops.add_wall(wall)
        self.misses.add_wall(wall, self.until_ms)
        self.pool_stops[wall.pool].add_wall(wall)
        if usage := self.accounts.get(wall.session.account):
            if wall.reading.five_hour or wall.reading.week:
                at_ms = min(wall.reading.at_ms, self.until_ms)
                usage.read(replace(wall.reading, at_ms=at_ms), self._policy.tuning)
            usage.walls += 1
            usage.mark(WALL, self.until_ms)


def _new_readings(before: State, after: State) -> Iterator[tuple[str, Reading]]:
    for name in after.policy.accounts:
        reading = after.account(name).reading
        if reading and reading is not before.account(name).reading:
            yield name, reading
