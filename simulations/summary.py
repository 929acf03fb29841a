"""Results, picked out and averaged so that each scenario weighs the same."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from statistics import fmean, variance
from typing import NamedTuple

from simulations.metrics import Result

# Every figure is for this many points of demand, so that a long scenario counts as a short one.
PER_POINTS = 1000

# For each scenario, a figure for each seed.
Sample = list[list[float]]


class Estimate(NamedTuple):
    value: float
    # The standard error, over seeds.
    error: float


class Results:
    def __init__(self, runs: Iterable[Result]) -> None:
        self.runs = list(runs)

    def names(self, of: str) -> list[str]:
        """Each `world`, `scenario` or `policy`, in order."""
        return list(dict.fromkeys(getattr(run, of) for run in self.runs))

    def where(self, **wanted: str) -> "Results":
        pairs = wanted.items()
        return Results(run for run in self.runs if all(getattr(run, k) == v for k, v in pairs))

    def among(self, scenarios: Collection[str]) -> "Results":
        return Results(run for run in self.runs if run.scenario in scenarios)

    def counts(self, metric: str) -> Sample:
        """Of one policy, with every run weighing the same."""
        return [[getattr(run, metric) for run in self.runs]]

    def sample(self, metric: str) -> Sample:
        """Of one policy. Worlds share their seeds, so a seed's figure is its mean over them."""
        sample = []
        for name in self.names("scenario"):
            runs = self.where(scenario=name).runs
            scale = PER_POINTS / fmean(run.offered_points for run in runs)
            seeds: dict[int, list[float]] = {}
            for run in runs:
                seeds.setdefault(run.seed, []).append(scale * getattr(run, metric))
            sample.append([fmean(figures) for _, figures in sorted(seeds.items())])
        return sample

    def share(self, holds: Callable[[Result], bool]) -> Estimate:
        return mean([[float(holds(run)) for run in self.runs]])


def mean(sample: Sample) -> Estimate:
    spread = sum(variance(each) / len(each) for each in sample if len(each) > 1)
    return Estimate(fmean(map(fmean, sample)), math.sqrt(spread) / len(sample))


def difference(ours: Sample, theirs: Sample, times: float = 1) -> Estimate:
    """Seed by seed, which takes out what the two have in common."""
    return mean([_less(a, b, times) for a, b in zip(ours, theirs, strict=True)])


def ratio(ours: Sample, theirs: Sample) -> Estimate:
    above, below = mean(ours).value, mean(theirs).value
    if not below:
        return Estimate(math.inf if above else 0, 0)
    return Estimate(above / below, difference(ours, theirs, above / below).error / below)


def _less(ours: Sequence[float], theirs: Sequence[float], times: float) -> list[float]:
    return [a - times * b for a, b in zip(ours, theirs, strict=True)]
