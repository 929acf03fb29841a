"""`ccswitch fleet-e2e` and `ccswitch demo`."""

import argparse

from ccswitch_io.cli.parser import Args, Commands, add
from ccswitch_io.errors import Exit


def register(commands: Commands) -> None:
    parser = add(
        commands,
        "fleet-e2e",
        "prove that a session can be moved, with the `claude` on PATH",
        _fleet_e2e,
        details="It runs in a scratch home and a private tmux server, and leaves your fleet "
        "alone. Unless --live is given, the API is a stand-in and no account is needed. "
        "Exits 1 if a step fails.",
        examples="""
            ccswitch fleet-e2e --switch
            ccswitch fleet-e2e --switch --repeat 4
            ccswitch fleet-e2e --switch --live
        """,
    )
    parser.add_argument(
        "--switch",
        action="store_true",
        required=True,
        help="drill a move while idle, at a prompt and in mid-turn, and a heal from the wall",
    )
    parser.add_argument("--repeat", type=_rounds, default=1, metavar="N", help="pass N in a row")
    parser.add_argument(
        "--live",
        action="store_true",
        help="instead, move one throwaway session between two of your real accounts, and "
        "back in mid-turn; it costs three short turns",
    )
    parser.add_argument(
        "--no-moves", action="store_true", help="the control: with moves paused, it must fail"
    )
    add(
        commands,
        "demo",
        "watch a small fleet run into a limit and be moved",
        _demo,
        details="Real clients work in a private tmux server against a stand-in API, so no "
        "account is needed. It takes about a minute, and leaves nothing behind.",
        examples="ccswitch demo",
    )


def _rounds(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def _fleet_e2e(args: Args) -> int:
    from ccswitch_io.drill.fleet_e2e import live, switch

    drill = live.run if args.live else switch.run
    for number in range(1, args.repeat + 1):
        if args.repeat > 1:
            print(f"Round {number} of {args.repeat}", flush=True)
        drill(moves=not args.no_moves)
    rounds = f" {args.repeat} times in a row" if args.repeat > 1 else ""
    print(f"Passed{rounds}, {'on your accounts' if args.live else 'against a stand-in API'}.")
    return Exit.OK


def _demo(_: Args) -> int:
    from ccswitch_io.drill.demo import command

    command.run()
    return Exit.OK
