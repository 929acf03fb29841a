"""Searches for a broken property, or plays saved scenarios."""

import argparse
import gzip
import sys
from pathlib import Path

from ccswitch_core.actions import WakeAt
from ccswitch_core.events import Checkpoint
from ccswitch_core.state import State
from ccswitch_io.store import codec, log
from simulations.properties import scenario
from simulations.properties.broken import Broken
from simulations.properties.search import report, search
from simulations.properties.trial import Trial
from simulations.world.timeline import SECOND, START_MS


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m simulations.properties", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="scenarios to play, with no search")
    parser.add_argument("--runs", type=int, default=1000, help="random runs (default 1000)")
    parser.add_argument("--seed", type=int, default=1, help="the same seed gives the same runs")
    parser.add_argument("--quick", action="store_true", help="only prune a failure's lines")
    parser.add_argument("--trace", action="store_true", help="show a scenario's steps and actions")
    parser.add_argument("--rewrite", action="store_true", help="save its decisions in each file")
    parser.add_argument("--log", type=Path, help="write the scenarios' batches to this .gz file")
    args = parser.parse_args()
    if args.log:
        _write_log(args.log, args.files)
        return 0
    if args.files:
        return max([_play(path, trace=args.trace, rewrite=args.rewrite) for path in args.files])
    if failed := search(args.seed, args.runs, shrink=not args.quick):
        print(report(failed), end="")
        return 1
    print(f"every property held in {args.runs} runs of seed {args.seed}", file=sys.stderr)
    return 0


def _play(path: Path, *, trace: bool, rewrite: bool) -> int:
    try:
        lines = scenario.steps_of(path.read_text(encoding="utf-8"))
        steps = [(line, scenario.parse(line)) for line in lines]
    except (OSError, ValueError) as error:
        print(f"{path}: {error}", file=sys.stderr)
        return 2
    trial = Trial()
    for line, step in steps:
        logged = len(trial.batches)
        try:
            step(trial)
        except Broken as error:
            print(f"{path}: at `{line}`: {error}")
            return 1
        finally:
            if trace:
                _trace(line, trial, logged)
    if rewrite:
        path.write_text(scenario.with_decisions(path.read_text(encoding="utf-8")), encoding="utf-8")
    print(f"{path}: holds")
    return 0


def _write_log(target: Path, paths: list[Path]) -> None:
    """As one log, in which an empty checkpoint opens each scenario."""
    lines: list[bytes] = []
    for path in paths:
        trial = scenario.play(scenario.steps_of(path.read_text(encoding="utf-8")))
        lines += log.encode(len(lines), START_MS, [Checkpoint(state=State())])
        for batch in trial.batches:
            lines += log.encode(len(lines), batch.now_ms, [*batch.events, *batch.actions])
    target.write_bytes(gzip.compress(b"".join(lines), mtime=0))


def _trace(line: str, trial: Trial, since: int) -> None:
    print(line)
    for batch in trial.batches[since:]:
        seconds = (batch.now_ms - START_MS) / SECOND
        for action in batch.actions:
            if not isinstance(action, WakeAt):
                fields = codec.encode(action)
                shown = (fields.get(key) for key in ("event", "session", "account", "key", "why"))
                print(f"  {seconds:9.1f}", *filter(None, shown))


if __name__ == "__main__":
    sys.exit(main())
