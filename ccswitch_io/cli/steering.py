"""The commands that steer. Each is an event, so the core decides and the log explains."""

from functools import partial

from ccswitch_io.cli.gate import PRIORITIES, PRIORITY_HELP
from ccswitch_io.cli.parser import Args, Commands, Parser, add
from ccswitch_io.errors import Exit, Problem, printable
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output

_SESSION = "its name, tmux window, pane (%%3) or the start of its id"


def register(commands: Commands) -> None:
    parser = add(
        commands,
        "move",
        "move a session to another account",
        _move,
        details="It goes when it is idle, or sooner if it has stopped or is past its hard line, "
        "even while moves are paused. With --now or "
        "--force this waits for the outcome, and exits 1 with the cause if the session stays. "
        "Exits 75 if there is no room.",
        examples="""
            ccswitch move %3
            ccswitch move 7f8d --to work --now
        """,
    )
    parser.add_argument("session", metavar="SESSION", help=_SESSION)
    _add_request(parser)
    parser.add_argument(
        "--force",
        action="store_true",
        help="at once, even over a tool, a dialog or a person; never if its history would be lost",
    )
    for name, summary in (
        ("pin", "keep a session on its account, even at a wall"),
        ("unpin", "let a pinned session move again"),
    ):
        run = partial(_pin, name == "pin")
        parser = add(commands, name, summary, run, examples=f"ccswitch {name} %3")
        parser.add_argument("session", metavar="SESSION", help=_SESSION)
    parser = add(
        commands,
        "priority",
        "say how much a session matters when room is scarce",
        _priority,
        examples="ccswitch priority %3 low",
    )
    parser.add_argument("session", metavar="SESSION", help=_SESSION)
    parser.add_argument("level", choices=PRIORITIES, help=PRIORITY_HELP)
    details = "Meters are still read, and new sessions are still placed."
    add(commands, "pause", "move no session until `resume`", partial(_pause, True), details=details)
    add(
        commands,
        "resume",
        "allow moves again, after `pause` or failed resumes",
        partial(_pause, False),
    )
    parser = add(
        commands,
        "dismiss",
        "hide an alert for as long as it lasts",
        _dismiss,
        details="With no argument, this lists the alerts and their keys.",
        examples="""
            ccswitch dismiss
            ccswitch dismiss relaunch-failed
            ccswitch dismiss --all
        """,
    )
    parser.add_argument("alerts", nargs="*", metavar="ALERT", help="a key, or either half of one")
    parser.add_argument("--all", action="store_true", help="every one that there is now")
    parser = add(
        commands,
        "adopt",
        "take over a client that is already running in tmux",
        _adopt,
        details="When it is next idle it is restarted through the gate, in the same conversation. "
        "With no argument, this lists the clients that could be adopted.",
        examples="""
            ccswitch adopt
            ccswitch adopt %3
            ccswitch adopt --all
        """,
    )
    parser.add_argument("sessions", nargs="*", metavar="SESSION", help=f"{_SESSION}, or a pid")
    parser.add_argument("--all", action="store_true", help="every one that can be")
    parser.add_argument("--json", action="store_true", help="only list them, as JSON")
    _add_request(parser)


def _add_request(parser: Parser) -> None:
    parser.add_argument("--to", metavar="ACCOUNT", help="default: the best other account")
    parser.add_argument(
        "--now",
        action="store_true",
        help="at its next tool boundary, ending any background work; never over a dialog",
    )


def _move(args: Args) -> int:
    from ccswitch_core.facts import Request
    from ccswitch_io.operate import steering

    request = Request(to=args.to, at_once=args.now or args.force, forced=args.force)
    said = steering.move(Home.locate(), args.session, request)
    print(output.wrapped(said, "", "  "))
    return Exit.OK


def _pin(pinned: bool, args: Args) -> int:
    from ccswitch_io.operate import steering

    session = steering.set_pinned(Home.locate(), args.session, pinned)
    outcome = f"stays on {session.account}" if pinned else "may move again"
    print(printable(f"{session.label} {outcome}."))
    return Exit.OK


def _priority(args: Args) -> int:
    from ccswitch_core.facts import Priority
    from ccswitch_io.operate import steering

    session = steering.set_priority(Home.locate(), args.session, Priority(args.level))
    print(printable(f"{session.label} has {args.level} priority."))
    return Exit.OK


def _pause(paused: bool, _: Args) -> int:
    from ccswitch_io.operate import steering

    steering.set_paused(Home.locate(), paused)
    print("Paused. Nothing is moved or healed until: ccswitch resume" if paused else "Resumed.")
    return Exit.OK


def _dismiss(args: Args) -> int:
    from ccswitch_io.operate import steering

    home = Home.locate()
    if args.all or args.alerts:
        keys = steering.dismiss(home, [] if args.all else args.alerts)
        lines = [f"Dismissed {printable(key)}." for key in keys]
    else:
        lines = steering.alert_lines(home)
    print("\n".join(lines) or "There is no alert.")
    return Exit.OK


def _adopt(args: Args) -> int:
    from ccswitch_core.facts import Request
    from ccswitch_io.operate import adopt

    if args.json and (args.all or args.sessions):
        raise Problem("--json only lists clients, so it takes no SESSION or --all")
    request = Request(to=args.to, at_once=args.now)
    return adopt.run(Home.locate(), args.sessions, request, every=args.all, as_json=args.json)
