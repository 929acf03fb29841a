"""The commands that read the log."""

from pathlib import Path

from ccswitch_io.cli.parser import Args, Commands, add
from ccswitch_io.errors import Exit, Problem, printable
from ccswitch_io.store.home import Home


def register(commands: Commands) -> None:
    parser = add(
        commands,
        "replay",
        "run the log through the core again, offline",
        _replay,
        examples="""
            ccswitch replay
            ccswitch replay --verify
        """,
    )
    parser.add_argument("log", nargs="?", type=Path, metavar="LOG", help="default: rotation.log")
    parser.add_argument(
        "--verify", action="store_true", help="fail unless the core gives the recorded actions"
    )


def _replay(args: Args) -> int:
    from ccswitch_core.decide import decide
    from ccswitch_core.evolve import fold
    from ccswitch_core.state import State
    from ccswitch_io.cli import lines
    from ccswitch_io.clock import rfc3339
    from ccswitch_io.store import log

    path = args.log or Home.locate().log
    state, steps = State(), 0
    for batch in log.batches(path, log.Position()) if args.log or path.exists() else ():
        if args.verify and decide(state, batch.events) != batch.actions:
            raise Problem(f"the step at seq {batch.first_seq} is decided differently", Exit.FAILED)
        state, steps = fold(fold(state, batch.events), batch.actions), steps + 1
        if not args.verify:
            for line in filter(None, map(lines.action, batch.actions)):
                print(rfc3339(state.now_ms), printable(line))
    if args.verify:
        print(f"Verified: {steps} steps give the recorded actions.")
    return Exit.OK
