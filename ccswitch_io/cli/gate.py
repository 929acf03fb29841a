"""`ccswitch exec`."""

import argparse
from pathlib import Path

from ccswitch_io.cli.parser import Args, Commands, add
from ccswitch_io.errors import Problem
from ccswitch_io.store.home import Home


def register(commands: Commands) -> None:
    parser = add(
        commands,
        "exec",
        "start a session on the best account",
        _exec,
        details="The command runs in this same process, with the account's token set. Claude "
        "Code in tmux can then be moved; anything else only counts as a live session. Exits 75 "
        "if no account has room.",
        examples="""
            ccswitch exec -- claude
            ccswitch exec --account work -- claude --model opus
            ccswitch exec --wait -- claude -p 'summarise the changes'
        """,
    )
    parser.add_argument("--account", metavar="NAME", help="start on this one; it may still move")
    parser.add_argument("--wait", action="store_true", help="if no account has room, wait for one")
    parser.add_argument("--move", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- CMD", help="what to run")


def _exec(args: Args) -> int:
    if args.move:
        from ccswitch_io.move import resume

        resume.run(args.move)
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise Problem("exec needs a command, as in: ccswitch exec -- claude")
    from ccswitch_io.launch import gate

    gate.run(Home.locate(), command, args.account, args.wait)
