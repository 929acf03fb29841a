"""`ccswitch`: parses the command line and runs one subcommand."""

import argparse
import io
import sys

from ccswitch_io import __version__
from ccswitch_io.cli import (
    accounts,
    completion,
    config,
    drills,
    gate,
    history,
    seeing,
    setup,
    steering,
)
from ccswitch_io.cli.parser import Parser
from ccswitch_io.errors import Exit, reported

_EPILOG = """to begin:
  claude setup-token                 once for each account
  ccswitch account add work          paste its token
  ccswitch exec -- claude            in a tmux pane

`ccswitch COMMAND --help` has examples."""


def build() -> Parser:
    parser = Parser(
        prog="ccswitch",
        description="Keeps Claude Code sessions in tmux from being stopped by a usage limit\n"
        "while another of your accounts has room.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"ccswitch {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for group in (setup, accounts, gate, seeing, history, steering, config, drills):
        group.register(commands)
    completion.register(commands, build)
    return parser


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return reported(_run)


def _run() -> int:
    parser = build()
    args = parser.parse_args()
    if "run" not in args:
        parser.print_help()
        return Exit.OK
    return int(args.run(args))
