"""`ccswitch`: parses the command line and runs one subcommand."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

import ccswitch_io.base.startup  # noqa: F401
from ccswitch_io import __version__
from ccswitch_io.cli.parser import Parser
from ccswitch_io.errors import Exit, reported

_GROUPS = (
    "setup",
    "accounts",
    "gate",
    "seeing",
    "history",
    "steering",
    "restore",
    "config",
    "drills",
    "completion",
)
# These run often, and building every other parser is a twentieth of their time.
_HURRIED = {"exec": ("gate",), "moving": ("gate",), "status": ("seeing",)}
_EPILOG = """to begin:
  claude setup-token                 once for each account
  ccswitch account add work          paste its token
  ccswitch exec -- claude            in any terminal

`ccswitch COMMAND --help` has examples."""


def build(groups: Sequence[str] = _GROUPS) -> Parser:
    parser = Parser(
        prog="ccswitch",
        description="Keeps Claude Code sessions from being stopped by a usage limit\n"
        "while another of your accounts has room.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"ccswitch {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for group in groups:
        import_module(f"ccswitch_io.cli.{group}").register(commands)
    return parser


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return reported(_run)


def _run() -> int:
    parser = build(_HURRIED.get("".join(sys.argv[1:2]), _GROUPS))
    # `completion` describes the whole parser.
    args = parser.parse_args(namespace=argparse.Namespace(parser=parser))
    if "run" not in args:
        parser.print_help()
        return Exit.OK
    return int(args.run(args))
