"""Measures a finished run from the world's own books."""

from collections.abc import Iterable
from functools import cache, partial, reduce
from typing import NamedTuple

from attrs import frozen

from simulations import scenarios, worlds
from simulations.world.fleet import World
from simulations.world.script import OPUS, Script, Span, offered
from simulations.world.timeline import DAY, HOUR, MINUTE, START_MS

Spans = list[Span]

# A stop is long if it costs a session this much of its working hours. A warning of it is in time if
# it comes within these bounds before the stop begins, and false if no such stop follows so soon.
LONG_STOP_MS = HOUR
LEAST_NOTICE_MS, MOST_NOTICE_MS = 3 * HOUR, 2 * DAY


class Run(NamedTuple):
    """What every policy is given alike."""

    world: str
    scenario: str
    seed: int

    def script(self) -> Script:
        return worlds.under(scenarios.script(self.scenario, self.seed), worlds.WORLDS[self.world])


@frozen(kw_only=True)
class Result:
    """Names that end in `with_room` count only while another account had room."""

    world: str
    scenario: str
    seed: int
    policy: str
    walls: int
    walls_with_room: int
    minutes_stopped: float
    minutes_stopped_with_room: float
    peak: float
    turns_cut: int
    moves: int
    restarts: int
    restarts_mid_turn: int
    probes: int
    work_points: float
    lost_points: float
    recache_points: float
    offered_points: float
    # Weekly quota that was left at a reset.
    expired_points: float
    long_stops: int
    long_stops_warned_of: int
    warnings: int
    false_warnings: int


def measure(world: World, run: Run, policy: str) -> Result:
    books, scripts = world.books, {each.name: each for each in world.script.sessions}
    days = {
        name: [(START_MS + from_ms, START_MS + until_ms) for from_ms, until_ms in script.days]
        for name, script in scripts.items()
    }
    no_room = cache(partial(none_had_room, world))
    stopped_ms = excused_ms = 0
    long_stops: Spans = []
    for name, account, *stop in books.stops:
        felt = _both(days[name], [(stop[0], stop[1])])
        stopped_ms += _length_ms(felt)
        excused_ms += _length_ms(_both(felt, no_room(account, scripts[name].model)))
        long_stops += [(stop[0], stop[1])] * (_length_ms(felt) > LONG_STOP_MS)
    # Sessions that stand still together make one stop.
    began_ms = [from_ms for from_ms, _ in _either(long_stops)]
    # A warning near the end of the run can be neither true nor false.
    warnings_ms = [at_ms for at_ms in books.warnings_ms if at_ms + MOST_NOTICE_MS <= world.time.now]
    for each in world.accounts.values():
        each.figures(world.time.now)
    return Result(
        **run._asdict(),
        policy=policy,
        walls=len(books.walls),
        walls_with_room=sum(
            not _both(no_room(wall.account, wall.model), [(wall.at_ms, wall.at_ms + 1)])
            for wall in books.walls
        ),
        minutes_stopped=stopped_ms / MINUTE,
        minutes_stopped_with_room=(stopped_ms - excused_ms) / MINUTE,
        peak=books.peak,
        turns_cut=books.cuts,
        moves=books.moves,
        restarts=len(books.kills),
        restarts_mid_turn=sum(kill.mid_turn for kill in books.kills),
        probes=books.probes,
        work_points=books.work_points,
        lost_points=books.lost_points,
        recache_points=books.recache_points,
        offered_points=sum(map(offered, world.script.sessions)),
        expired_points=sum(sum(a.expired) * a.week_points for a in world.accounts.values()),
        long_stops=len(began_ms),
        long_stops_warned_of=sum(
            any(
                LEAST_NOTICE_MS <= at_ms - told_ms <= MOST_NOTICE_MS
                for told_ms in books.warnings_ms
            )
            for at_ms in began_ms
        ),
        warnings=len(warnings_ms),
        false_warnings=sum(
            not any(0 <= at_ms - told_ms <= MOST_NOTICE_MS for at_ms in began_ms)
            for told_ms in warnings_ms
        ),
    )


def none_had_room(world: World, but: str | None, model: str) -> Spans:
    others = (
        _either([*account.tight, *account.without_opus * (model == OPUS)])
        for name, account in world.accounts.items()
        if name != but
    )
    return reduce(_both, others, [(START_MS, world.time.now + 1)])


def _either(spans: Iterable[Span]) -> Spans:
    """The same times, with spans that overlap made one."""
    joined: Spans = []
    for from_ms, until_ms in sorted(spans):
        if joined and from_ms <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], until_ms)
        else:
            joined.append((from_ms, until_ms))
    return joined


def _both(these: Spans, those: Spans) -> Spans:
    pairs = ((max(a, c), min(b, d)) for a, b in these for c, d in those)
    return [(from_ms, until_ms) for from_ms, until_ms in pairs if from_ms < until_ms]


def _length_ms(spans: Iterable[Span]) -> int:
    return sum(until_ms - from_ms for from_ms, until_ms in spans)
