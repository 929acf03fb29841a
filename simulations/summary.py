"""Results, picked out and added up."""

from collections.abc import Iterable

from simulations.metrics import Result
from simulations.policies import BASELINES, OURS, UNPARKED


class Results:
    def __init__(self, runs: Iterable[Result]) -> None:
        self.runs = list(runs)

    @property
    def scenarios(self) -> list[str]:
        return list(dict.fromkeys(run.scenario for run in self.runs))

    @property
    def policies(self) -> list[str]:
        return list(dict.fromkeys(run.policy for run in self.runs))

    @property
    def baselines(self) -> list[str]:
        return [name for name in self.policies if name in BASELINES]

    @property
    def ours_for_work(self) -> str:
        """Parking gives up a window's last points on purpose, so overload is judged without it."""
        return UNPARKED if UNPARKED in self.policies else OURS

    def of(self, policy: str) -> "Results":
        return Results(run for run in self.runs if run.policy == policy)

    def within(self, *scenarios: str) -> "Results":
        return Results(run for run in self.runs if run.scenario in scenarios)

    def total(self, metric: str) -> float:
        return float(sum(getattr(run, metric) for run in self.runs))

    def peaks_with_room(self) -> list[float]:
        return [run.peak for run in self.runs if run.room_throughout]
