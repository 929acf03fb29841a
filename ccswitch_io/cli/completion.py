"""`ccswitch completion`."""

from ccswitch_io.cli.parser import Args, Commands, add
from ccswitch_io.errors import Exit


def register(commands: Commands) -> None:
    parser = add(
        commands,
        "completion",
        "print a completion script for a shell",
        _completion,
        examples="""
            eval "$(ccswitch completion bash)"
            ccswitch completion zsh > "${fpath[1]}/_ccswitch"
            ccswitch completion fish > ~/.config/fish/completions/ccswitch.fish
        """,
    )
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "tcsh"))


def _completion(args: Args) -> int:
    import shtab

    print(shtab.complete(args.parser, shell=args.shell))
    return Exit.OK
