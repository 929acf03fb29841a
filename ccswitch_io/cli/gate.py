"""`ccswitch exec` and `ccswitch moving`."""

import argparse
import os
import sys

from ccswitch_io.cli.parser import Args, Commands, add
from ccswitch_io.errors import Exit, Problem
from ccswitch_io.store.home import Home

PRIORITIES = ("low", "normal", "high")
PRIORITY_HELP = "with nowhere better, low parks at the polite line; high gets room first"


def register(commands: Commands) -> None:
    parser = add(
        commands,
        "exec",
        "start a session on the best account",
        _exec,
        details="The command runs with the account's token set. Claude Code can then be moved, in "
        "any terminal or with -p; anything else only counts as a live session. Exits 75 "
        "if no account has room. Where a flag is not given, CCSWITCH_PRIORITY and CCSWITCH_WAIT "
        "count, and then the pool's priority and wait.",
        examples="""
            ccswitch exec -- claude
            ccswitch exec --account work -- claude --model opus
            ccswitch exec --pool work --priority low -- claude
            ccswitch exec --wait -- claude -p 'summarise the changes'
        """,
    )
    parser.add_argument("--account", metavar="NAME", help="start on this one; it may still move")
    parser.add_argument("--pool", metavar="NAME", help="default: the one that holds this folder")
    parser.add_argument("--priority", choices=PRIORITIES, help=PRIORITY_HELP)
    parser.add_argument("--pin", action="store_true", help="never move it to another account")
    parser.add_argument("--wait", action="store_true", help="if no account has room, wait for one")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- CMD", help="what to run")
    add(
        commands,
        "moving",
        "for your own hooks: is this session being moved?",
        _moving,
        details="It prints nothing, and exits 0 if the client is ending only to be resumed. "
        "Otherwise it exits 1.",
        examples="ccswitch moving || git worktree remove ../wt    # in a SessionEnd hook",
    )


def _moving(_: Args) -> int:
    from ccswitch_io.operate import moving

    return Exit.OK if moving.is_moving() else Exit.FAILED


def _exec(args: Args) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise Problem("exec needs a command, as in: ccswitch exec -- claude")
    if args.pool == "":
        raise Problem("--pool needs a name")
    try:
        from ccswitch_io.launch import gate
    except (ImportError, AttributeError):
        from ccswitch_io.store.installation import leads_here  # it needs no library

        folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        if sys.flags.ignore_environment or not any(folders) or any(map(leads_here, folders)):
            raise
        # A project's PYTHONPATH hides a library that ccswitch needs.
        os.execv(sys.executable, [sys.executable, "-EP", "-m", "ccswitch_io", *sys.argv[1:]])

    wishes = gate.Wishes.of(args.account, args.pool, args.priority, pin=args.pin, wait=args.wait)
    gate.run(Home.locate(), command, wishes)
