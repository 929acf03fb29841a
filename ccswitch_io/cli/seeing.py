"""The commands that show the fleet as it is now."""

from ccswitch_io.cli import output
from ccswitch_io.cli.parser import Args, Commands, add, add_json
from ccswitch_io.errors import Exit
from ccswitch_io.store.home import Home


def register(commands: Commands) -> None:
    add_json(
        add(
            commands,
            "status",
            "show accounts and sessions",
            _status,
            details="It reads local state and makes no request.",
            examples="""
                ccswitch status
                ccswitch status --json | jq '.accounts[] | {name, state}'
            """,
        )
    )


def _status(args: Args) -> int:
    from ccswitch_io.cli import status

    state = status.current(Home.locate())
    if args.json:
        output.print_json(status.as_json(state))
    else:
        print("\n".join(status.as_text(state)))
    return Exit.OK
