"""Measures a finished run from the world's own books."""

from collections.abc import Iterable
from functools import reduce

from attrs import frozen

from simulations.world.accounts import WEEK
from simulations.world.fleet import World
from simulations.world.script import Script, offered
from simulations.world.timeline import MINUTE, START_MS

Spans = list[tuple[int, int]]


@frozen(kw_only=True)
class Result:
    """Names that end in `with_room` count only while another account had room."""

    scenario: str
    seed: int
    policy: str
    walls: int
    walls_with_room: int
    minutes_stopped: float
    minutes_stopped_with_room: float
    peak: float
    room_throughout: bool
    turns_cut: int
    moves: int
    restarts: int
    probes: int
    work_points: float
    lost_points: float
    recache_points: float
    offered_points: float
    weekly_bound_points: float


def measure(world: World, scenario: str, seed: int, policy: str) -> Result:
    books, end_ms = world.books, START_MS + world.script.length_ms
    no_room = {name: none_had_room(world, but=name) for name in (None, *world.accounts)}
    stopped_ms = sum(stop.until_ms - stop.from_ms for stop in books.stops)
    excused_ms = sum(
        _overlap_ms(no_room[stop.account], stop.from_ms, stop.until_ms) for stop in books.stops
    )
    return Result(
        scenario=scenario,
        seed=seed,
        policy=policy,
        walls=len(books.walls),
        walls_with_room=sum(
            not _overlap_ms(no_room[wall.account], wall.at_ms, wall.at_ms + 1)
            for wall in books.walls
        ),
        minutes_stopped=stopped_ms / MINUTE,
        minutes_stopped_with_room=(stopped_ms - excused_ms) / MINUTE,
        peak=books.peak,
        room_throughout=not _overlap_ms(no_room[None], START_MS, end_ms),
        turns_cut=sum(kill.cut for kill in books.kills),
        moves=books.moves,
        restarts=len(books.kills),
        probes=books.probes,
        work_points=books.work_points,
        lost_points=books.lost_points,
        recache_points=books.recache_points,
        offered_points=sum(map(offered, world.script.sessions)),
        weekly_bound_points=weekly_bound(world.script),
    )


def none_had_room(world: World, but: str | None) -> Spans:
    others = (account.tight for name, account in world.accounts.items() if name != but)
    return reduce(_both, others, [(START_MS, world.time.now + 1)])


def _both(these: Spans, those: Spans) -> Spans:
    pairs = ((max(a, c), min(b, d)) for a, b in these for c, d in those)
    return [(from_ms, until_ms) for from_ms, until_ms in pairs if from_ms < until_ms]


def _overlap_ms(spans: Iterable[tuple[int, int]], from_ms: int, until_ms: int) -> int:
    return sum(max(min(b, until_ms) - max(a, from_ms), 0) for a, b in spans)


def weekly_bound(script: Script) -> float:
    """The most work that the weeks allow, with no 5-hour limit and nothing wasted.

    Each session may draw on any week that its life overlaps, and takes the first to expire.
    """
    left = dict(sorted(_weeks(script)))
    total = 0.0
    for session in sorted(script.sessions, key=lambda each: each.closes_ms):
        wanted = offered(session)
        for (resets_ms, name), points in left.items():
            if session.opens_ms < resets_ms < session.closes_ms + WEEK:
                taken = min(points, wanted)
                left[resets_ms, name] = points - taken
                wanted, total = wanted - taken, total + taken
    return total


def _weeks(script: Script) -> Iterable[tuple[tuple[int, str], float]]:
    for account in script.accounts:
        points = 100 * account.size * account.windows_in_a_week
        for resets_ms in range(account.week_resets_ms, script.length_ms + WEEK, WEEK):
            spent = account.week if resets_ms == account.week_resets_ms else 0
            yield (resets_ms, account.name), points * max(1 - spent, 0)
