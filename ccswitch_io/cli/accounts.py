"""`ccswitch account`."""

from ccswitch_io.cli.parser import Args, Commands, add, add_json
from ccswitch_io.errors import Exit
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output


def register(commands: Commands) -> None:
    group = add(commands, "account", "add, list, remove, enable and disable accounts")
    verbs = group.add_subparsers(title="subcommands", metavar="SUBCOMMAND")
    parser = add(
        verbs,
        "add",
        "store the token that `claude setup-token` printed",
        _add,
        details="It is asked for at a hidden prompt, or read from a pipe.",
        examples="""
            ccswitch account add work
            pbpaste | ccswitch account add work --replace
        """,
    )
    parser.add_argument("name")
    parser.add_argument("--replace", action="store_true", help="give an account a new token")
    add_json(add(verbs, "list", "list the accounts and where their tokens come from", _list))
    for verb, summary, run in (
        ("remove", "forget an account and delete its token", _remove),
        ("enable", "let an account take sessions again", _enable),
        ("disable", "give an account no new sessions, and drain it politely", _disable),
    ):
        add(verbs, verb, summary, run, examples=f"ccswitch account {verb} work").add_argument(
            "name"
        )


def _add(args: Args) -> int:
    from ccswitch_io.operate import accounts

    home = Home.locate()
    replaced = accounts.add(home, args.name, accounts.ask_for_token, replace=args.replace)
    print(f"{'Replaced the token of' if replaced else 'Added'} {args.name}.")
    return Exit.OK


def _list(args: Args) -> int:
    from ccswitch_io.operate import accounts

    listed = accounts.listing(Home.locate())
    if args.json:
        output.print_json({"accounts": listed})
    else:
        print("\n".join(accounts.as_text(listed)))
    return Exit.OK


def _remove(args: Args) -> int:
    from ccswitch_io.operate import accounts

    accounts.remove(Home.locate(), args.name)
    print(f"Removed {args.name}. Any session on it leaves when it is next idle.")
    return Exit.OK


def _enable(args: Args) -> int:
    from ccswitch_io.operate import accounts

    accounts.set_enabled(Home.locate(), args.name, True)
    print(f"Enabled {args.name}.")
    return Exit.OK


def _disable(args: Args) -> int:
    from ccswitch_io.operate import accounts

    accounts.set_enabled(Home.locate(), args.name, False)
    print(f"Disabled {args.name}. Any session on it leaves when it is next idle.")
    return Exit.OK
