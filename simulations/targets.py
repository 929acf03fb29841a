"""What ccswitch sets out to reach in each world, and whether it does."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from simulations.policies import BASELINES, OURS, REACTIVE, REFERENCE
from simulations.scenarios import SHORT, WEEKS
from simulations.summary import Estimate, Results, mean, ratio
from simulations.worlds import BASE, WORLDS

PEAK = 0.92
MOST_STOPPED = {"ultra": 0.5, "office": 0.75, "plans": 0.5}


class Verdict(NamedTuple):
    target: str
    found: Estimate
    met: bool


def best_baseline(results: Results, metric: str = "work_points") -> str:
    """The one that does the most work, or has the least of another measure."""
    names = (name for name in results.names("policy") if name in BASELINES)
    best = max if metric == "work_points" else min
    return best(names, key=lambda name: mean(results.where(policy=name).sample(metric)))


def verdicts(results: Results, world: str) -> Iterator[Verdict]:
    """Each finding is a share. There are none without ccswitch and reactive."""
    results = results.where(world=world)
    if not {OURS, REACTIVE} <= set(results.names("policy")):
        return
    if (short := results.among(SHORT)).runs:
        yield from _of_short(short, world)
    if not (weeks := results.among(WEEKS)).runs:
        return
    for name in weeks.names("scenario"):
        yield from _of_weeks(weeks.where(scenario=name), name)
    restarts = _against(results, REACTIVE, "restarts_mid_turn")
    yield _at_most("Restarts in mid-turn over all scenarios, of reactive's", 0.5, restarts)
    ours = weeks.where(policy=OURS)
    warned = ratio(ours.counts("long_stops_warned_of"), ours.counts("long_stops"))
    yield _at_least("Long stops that were warned of in time", 0.8, warned)
    false = ratio(ours.counts("false_warnings"), ours.counts("warnings"))
    yield _at_most("Warnings that were false", 0.25, false)


def _against(results: Results, policy: str, metric: str) -> Estimate:
    return ratio(*(results.where(policy=each).sample(metric) for each in (OURS, policy)))


def _of_weeks(results: Results, name: str) -> Iterator[Verdict]:
    work = _against(results, best_baseline(results), "work_points")
    yield _at_least(f"Work in {name}, of the best baseline's", 1, work)
    stopped = _against(results, REACTIVE, "minutes_stopped")
    yield _at_most(f"Minutes stopped in {name}, of reactive's", MOST_STOPPED[name], stopped)
    stopped = _against(results, best_baseline(results, "minutes_stopped"), "minutes_stopped")
    yield _at_most(f"Minutes stopped in {name}, of the best baseline's", 1, stopped)


def _of_short(results: Results, world: str) -> Iterator[Verdict]:
    ours, played = results.where(policy=OURS), results.names("policy")
    against = partial(_against, results)
    work = against(best_baseline(results), "work_points")
    yield _at_least("Work, of the best baseline's", 0.995, work)
    if world == BASE and REFERENCE in played:
        yield _at_least("Work, of the reference's", 0.965, against(REFERENCE, "work_points"))
    lost = ratio(ours.sample("lost_points"), ours.sample("work_points"))
    yield _at_most("Lost work, of work", 0.003, lost)
    yield _at_most("Turns cut, of reactive's", 0.25, against(REACTIVE, "turns_cut"))
    walls = against(REACTIVE, "walls_with_room")
    yield _at_most("Walls with room, of reactive's", 0 if world == BASE else 0.01, walls)
    yield _at_most("Minutes stopped, of reactive's", 1.02, against(REACTIVE, "minutes_stopped"))
    if not (burst := ours.where(scenario="burst")).runs:
        return
    if WORLDS[world].meter_lag_ms[1]:
        yield _at_least("Runs of burst with no wall", 0.95, burst.share(lambda r: not r.walls))
    else:
        under = burst.share(lambda run: run.peak <= PEAK)
        yield _at_least(f"Runs of burst that peak at {PEAK} or less", 0.99, under)


def _at_least(title: str, least: float, found: Estimate) -> Verdict:
    return Verdict(f"{title}: at least {100 * least:g}%", found, found.value >= least)


def _at_most(title: str, most: float, found: Estimate) -> Verdict:
    bound = f"at most {100 * most:g}%" if most else "none"
    return Verdict(f"{title}: {bound}", found, found.value <= most)
