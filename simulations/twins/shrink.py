"""Finds a shorter run in which the twins differ in the same way."""

from collections.abc import Callable
from concurrent.futures import Executor

from simulations.twins.runs import Run


def shortest(run: Run, still_differs: Callable[[Run], bool], pool: Executor) -> Run:
    """Tries the run without each step, side by side, until no step can go."""
    while True:
        shorter = [(*run[:n], *run[n + 1 :]) for n in range(len(run))]
        spare = [n for n, differs in enumerate(pool.map(still_differs, shorter)) if differs]
        if not spare:
            return run
        # As a rule they can all go at once. Not if either of two steps would have done.
        without_all = tuple(step for n, step in enumerate(run) if n not in spare)
        run = without_all if len(spare) > 1 and still_differs(without_all) else shorter[spare[-1]]
