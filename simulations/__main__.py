"""`bin/dev simulate`."""

import argparse
import json
import sys
from collections.abc import Collection
from pathlib import Path

from attrs import asdict

from simulations import compare, priorities, tables
from simulations.ablation import ABLATIONS
from simulations.policies import OURS, POLICIES, SWAP
from simulations.scenarios import SCENARIOS
from simulations.summary import Results
from simulations.worlds import WORLDS


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    if args.seeds < 1:
        parser.error("--seeds must be 1 or more")
    if args.priorities:
        print(priorities.report(compare.seeds(args.seeds, held_out=args.held_out)))
        return
    ablates = args.ablate is not None
    policies = [OURS, *_chosen(args.ablate, ABLATIONS)] if ablates else _policies(args.policy)
    worlds, names = _chosen(args.world, WORLDS), _chosen(args.scenario, SCENARIOS)
    runs = compare.runs(worlds, names, args.seeds, held_out=args.held_out)
    if not (policies and runs):
        parser.error("there is nothing to run")
    results = Results(compare.results(runs, policies))
    if args.json:
        print(json.dumps([asdict(run) for run in results.runs], indent=1))
    elif ablates:
        print(tables.ablation(results))
    else:
        print(tables.report(results, by_scenario=args.by_scenario))
        from simulations import plot  # matplotlib takes a second to import

        plot.draw(results, args.plot)
        print(f"The plot is in {args.plot}", file=sys.stderr)


def _chosen(asked: list[str] | None, known: Collection[str]) -> list[str]:
    return [name for name in known if name in (asked or known)]


def _policies(asked: list[str] | None) -> list[str]:
    wanted = _chosen(asked, POLICIES)
    if SWAP in wanted and not compare.swap_python():
        wanted.remove(SWAP)
        why = "it needs Python 3.12 or newer, on PATH or in SWAP_PYTHON, and its package"
        print(f"The {SWAP} row is left out: {why}.", file=sys.stderr)
    return wanted


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bin/dev simulate", description="Compare policies, each on the same simulated demand."
    )
    add, instead = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    for where, flag, choices, count, use in (
        (add, "--world", WORLDS, "+", "only these"),
        (add, "--scenario", SCENARIOS, "+", "only these"),
        (instead, "--policy", POLICIES, "+", "only these"),
        (instead, "--ablate", ABLATIONS, "*", "switch off each rule in turn, or only these"),
    ):
        text = f"{use}: {', '.join(choices)}"
        where(flag, action="extend", nargs=count, choices=choices, metavar="NAME", help=text)
    instead("--priorities", action="store_true", help="measure what priorities gain and cost")
    factors = ", ".join(f"{name} gets {k} times that" for name, k in compare.SEED_FACTORS.items())
    add("--seeds", type=int, default=15, help=f"for each scenario (default: 15); {factors}")
    add("--held-out", action="store_true", help="use the seeds kept from tuning")
    add("--by-scenario", action="store_true", help="add a table for each scenario")
    add("--json", action="store_true", help="print each run, and draw no plot")
    add("--plot", type=Path, default=Path("build/simulation.png"), help="(default: %(default)s)")
    return parser


if __name__ == "__main__":
    main()
