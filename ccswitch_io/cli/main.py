"""`ccswitch`: parses the command line and runs one command."""

import io
import sys

import ccswitch_io.base.startup  # noqa: F401
from ccswitch_io import __version__
from ccswitch_io.cli import everyday, history, setup, steering
from ccswitch_io.cli.parser import COMMANDS, Args, Parser, add_commands, argument, command
from ccswitch_io.errors import Exit, reported
from ccswitch_io.ui import output

_GROUPS = {
    "Every day": everyday.NAMES,
    "Steering": steering.NAMES,
    "Looking back": history.NAMES,
    "Setting up": (*setup.NAMES, "completion"),
}
_ABOUT = (
    "ccswitch keeps Claude Code sessions from being stopped by a usage limit while another of your "
    "accounts has room."
)


def build(only: str = "") -> Parser:
    """The parser of the command with that name or, if there is none, of every command."""
    names = [name for group in _GROUPS.values() for name in group]
    parser = Parser(prog="ccswitch", allow_abbrev=False)
    parser.format_help = _help  # type: ignore[method-assign]
    parser.add_argument("--version", action="version", version=f"ccswitch {__version__}")
    add_commands(parser, [only] if only in names else names)
    return parser


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return reported(_run)


def _run() -> int:
    parser = build(*sys.argv[1:2])
    if "run" not in (args := parser.parse_args()):
        parser.print_help()
        return Exit.OK
    return args.run(args) or Exit.OK


def _help() -> str:
    """The commands in their groups. argparse would give them in one long list."""
    lines = ["usage: ccswitch COMMAND | --version", "", output.wrapped(_ABOUT, "", "")]
    widest = max(len(name) for group in _GROUPS.values() for name in group)
    for title, names in _GROUPS.items():
        lines += ["", title, *output.table([(n.ljust(widest), COMMANDS[n].summary) for n in names])]
    closing = "To begin, run `ccswitch init`. For a command's examples, add --help to it."
    return "\n".join([*lines, "", output.wrapped(closing, "", ""), ""])


@command(
    "completion",
    "print a completion script for a shell",
    argument("shell", choices=("bash", "zsh", "fish", "tcsh")),
    examples="""
        eval "$(ccswitch completion bash)"
        ccswitch completion zsh > "${fpath[1]}/_ccswitch"
        ccswitch completion fish > ~/.config/fish/completions/ccswitch.fish
    """,
)
def _completion(args: Args) -> None:
    import shtab

    print(shtab.complete(build(), shell=args.shell))
