"""`ccswitch completion`."""

from collections.abc import Callable
from functools import partial

from ccswitch_io.cli.parser import Args, Commands, Parser, add
from ccswitch_io.errors import Exit


def register(commands: Commands, build: Callable[[], Parser]) -> None:
    parser = add(
        commands,
        "completion",
        "print a completion script for a shell",
        partial(_completion, build),
        examples="""
            eval "$(ccswitch completion bash)"
            ccswitch completion zsh > "${fpath[1]}/_ccswitch"
            ccswitch completion fish > ~/.config/fish/completions/ccswitch.fish
        """,
    )
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "tcsh"))


def _completion(build: Callable[[], Parser], args: Args) -> int:
    import shtab

    print(shtab.complete(build(), shell=args.shell))
    return Exit.OK
