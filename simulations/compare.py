"""Plays scenarios under policies, on every core."""

import gc
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import partial
from pathlib import Path

from simulations import scenarios
from simulations.metrics import Result, measure
from simulations.policies import SWAP, UNPARKED, play

# Tuning looks only at seeds below this one, so that those from it on stay a fair test.
FIRST_HELD_OUT = 2_000_000
SWAP_SEEDS_AT_ONCE = 5

Job = Callable[[], list[Result]]


def seeds(count: int, *, held_out: bool) -> range:
    first = FIRST_HELD_OUT if held_out else 0
    return range(first, first + min(count, FIRST_HELD_OUT))


def swap_python() -> str | None:
    return os.environ.get("SIMULATIONS_SWAP")


def run(names: Sequence[str], policies: Sequence[str], chosen: Sequence[int]) -> list[Result]:
    results: list[Result] = []
    # A run makes many small objects and few cycles, so it is collected once, at its end.
    with ProcessPoolExecutor(initializer=gc.disable) as pool:
        futures = [pool.submit(job) for job in _jobs(names, policies, chosen)]
        for done, future in enumerate(as_completed(futures), 1):
            results += future.result()
            if sys.stderr.isatty():
                print(f"{done}/{len(futures)}", end="\r", file=sys.stderr)
    _check_same_demand(results)
    return sorted(
        results, key=lambda r: (names.index(r.scenario), policies.index(r.policy), r.seed)
    )


def _jobs(names: Sequence[str], policies: Sequence[str], chosen: Sequence[int]) -> Iterator[Job]:
    # The longest come last in the list of scenarios, and should start first.
    for name in reversed(names):
        own = [p for p in policies if p != SWAP and (p != UNPARKED or name == "overload")]
        if SWAP in policies:
            for n in range(0, len(chosen), SWAP_SEEDS_AT_ONCE):
                yield partial(_play_swap, name, chosen[n : n + SWAP_SEEDS_AT_ONCE])
        if own:
            yield from (partial(_play, name, seed, own) for seed in chosen)


def _play(name: str, seed: int, policies: Sequence[str]) -> list[Result]:
    script = scenarios.script(name, seed)
    results = [measure(play(script, policy), name, seed, policy) for policy in policies]
    gc.collect()
    return results


def _play_swap(name: str, chosen: Sequence[int]) -> list[Result]:
    """With an empty home and environment, so that it can find nobody's login."""
    command = [swap_python() or "", "-m", "simulations.baselines.swap", name, *map(str, chosen)]
    with tempfile.TemporaryDirectory() as home:
        output = subprocess.check_output(command, cwd=Path(__file__).parents[1], env={"HOME": home})
    return [Result(**json.loads(line)) for line in output.splitlines()]


def _check_same_demand(results: Sequence[Result]) -> None:
    """claude-swap's runs draw theirs under another Python."""
    first: dict[tuple[str, int], float] = {}
    for result in results:
        offered = first.setdefault((result.scenario, result.seed), result.offered_points)
        if abs(offered - result.offered_points) > 1e-6:
            raise RuntimeError(f"{result.policy} got other demand in {result.scenario}")
