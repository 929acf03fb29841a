"""`ccswitch exec`: asks the core for an account, then runs the command."""

import os
import shutil
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from attrs import evolve as replace

from ccswitch_core.facts import Priority
from ccswitch_io.adapters import processes
from ccswitch_io.client import arguments, endpoint, environment, program, start
from ccswitch_io.client.route import Route, warnings
from ccswitch_io.config import config_file
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Exit, Problem, describe, say
from ccswitch_io.ipc import mailbox
from ccswitch_io.launch import description, keeping, origins, surroundings
from ccswitch_io.launch.admission import admit
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home


class Wishes(NamedTuple):
    account: str | None = None
    pool: str | None = None
    priority: Priority = Priority.NORMAL
    pin: bool = False
    wait: bool = False


def run(home: Home, command: Sequence[str], wishes: Wishes) -> NoReturn:
    try:
        _run(home, command, wishes)
    except Problem as problem:
        if not config_file.mentions_pools(home):
            raise
        # A shim answers a returned failure by starting the client on its own login, in no pool.
        say(str(problem))
        raise SystemExit(problem.code) from None


def _run(home: Home, command: Sequence[str], wishes: Wishes) -> NoReturn:
    given = arguments.parse(command[1:]) if arguments.is_client(command[0]) else None
    if given and (given.starts_no_session or program.passed(os.environ)):
        start.become(command, os.environ)
    settings_now, broken = config_file.in_force(home)
    own = description.own_settings(home, given, os.getcwd())
    route = Route.of(os.environ, os.getcwd(), given, own)
    in_force = endpoint.of(home, settings_now, route.sources)
    if cause := route.no_token(in_force):
        _run_untouched(command, wishes, cause)
    if broken:
        raise Problem(broken)
    _check(settings_now, command[0], wishes.account)
    terminal = os.ttyname(1) if os.isatty(1) else None
    record = replace(description.record(home, command, own, route, terminal), waits=wishes.wait)
    record = surroundings.noted(origins.noted(record, wishes.pool, os.environ))
    launch = replace(
        description.launch(os.getpid(), record, given, kept=given is not None),
        priority=wishes.priority,
        pinned=wishes.pin,
        confined=surroundings.confinement(record, os.getpid()),
    )
    placed, token = admit(home, settings_now, launch, wishes.account, wishes.wait)
    launch = placed.launch
    folder = launches.folder_of(home, launch)
    for warning in warnings(route, in_force):
        say(warning)
    env = start.variables(folder, record, placed.account, token)
    if given is None:
        start.become(command, env)
    if limit := launch.fixed and f"this session cannot be moved: {launch.fixed}":
        say(limit)
    manner = keeping.manner(given, movable=not launch.fixed) if record.headless else None
    keeping.fork(folder, record, manner)
    words = list(command[1:])
    try:
        launches.write(folder, replace(record, child=processes.own()))
        if limit and not record.headless:
            # The client's own screen soon covers what the gate has printed.
            mailbox.write(str(folder / mailbox.NOTICE), {"systemMessage": f"ccswitch: {limit}"})
        path = start.write_settings(folder, record, route, settings_now)
        words = arguments.with_settings(words, path)
    except OSError as error:
        say(f"this session cannot be moved: {describe(error)}")
    start.become([command[0], *words], env)


def _run_untouched(command: Sequence[str], wishes: Wishes, cause: str) -> NoReturn:
    for flag, name in (("--account", wishes.account), ("--pool", wishes.pool)):
        if name is not None:
            raise Problem(f"this launch cannot use {flag} {name}: {cause}")
    say(f"this launch gets no token and is not managed: {cause}")
    env = environment.without_session(os.environ)
    # A gate further up may have left one here.
    if environment.is_subscription_token(env.get(environment.TOKEN, "")):
        del env[environment.TOKEN]
    start.become(command, env)


def _check(settings_now: Config, name: str, account: str | None) -> None:
    accounts = settings_now.policy.accounts
    if account is not None:
        settings_now.check_account(account)
        if not accounts[account].enabled:
            raise Problem(f"{account} is disabled; to use it: ccswitch account enable {account}")
    if not accounts:
        raise Problem("there are no accounts yet; add one with: ccswitch account add NAME")
    if not (program.find(name, os.environ) if arguments.is_client(name) else shutil.which(name)):
        if os.path.lexists(name) and "/" in name and not program.is_shim(name):
            raise Problem(f"{name} is not a program that can be run", Exit.CANNOT_RUN)
        raise Problem(f"{name}: command not found", Exit.NOT_FOUND)
