"""The commands that show the fleet: as it is now, and as it has been."""

from pathlib import Path

from ccswitch_io.cli.history import add_span
from ccswitch_io.cli.parser import Args, Commands, add, add_json
from ccswitch_io.errors import Exit
from ccswitch_io.ipc import ticks
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output


def register(commands: Commands) -> None:
    _register_status(commands)
    _register_watch(commands)
    _register_report(commands)
    _register_metrics(commands)


def _register_status(commands: Commands) -> None:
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


def _register_watch(commands: Commands) -> None:
    parser = add(
        commands,
        "watch",
        "show the fleet live: use, burn, sessions and decisions",
        _watch,
        details="It reads local state every second, makes no request and writes nothing. "
        "q or Ctrl-C quits. In a pipe it prints one frame.",
        examples="""
            ccswitch watch
            ccswitch watch --once | less
            ccswitch watch --json | jq .dry_in_s
        """,
    )
    parser.add_argument(
        "--once", action="store_true", help="print one plain frame, with every session, and exit"
    )
    add_json(parser)


def _register_report(commands: Commands) -> None:
    parser = add(
        commands,
        "report",
        "sum up peak use, walls, time stopped and moves",
        _report,
        details="It reads the log, offline. Without --since it covers the last 7 days.",
        examples="""
            ccswitch report
            ccswitch report --since 30d --html report.html
            ccswitch report --since 2026-12-24 --until 2026-12-24
            ccswitch report --json | jq -e .stayed_under
        """,
    )
    add_span(parser)
    parser.add_argument(
        "--html", type=Path, metavar="FILE", help="also write a page with charts; needs matplotlib"
    )
    add_json(parser)


def _register_metrics(commands: Commands) -> None:
    add(
        commands,
        "metrics",
        "print the state in the Prometheus text format",
        _metrics,
        details="It reads local state and makes no request.",
        examples="""
            ccswitch metrics | grep usage_ratio
            ccswitch metrics > ccswitch.tmp && mv ccswitch.tmp ccswitch.prom
        """,
    )


def _status(args: Args) -> int:
    from ccswitch_io.launch import strays
    from ccswitch_io.store import waiting
    from ccswitch_io.ui import status

    home = Home.locate()
    state = status.current(home)
    adoptable = {stray.pid for stray in strays.find(home, state)}
    guests = len(strays.guests(home, state) - adoptable)
    fleet = status.as_json(state, ticks.asleep_ms(str(home.state)))
    fleet |= {"unmanaged": len(adoptable) + guests, "waiting": waiting.launches(home)}
    if args.json:
        output.print_json(fleet)
    else:
        from ccswitch_io.ui import status_text

        print(status_text.text(fleet, output.columns(), guests))
    return Exit.OK


def _watch(args: Args) -> int:
    from ccswitch_io.ui.watch import overview

    home = Home.locate()
    if args.json:
        output.print_json(overview.once(home))
        return Exit.OK
    from ccswitch_io.ui.watch import frame, terminal

    if terminal.is_usable() and not args.once:
        return terminal.show(home)
    print(frame.text(overview.once(home)))
    return Exit.OK


def _report(args: Args) -> int:
    from ccswitch_io.ui.report import command

    return command.run(since=args.since, until=args.until, html=args.html, as_json=args.json)


def _metrics(_: Args) -> int:
    from ccswitch_io.ui import metrics, status

    print("\n".join(metrics.lines(status.current(Home.locate()))))
    return Exit.OK
