"""Whole processes, measured in turn, so that a busy machine slows both sides of a ratio."""

import os
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ccswitch_io.drill.rig import Rig


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


# A child's peak memory starts at its parent's, so a small interpreter does the measuring.
_MEASURE = """
import os, sys, time
started = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss, status)
"""


def once(rig: Rig, argv: Sequence[str], stdin: str = "", exits: int = 0) -> Cost:
    done = rig.run(sys.executable, "-I", "-S", "-c", _MEASURE, *argv, stdin=stdin, timeout=600)
    wall_s, cpu_s, peak, status = map(float, done.stdout.split()[-4:])
    if os.waitstatus_to_exitcode(int(status)) != exits:
        raise RuntimeError(f"{argv} failed: {done.stdout}{done.stderr}")
    return Cost(wall_s, cpu_s, peak / (1024**2 if sys.platform == "darwin" else 1024))


def medians(runs: int, subjects: Mapping[str, Callable[[], Cost]]) -> dict[str, Cost]:
    """After one round to warm the caches."""
    rounds = [{name: run() for name, run in subjects.items()} for _ in range(runs + 1)][1:]
    return {
        name: Cost(*map(statistics.median, zip(*(each[name] for each in rounds), strict=True)))
        for name in subjects
    }
