"""Plays scenarios under policies, on every core."""

import gc
import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import partial
from itertools import groupby
from pathlib import Path

from simulations.metrics import Result, Run, measure
from simulations.policies import SWAP, play
from simulations.scenarios import WEEKS

# Tuning looks only at seeds below this one, so that those from it on stay a fair test.
FIRST_HELD_OUT = 4_000_000
# Burst's target is a share of its runs, and a fortnight is 28 spells of work by itself.
SEED_FACTORS = {"burst": 10, "fortnight": 0.4}
# The scenarios of several weeks take long, and so are played only in the mildest and worst worlds.
WEEK_WORLDS = "base", "harsh"

Job = Callable[[], list[Result]]


def seeds(count: int, *, held_out: bool) -> range:
    first = FIRST_HELD_OUT if held_out else 0
    return range(first, first + min(count, FIRST_HELD_OUT))


def runs(worlds: Sequence[str], names: Sequence[str], count: int, *, held_out: bool) -> list[Run]:
    return [
        Run(world, name, seed)
        for world in worlds
        for name in names
        if name not in WEEKS or world in WEEK_WORLDS
        for seed in seeds(math.ceil(count * SEED_FACTORS.get(name, 1)), held_out=held_out)
    ]


def swap_python() -> str | None:
    return os.environ.get("SIMULATIONS_SWAP")


def results(chosen: Sequence[Run], policies: Sequence[str]) -> list[Result]:
    found: dict[tuple[Run, str], Result] = {}
    # A run makes many small objects and few cycles, so it is collected once, at its end.
    with ProcessPoolExecutor(initializer=gc.disable) as pool:
        futures = [pool.submit(job) for job in _jobs(chosen, policies)]
        for done, future in enumerate(as_completed(futures), 1):
            found |= {(Run(r.world, r.scenario, r.seed), r.policy): r for r in future.result()}
            if sys.stderr.isatty():
                print(f"{done}/{len(futures)}", end="\r", file=sys.stderr)
    for run in chosen:
        _check_same_demand([found[run, policy] for policy in policies])
    return [found[run, policy] for run in chosen for policy in policies]


def _jobs(chosen: Sequence[Run], policies: Sequence[str]) -> Iterator[Job]:
    if SWAP in policies:
        for (world, name), alike in groupby(chosen, key=lambda run: run[:2]):
            yield partial(_play_swap, world, name, [run.seed for run in alike])
    if own := [policy for policy in policies if policy != SWAP]:
        # The longest come last in the list of scenarios, and should start first.
        yield from (partial(_play, run, own) for run in reversed(chosen))


def _play(run: Run, policies: Sequence[str]) -> list[Result]:
    script = run.script()
    found = [measure(play(script, policy), run, policy) for policy in policies]
    gc.collect()
    return found


def _play_swap(world: str, name: str, chosen: Sequence[int]) -> list[Result]:
    """With an empty home and environment, so that it can find nobody's login."""
    module = "simulations.baselines.swap"
    command = [swap_python() or "", "-m", module, world, name, *map(str, chosen)]
    with tempfile.TemporaryDirectory() as home:
        output = subprocess.check_output(command, cwd=Path(__file__).parents[1], env={"HOME": home})
    return [Result(**json.loads(line)) for line in output.splitlines()]


def _check_same_demand(of_one_run: Sequence[Result]) -> None:
    """claude-swap's runs draw theirs under another Python."""
    for result in of_one_run:
        if abs(of_one_run[0].offered_points - result.offered_points) > 1e-6:
            raise RuntimeError(f"{result.policy} got other demand in {result.scenario}")
