"""What priorities gain and cost: the same scarce fleet, with them and without."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from attrs import evolve as replace

from ccswitch_core.policy import Policy
from ccswitch_core.units import FULL
from simulations import scenarios
from simulations.policies import OURS, play
from simulations.world.script import Script
from simulations.world.timeline import MINUTE

MOST_STOPPED, MOST_COST = 1 / 5, 0.05
REFUSE = Policy().refuse_at_bp / FULL


class Outcome(NamedTuple):
    # The interactive session's.
    minutes_stopped: float
    # The fleet's.
    work_points: float
    restarts: int
    # Under the 5-hour refuse lines, when the run ends.
    room_points: float


def outcome(script: Script) -> Outcome:
    world = play(script, OURS)
    books, accounts = world.books, world.accounts.values()
    room = sum(REFUSE - (each.figures(world.time.now).five_hour or 0) for each in accounts)
    own = (stop for stop in books.stops if stop.session == scenarios.INTERACTIVE)
    stopped_ms = sum(stop.until_ms - stop.from_ms for stop in own)
    return Outcome(stopped_ms / MINUTE, books.work_points, len(books.kills), 100 * room)


def both(seed: int, batch: int = scenarios.BATCH) -> tuple[Outcome, Outcome]:
    """Without priorities, and with them."""
    script = scenarios.shared(f"shared/{seed}", batch)
    alike = tuple(replace(each, priority="normal") for each in script.sessions)
    return outcome(replace(script, sessions=alike)), outcome(script)


def report(seeds: Sequence[int]) -> str:
    rows = [
        "| Batch sessions | Interactive minutes stopped | Work | Room left | Restarts | Target |",
        "|---|---|---|---|---|---|",
    ]
    with ProcessPoolExecutor() as pool:
        for batch in (scenarios.BATCH // 2, scenarios.BATCH, 2 * scenarios.BATCH):
            runs = zip(*pool.map(both, seeds, [batch] * len(seeds)), strict=True)
            rows.append(
                _row(batch, *(Outcome(*map(sum, zip(*each, strict=True))) for each in runs))
            )
    return "\n".join(rows)


def _row(batch: int, without: Outcome, given: Outcome) -> str:
    stopped = given.minutes_stopped / max(without.minutes_stopped, 1)
    cost = 1 - given.work_points / without.work_points
    verdict = "met" if stopped <= MOST_STOPPED and cost <= MOST_COST else "missed"
    cells = (
        str(batch),
        f"{without.minutes_stopped:.0f} → {given.minutes_stopped:.0f}",
        f"{without.work_points:.0f} → {given.work_points:.0f} ({-cost:+.2%})",
        f"{without.room_points:.0f} → {given.room_points:.0f}",
        f"{without.restarts} → {given.restarts}",
        verdict if without.minutes_stopped >= 1 else "room is not scarce",
    )
    return f"| {' | '.join(cells)} |"
