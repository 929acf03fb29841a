"""What ccswitch sets out to reach in each world, and whether it does."""

from collections.abc import Iterator
from typing import NamedTuple

from simulations.policies import BASELINES, REFERENCE, OURS, REACTIVE
from simulations.summary import Estimate, Results, mean, ratio
from simulations.worlds import BASE, WORLDS

PEAK = 0.92


class Verdict(NamedTuple):
    target: str
    found: Estimate
    met: bool


def best_baseline(results: Results) -> str:
    """The one that does the most work."""
    names = (name for name in results.names("policy") if name in BASELINES)
    return max(names, key=lambda name: mean(results.where(policy=name).sample("work_points")))


def verdicts(results: Results, world: str) -> Iterator[Verdict]:
    """Each finding is a share. There are none without ccswitch and reactive."""
    results = results.where(world=world)
    ours, played = results.where(policy=OURS), results.names("policy")
    if not {OURS, REACTIVE} <= set(played):
        return

    def against(policy: str, metric: str) -> Estimate:
        return ratio(ours.sample(metric), results.where(policy=policy).sample(metric))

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
