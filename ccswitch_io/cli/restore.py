"""`ccswitch restore`."""

from ccswitch_io.cli.parser import Args, Commands, add
from ccswitch_io.errors import Exit, Problem
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output


def register(commands: Commands) -> None:
    parser = add(
        commands,
        "restore",
        "bring back the sessions that went with tmux or a reboot",
        _restore,
        details="Each returns to its tmux window, with its conversation, and goes on if it was in "
        "mid-turn. With no argument, this lists them. Exits 1 if one that was named or tried "
        "did not come back, and 75 if one waits for room.",
        examples="""
            ccswitch restore
            ccswitch restore --all
            ccswitch restore main:api
            ccswitch restore --forget --all
        """,
    )
    parser.add_argument(
        "sessions",
        nargs="*",
        metavar="SESSION",
        help="its name, tmux window or the start of its id",
    )
    parser.add_argument("--all", action="store_true", help="every one that can be")
    parser.add_argument("--forget", action="store_true", help="instead, delete what is kept of it")
    parser.add_argument("--json", action="store_true", help="only list them, as JSON")


def _restore(args: Args) -> int:
    from ccswitch_io.restore import command

    home, chosen = Home.locate(), args.all or args.sessions
    if args.json and (chosen or args.forget):
        raise Problem("--json only lists sessions, so it takes no SESSION, --all or --forget")
    if args.all and args.sessions:
        raise Problem("give either SESSION or --all")
    if args.forget and not chosen:
        raise Problem("--forget needs a SESSION, or --all")
    if chosen:
        return (command.forget if args.forget else command.bring_back)(home, args.sessions)
    if args.json:
        output.print_json({"sessions": command.listing(home)})
    else:
        print("\n".join(command.as_text(command.listing(home))))
    return Exit.OK
