"""What priorities gain and cost: the same scarce fleet, with them and without."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from attrs import evolve as replace

from simulations import scenarios
from simulations.policies import OURS, play
from simulations.world.script import Script
from simulations.world.timeline import MINUTE

MOST_STOPPED, MOST_COST = 1 / 5, 0.05


class Outcome(NamedTuple):
    # The interactive session's.
    minutes_stopped: float
    # The fleet's.
    work_points: float
    restarts: int


def outcome(script: Script) -> Outcome:
    books = play(script, OURS).books
    own = (stop for stop in books.stops if stop.session == scenarios.INTERACTIVE)
    stopped_ms = sum(stop.until_ms - stop.from_ms for stop in own)
    return Outcome(stopped_ms / MINUTE, books.work_points, len(books.kills))


def both(seed: int, batch: int = scenarios.BATCH) -> tuple[Outcome, Outcome]:
    """Without priorities, and with them."""
    script = scenarios.shared(f"shared/{seed}", batch)
    alike = tuple(replace(each, priority="normal") for each in script.sessions)
    return outcome(replace(script, sessions=alike)), outcome(script)


def report(seeds: Sequence[int]) -> str:
    rows = [
        "| Batch sessions | Interactive minutes stopped | Work | Restarts | Target |",
        "|---|---|---|---|---|",
    ]
    with ProcessPoolExecutor() as pool:
        for batch in (scenarios.BATCH // 2, scenarios.BATCH, 2 * scenarios.BATCH):
            runs = zip(*pool.map(both, seeds, [batch] * len(seeds)), strict=True)
            rows.append(
                _row(batch, *(Outcome(*map(sum, zip(*each, strict=True))) for each in runs))
            )
    return "\n".join(rows)


def _row(batch: int, without: Outcome, given: Outcome) -> str:
    stopped = given.minutes_stopped / (without.minutes_stopped or 1)
    cost = 1 - given.work_points / without.work_points
    cells = (
        str(batch),
        f"{without.minutes_stopped:.0f} → {given.minutes_stopped:.0f} ({stopped:.2f})",
        f"{without.work_points:.0f} → {given.work_points:.0f} ({-cost:+.1%})",
        f"{without.restarts} → {given.restarts}",
        "met" if stopped <= MOST_STOPPED and cost <= MOST_COST else "missed",
    )
    return f"| {' | '.join(cells)} |"
