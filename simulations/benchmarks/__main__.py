import argparse
import os
import platform
import sys
from collections.abc import Callable, Iterator
from functools import partial

from simulations.benchmarks import (
    cost,
    history,
    interfaces,
    jobs,
    moves,
    prompts,
    streams,
    subagents,
    ways,
)
from simulations.benchmarks.figure import Figure

SUITES: dict[str, Callable[[int], Iterator[Figure]]] = {
    "bursts": moves.bursts,
    "heals": moves.heals,
    "prompts": prompts.added,
    "idle": prompts.idle_states,
    "fleet": moves.fleet,
    "ways": ways.table,
    "subagents": subagents.figures,
    "streams": streams.figures,
    "sdks": streams.crossings,
    "jobs": jobs.figures,
    "keeper": moves.keeper,
    "interfaces": interfaces.figures,
    "hooks": cost.hooks,
    "growth": cost.growth,
    "replay": cost.replay,
    "history": history.figures,
}

parser = argparse.ArgumentParser(prog="bin/dev bench", description="Exits 1 if a target is missed.")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of: {', '.join(SUITES)}")
parser.add_argument("--runs", type=int, default=20, help="for each figure (default 20)")
parser.add_argument(
    "--only", nargs="+", choices=interfaces.NAMES, help="of the interfaces, time only these"
)
parser.add_argument(
    "--usual", action="store_true", help="time the interfaces at the usual size only"
)
args = parser.parse_args()
SUITES["interfaces"] = partial(
    interfaces.figures,
    names=args.only or interfaces.NAMES,
    sizes=["usual"] if args.usual else list(interfaces.SIZES),
)
if unknown := set(args.suites) - set(SUITES):
    parser.error(f"no such suite: {', '.join(sorted(unknown))}")

machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
print(f"{machine}, Python {platform.python_version()}\n")
print("| What | Target | Measured | Met |\n|---|---|---|---|")
missed = 0
for suite in args.suites or SUITES:
    for figure in SUITES[suite](args.runs):
        met = {True: "yes", False: "NO", None: ""}[figure.met]
        print(f"| {figure.what} | {figure.target} | {figure.measured} | {met} |", flush=True)
        missed += figure.met is False
sys.exit(1 if missed else 0)
