"""Measures a finished run from the world's own books."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from attrs import frozen

from simulations import scenarios, worlds
from simulations.world.fleet import World
from simulations.world.script import Script, offered
from simulations.world.timeline import MINUTE, START_MS

Spans = list[tuple[int, int]]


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
    probes: int
    work_points: float
    lost_points: float
    recache_points: float
    offered_points: float


def measure(world: World, run: Run, policy: str) -> Result:
    books = world.books
    no_room = {name: none_had_room(world, but=name) for name in (None, *world.accounts)}
    stopped_ms = sum(stop.until_ms - stop.from_ms for stop in books.stops)
    excused_ms = sum(
        _overlap_ms(no_room[stop.account], stop.from_ms, stop.until_ms) for stop in books.stops
    )
    return Result(
        **run._asdict(),
        policy=policy,
        walls=len(books.walls),
        walls_with_room=sum(
            not _overlap_ms(no_room[wall.account], wall.at_ms, wall.at_ms + 1)
            for wall in books.walls
        ),
        minutes_stopped=stopped_ms / MINUTE,
        minutes_stopped_with_room=(stopped_ms - excused_ms) / MINUTE,
        peak=books.peak,
        turns_cut=books.cuts,
        moves=books.moves,
        restarts=len(books.kills),
        probes=books.probes,
        work_points=books.work_points,
        lost_points=books.lost_points,
        recache_points=books.recache_points,
        offered_points=sum(map(offered, world.script.sessions)),
    )


def none_had_room(world: World, but: str | None) -> Spans:
    others = (account.tight for name, account in world.accounts.items() if name != but)
    return reduce(_both, others, [(START_MS, world.time.now + 1)])


def _both(these: Spans, those: Spans) -> Spans:
    pairs = ((max(a, c), min(b, d)) for a, b in these for c, d in those)
    return [(from_ms, until_ms) for from_ms, until_ms in pairs if from_ms < until_ms]


def _overlap_ms(spans: Iterable[tuple[int, int]], from_ms: int, until_ms: int) -> int:
    return sum(max(min(b, until_ms) - max(a, from_ms), 0) for a, b in spans)
