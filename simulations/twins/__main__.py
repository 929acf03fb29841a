"""Gives two real clients the same random run, one through ccswitch, and compares them."""

import argparse
import shlex
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from simulations.twins import client_help, runs, sdk, shrink, trial
from simulations.twins.planted.sitecustomize import FAULTS
from simulations.twins.trial import Result


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bin/dev twins", description=__doc__)
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="default 0")
    parser.add_argument("--count", type=int, default=20, metavar="N", help="default 20")
    parser.add_argument("--jobs", type=int, default=6, help="pairs at a time (default 6)")
    parser.add_argument("--run", nargs="+", metavar="STEP", help="these steps, in place of seeds")
    parser.add_argument("--sdk", action="store_true", help="runs of a program on the Python SDK")
    parser.add_argument("--plant", choices=FAULTS, help="a fault, to show that the twins see it")
    parser.add_argument("--no-shrink", action="store_true", help="do not look for a shorter run")
    return parser.parse_args()


def _line(result: Result) -> str:
    verdict = f"DIFFER in {result.aspect}" if result.aspect else "agree"
    ending = f"; cut short: {result.cut_short}" if result.cut_short else ""
    return f"{verdict}; moves: {', '.join(result.moves) or 'none'}{ending}"


def _summary(results: list[Result]) -> str:
    kinds = Counter(kind for result in results for kind in result.moves)
    return (
        f"{sum(not each.aspect for each in results)} of {len(results)} runs agree. "
        f"A move happened in {sum(bool(each.moves) for each in results)} "
        f"({', '.join(f'{n} {kind}' for kind, n in kinds.most_common())}). "
        f"{sum(bool(each.cut_short) for each in results)} ended before their last request."
    )


def _run(steps: runs.Run, plant: str | None) -> Result:
    return sdk.run(steps) if steps[:1] == (sdk.FIRST,) else trial.run(steps, plant)


def main() -> int:
    args = _arguments()
    if args.run:
        chosen = {"run": tuple(args.run)}
    elif args.sdk:
        chosen = {f"seed {n}": sdk.draw(n) for n in range(args.first, args.first + args.count)}
    else:
        commands, seeds = client_help.read().commands, range(args.first, args.first + args.count)
        chosen = {f"seed {seed}": runs.draw(seed, commands) for seed in seeds}

    def attempt(name: str) -> Result:
        result = _run(chosen[name], args.plant)
        steps = f"\n  {shlex.join(chosen[name])}\n{result.detail}\n" if result.aspect else ""
        print(f"{name}: {_line(result)}{steps}", flush=True)
        return result

    with ThreadPoolExecutor(args.jobs) as pool:
        results = dict(zip(chosen, pool.map(attempt, chosen), strict=True))
        for name, result in results.items():
            if result.aspect and not args.no_shrink and sdk.FIRST not in chosen[name]:

                def differs(run: runs.Run, aspect: str | None = result.aspect) -> bool:
                    return _run(run, args.plant).aspect == aspect

                short = shrink.shortest(chosen[name], differs, pool)
                plant = f" --plant {args.plant}" if args.plant else ""
                print(f"{name}, shortest: bin/dev twins{plant} --run {shlex.join(short)}")
    print(_summary(list(results.values())))
    return int(any(result.aspect for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())
