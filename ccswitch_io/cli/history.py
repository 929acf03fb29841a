"""The commands that read the log."""

from pathlib import Path

from ccswitch_io.cli.parser import Args, Commands, Parser, add, add_json
from ccswitch_io.store.home import Home

_TIME = "7d, 90m, 14:05 or 2026-12-25T14:05, in local time"


def register(commands: Commands) -> None:
    _register_why(commands)
    _register_log(commands)
    _register_replay(commands)
    add(
        commands,
        "repair",
        "start a new log from all that can be read of a damaged one",
        _repair,
        details="The damaged file is kept. A log that is whole is left alone.",
    )


def add_span(parser: Parser) -> None:
    parser.add_argument("--since", metavar="TIME", help=_TIME)
    parser.add_argument("--until", metavar="TIME", help="in the same forms")


def _register_why(commands: Commands) -> None:
    parser = add(
        commands,
        "why",
        "explain a move, or why there was none",
        _why,
        details="It shows the ranking of accounts as it stood.",
        examples="""
            ccswitch why %3
            ccswitch why work --at 02:15
        """,
    )
    parser.add_argument("subject", metavar="SESSION|ACCOUNT", help="a pane, id or name")
    parser.add_argument("--at", metavar="TIME", help=_TIME)
    parser.add_argument("--all", action="store_true", help="the ranking and past decisions too")
    add_json(parser)


def _register_log(commands: Commands) -> None:
    parser = add(
        commands,
        "log",
        "show the latest decisions",
        _log,
        details="With --json, each is one JSON object on a line.",
        examples="ccswitch log -f",
    )
    parser.add_argument("-f", "--follow", action="store_true", help="keep printing new ones")
    parser.add_argument("-n", "--lines", type=int, default=20, metavar="N", help="default 20")
    parser.add_argument("--all", action="store_true", help="readings and holds too")
    add_json(parser)


def _register_replay(commands: Commands) -> None:
    parser = add(
        commands,
        "replay",
        "run the log through the core again, offline",
        _replay,
        details="It prints a timeline, checks the recorded decisions, or tries another policy.",
        examples="""
            ccswitch replay --since 8h --account work
            ccswitch replay --verify
            ccswitch replay --set switch_at=0.7 --set accounts.work.size=4
        """,
    )
    parser.add_argument("log", nargs="?", type=Path, metavar="LOG", help="default: rotation.log")
    add_span(parser)
    parser.add_argument("--session", help="only this one: a pane, id or name")
    parser.add_argument("--account", help="only this one")
    parser.add_argument(
        "--verify", action="store_true", help="exit 1 unless the core gives the recorded actions"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="show where this setting would have decided otherwise",
    )
    add_json(parser)


def _why(args: Args) -> int:
    from ccswitch_io.ui import why

    why.run(Home.locate(), args.subject, args.at, everything=args.all, as_json=args.json)
    return 0


def _log(args: Args) -> int:
    from ccswitch_io.ui import replay

    return replay.log(args)


def _replay(args: Args) -> int:
    from ccswitch_io.ui import replay

    return replay.run(args)


def _repair(_: Args) -> int:
    from ccswitch_io.store import archive

    kept = archive.repair(Home.locate())
    print(f"Started a new log. The damaged one is {kept}" if kept else "The log is whole.")
    return 0
