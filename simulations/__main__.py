"""`bin/dev simulate`."""

import argparse
import json
import sys
from pathlib import Path

from attrs import asdict

from simulations import compare, priorities, tables
from simulations.policies import OURS, POLICIES, SWAP, UNPARKED
from simulations.scenarios import SCENARIOS
from simulations.summary import Results


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    if args.seeds < 1:
        parser.error("--seeds must be 1 or more")
    names = [name for name in SCENARIOS if name in (args.scenario or SCENARIOS)]
    seeds = compare.seeds(args.seeds, held_out=args.held_out)
    if args.priorities:
        print(priorities.report(seeds))
        return
    results = Results(compare.run(names, _policies(args.policy), seeds))
    if not results.runs:
        parser.error("there is nothing to run")
    if args.json:
        print(json.dumps([asdict(run) for run in results.runs], indent=1))
        return
    title = f"Totals over {len(seeds)} {'held-out' if args.held_out else 'tuning'} seeds"
    print(f"{title} for each scenario.\n\n{tables.report(results)}")
    from simulations import plot  # matplotlib takes a second to import

    plot.draw(results, args.plot, title)
    print(f"The plot is in {args.plot}", file=sys.stderr)


def _policies(asked: list[str] | None) -> list[str]:
    wanted = set(asked or POLICIES)
    if OURS in wanted:
        wanted.add(UNPARKED)
    if SWAP in wanted and not compare.swap_python():
        wanted.remove(SWAP)
        why = "it needs Python 3.12 or newer, on PATH or in SWAP_PYTHON, and its package"
        print(f"The {SWAP} row is left out: {why}.", file=sys.stderr)
    return [name for name in POLICIES if name in wanted]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bin/dev simulate", description="Compare policies, each on the same simulated demand."
    )
    for flag, choices in (("--scenario", list(SCENARIOS)), ("--policy", POLICIES)):
        text = f"any of {', '.join(choices)} (default: all)"
        parser.add_argument(
            flag, action="extend", nargs="+", choices=choices, metavar="NAME", help=text
        )
    parser.add_argument("--seeds", type=int, default=20, help="for each scenario (default: 20)")
    parser.add_argument("--held-out", action="store_true", help="use the seeds kept from tuning")
    parser.add_argument(
        "--priorities", action="store_true", help="instead, measure what priorities gain and cost"
    )
    parser.add_argument("--json", action="store_true", help="print each run, and draw no plot")
    parser.add_argument(
        "--plot", type=Path, default=Path("build/simulation.png"), help="(default: %(default)s)"
    )
    return parser


if __name__ == "__main__":
    main()
