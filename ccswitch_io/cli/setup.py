"""`init`, `service`, `shim`, `doctor` and `uninstall`."""

import argparse
import sys
from pathlib import Path

from ccswitch_io.cli.parser import Args, Commands, Parser, add, add_json
from ccswitch_io.errors import Exit, printable
from ccswitch_io.store.home import Home


def register(commands: Commands) -> None:
    _register_init(commands)
    _register_service(commands)
    _register_shim(commands)
    doctor = add(
        commands,
        "doctor",
        "check the set-up, and name the fix for each fault",
        _doctor,
        details="It makes no request and writes nothing, but it runs each token_command. "
        "Exits 1 if there is a problem, and 0 if there are only warnings.",
        examples="""
            ccswitch doctor
            ccswitch doctor --json | jq '.findings[] | select(.level == "problem")'
        """,
    )
    add_json(doctor)
    _register_uninstall(commands)


def _register_init(commands: Commands) -> None:
    parser = add(
        commands,
        "init",
        "set up accounts, the service and your shell",
        _init,
        details="It is safe to run again. It edits no shell file and no setting of Claude "
        "Code's, and without a terminal it asks nothing.",
        examples="""
            ccswitch init
            ccswitch init --yes --account work=work.token --account home=- <home.token
            ccswitch init --yes --no-probe --token-command 'work=pass show claude/work'
        """,
    )
    parser.add_argument("-y", "--yes", action="store_true", help="ask nothing; take the defaults")
    for flag, metavar, summary in (
        ("--account", "NAME=FILE", "add an account whose token is in FILE (- for standard input)"),
        ("--token-command", "NAME=COMMAND", "add an account whose token COMMAND prints"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=summary)
    parser.add_argument("--replace", action="store_true", help="let those replace older tokens")
    for flag, summary in (
        ("--probe", "read usage with one-token requests (default: as it is, at first on)"),
        ("--service", "install the service (default: yes, if the system has a manager)"),
        ("--shim", "put a `claude` on PATH that goes through ccswitch (default: ask, else no)"),
        ("--drill", "run `fleet-e2e --switch --live` at the end (default: no)"),
    ):
        parser.add_argument(flag, action=argparse.BooleanOptionalAction, help=summary)
    _add_manager(parser)


def _register_service(commands: Commands) -> None:
    group = add(commands, "service", "run the tick every minute, with launchd or systemd")
    verbs = group.add_subparsers(title="subcommands", metavar="SUBCOMMAND")
    for verb, summary, run, details in (
        (
            "install",
            "write the job and start it",
            _install,
            "Run it again after you move ccswitch, or change PATH or a proxy. It also sends probes "
            "to this shell's ANTHROPIC_BASE_URL, unless that has a key of its own. "
            "With neither manager, keep `ccswitch-tick --loop` running instead.",
        ),
        ("uninstall", "stop the job and remove it", _uninstall, "Tokens, config and log are kept."),
        ("status", "say whether the job runs", _status, "Exits 1 if it does not."),
        ("print", "write the job's definition to standard output", _print, "It works anywhere."),
    ):
        examples = f"ccswitch service {verb}\nccswitch service {verb} --launchd"
        parser = add(verbs, verb, summary, run, details=details, examples=examples)
        _add_manager(parser)
        if run is _status:
            add_json(parser)


def _register_shim(commands: Commands) -> None:
    group = add(commands, "shim", "put a `claude` on PATH that goes through ccswitch")
    verbs = group.add_subparsers(title="subcommands", metavar="SUBCOMMAND")
    parser = add(
        verbs,
        "install",
        "write the shim",
        _install_shim,
        details="Scripts, `tmux new-window claude` and cron reach it, which an alias does not. If "
        "ccswitch is broken or gone, it runs the real client. Run this again after you move "
        "ccswitch.",
        examples="ccswitch shim install\nccswitch shim install --dir ~/scripts",
    )
    parser.add_argument(
        "--dir",
        type=Path,
        help="default: ~/.local/bin or ~/bin if it comes before the client on PATH, "
        "or else a folder of ccswitch's",
    )
    add(verbs, "uninstall", "remove the shim", _uninstall_shim, examples="ccswitch shim uninstall")


def _register_uninstall(commands: Commands) -> None:
    parser = add(
        commands,
        "uninstall",
        "remove the service and the shim, and say what is left to do",
        _uninstall_all,
        details="It deletes what was kept to restore lost sessions. It keeps tokens, config and "
        "log, ends no session and edits no shell file. It is safe to run again. Exits 1 if a part "
        "failed.",
        examples="ccswitch uninstall\nccswitch uninstall --purge",
    )
    parser.add_argument(
        "--purge", action="store_true", help="delete tokens, config and log too, if no session runs"
    )


def _uninstall_all(args: Args) -> int:
    from ccswitch_io.operate import uninstall

    return uninstall.run(Home.locate(), purge=args.purge)


def _install_shim(args: Args) -> int:
    from ccswitch_io.operate import shim

    shim.explain(shim.install(Home.locate(), args.dir))
    return Exit.OK


def _uninstall_shim(_: Args) -> int:
    from ccswitch_io.operate import shim

    removed = [f"Removed {printable(str(path))}." for path in shim.uninstall(Home.locate())]
    print("\n".join(removed) or "There is no shim.")
    return Exit.OK


def _add_manager(parser: Parser) -> None:
    either = parser.add_mutually_exclusive_group()
    for name, default in (("launchd", "on macOS"), ("systemd", "elsewhere")):
        summary = f"use {name} (the default {default})"
        either.add_argument(
            f"--{name}", dest="manager", action="store_const", const=name, help=summary
        )


def _init(args: Args) -> int:
    from ccswitch_io.operate import init, service

    choices = init.Choices(
        token_files=init.pairs("--account", "FILE", args.account),
        token_commands=init.pairs("--token-command", "COMMAND", args.token_command),
        replace=args.replace,
        yes=args.yes,
        probe=args.probe,
        service=args.service,
        shim=args.shim,
        drill=args.drill,
        manager=service.choose(args.manager),
    )
    return init.run(Home.locate(), choices, _live_drill)


def _live_drill() -> None:
    from ccswitch_io.drill.fleet_e2e import live

    live.run(moves=True)


def _install(args: Args) -> int:
    from ccswitch_io.operate import service

    service.install(Home.locate(), service.choose(args.manager))
    return Exit.OK


def _uninstall(args: Args) -> int:
    from ccswitch_io.operate import service

    service.uninstall(Home.locate(), service.choose(args.manager))
    return Exit.OK


def _print(args: Args) -> int:
    from ccswitch_io.operate import service

    # As bytes, since a definition is UTF-8 whatever the locale.
    sys.stdout.buffer.write(service.definition(Home.locate(), service.choose(args.manager)))
    return Exit.OK


def _status(args: Args) -> int:
    from ccswitch_io.operate import service
    from ccswitch_io.operate.doctor import examine

    return examine.service_status(Home.locate(), service.choose(args.manager), as_json=args.json)


def _doctor(args: Args) -> int:
    from ccswitch_io.operate.doctor import examine

    return examine.doctor(Home.locate(), as_json=args.json)
