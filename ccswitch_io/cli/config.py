"""`ccswitch config`."""

import json

from ccswitch_io.cli.parser import Args, Commands, add, add_json
from ccswitch_io.errors import Exit, printable
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output

_KEY = "such as switch_at, accounts.NAME.size or pools.NAME.folders"


def register(commands: Commands) -> None:
    group = add(commands, "config", "show and change the settings")
    verbs = group.add_subparsers(title="subcommands", metavar="SUBCOMMAND")
    add_json(add(verbs, "show", "print every setting in force, defaults included", _show))
    parser = add(verbs, "get", "print one setting", _get, examples="ccswitch config get switch_at")
    parser.add_argument("key", metavar="KEY", help=_KEY)
    add_json(parser)
    parser = add(
        verbs,
        "set",
        "change one setting, keeping the file's comments",
        _set,
        details="Running sessions feel it at once.",
        examples="""
            ccswitch config set switch_at 0.75
            ccswitch config set accounts.work.size 4
            ccswitch config set pools.work.accounts work,team
        """,
    )
    parser.add_argument("key", metavar="KEY", help=_KEY)
    parser.add_argument("value", metavar="VALUE")
    parser = add(verbs, "unset", "go back to a setting's default", _set)
    parser.add_argument("key", metavar="KEY", help=_KEY)
    parser.set_defaults(value=None)


def _show(args: Args) -> int:
    from ccswitch_io.config import config_keys

    home = Home.locate()
    table = config_keys.table(home)
    if args.json:
        output.print_json({"path": str(home.config), "config": table})
    else:
        print(f"# {printable(str(home.config))}\n{config_keys.as_toml(table)}", end="")
    return Exit.OK


def _get(args: Args) -> int:
    from ccswitch_io.config import config_keys

    value = config_keys.get(Home.locate(), args.key)
    if args.json:
        output.print_json({"key": args.key, "value": value})
    elif value is not None:
        print(value if isinstance(value, str) else json.dumps(value))
    return Exit.OK


def _set(args: Args) -> int:
    from ccswitch_io.config import config_keys
    from ccswitch_io.operate import accounts

    home = Home.locate()
    config_keys.put(home, args.key, args.value)
    accounts.nudge(home)
    value = config_keys.get(home, args.key)
    shown = "is not set" if value is None else f"= {json.dumps(value, ensure_ascii=False)}"
    print(printable(f"{args.key} {shown}"))
    return Exit.OK
