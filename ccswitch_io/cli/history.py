"""The commands that read the log, and `metrics`."""

from pathlib import Path

from ccswitch_io.cli.everyday import TIME_HELP
from ccswitch_io.cli.parser import JSON, Args, argument, command, switch
from ccswitch_io.store.home import Home

NAMES = ("log", "report", "replay", "metrics", "repair")
_SPAN = (
    argument("--since", metavar="TIME", help=TIME_HELP),
    argument("--until", metavar="TIME", help="in the same forms"),
)


@command(
    "log",
    "show the latest decisions",
    switch("-f --follow", "keep printing new ones"),
    argument("-n", "--lines", type=int, default=20, metavar="N", help="default 20"),
    switch("--all", "readings and holds too"),
    JSON,
    details="With --json, each is one JSON object on a line.",
    examples="ccswitch log -f",
)
def _log(args: Args) -> int:
    from ccswitch_io.ui import replay

    return replay.log(args)


@command(
    "report",
    "say what stopped, what expired, and whether the accounts are enough",
    *_SPAN,
    argument(
        "--html", type=Path, metavar="FILE", help="also write a page with charts; needs matplotlib"
    ),
    switch("--costs", "add what each move cost"),
    JSON,
    details="It reads the log, offline. Without --since it covers the last 7 days.",
    examples="""
        ccswitch report
        ccswitch report --since 30d --html report.html
        ccswitch report --since 2026-12-24 --until 2026-12-24
        ccswitch report --json | jq -e .stayed_under
    """,
)
def _report(args: Args) -> int:
    from ccswitch_io.ui.report import command as report

    return report.run(
        since=args.since, until=args.until, html=args.html, as_json=args.json, costs=args.costs
    )


@command(
    "replay",
    "run the log through the core again, offline",
    argument("log", nargs="?", type=Path, metavar="LOG", help="default: rotation.log"),
    *_SPAN,
    argument("--session", help="only this one: a pane, id or name"),
    argument("--account", help="only this one"),
    switch("--verify", "exit 1 unless the core gives the recorded actions"),
    argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="show where this setting would have decided otherwise",
    ),
    JSON,
    details="It prints a timeline, checks the recorded decisions, or tries another policy.",
    examples="""
        ccswitch replay --since 8h --account work
        ccswitch replay --verify
        ccswitch replay --set switch_at=0.7 --set accounts.work.size=4
    """,
)
def _replay(args: Args) -> int:
    from ccswitch_io.ui import replay

    return replay.run(args)


@command(
    "metrics",
    "print the state in the Prometheus text format",
    details="It reads local state and makes no request.",
    examples="""
        ccswitch metrics | grep usage_ratio
        ccswitch metrics > ccswitch.tmp && mv ccswitch.tmp ccswitch.prom
    """,
)
def _metrics(_: Args) -> None:
    from ccswitch_io.ui import metrics, status

    print("\n".join(metrics.lines(status.current(Home.locate()))))


@command(
    "repair",
    "start a new log from all that can be read of a damaged one",
    details="The damaged file is kept. A log that is whole is left alone.",
)
def _repair(_: Args) -> None:
    from ccswitch_io.store import archive

    kept = archive.repair(Home.locate())
    print(f"Started a new log. The damaged one is {kept}" if kept else "The log is whole.")
