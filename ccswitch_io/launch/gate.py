"""`ccswitch exec`: asks the core for an account, then runs the command."""

import os
import shutil
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn, TypeVar

from attrs import evolve as replace

from ccswitch_core.assess.pools import pool_of
from ccswitch_core.facts import Priority
from ccswitch_core.policy import Pool
from ccswitch_io.adapters import processes
from ccswitch_io.client import (
    arguments,
    endpoint,
    environment,
    program,
    settings,
    sources,
    start,
    wrapper,
)
from ccswitch_io.client.arguments import Arguments
from ccswitch_io.client.route import Route, warnings
from ccswitch_io.config import config_file
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Exit, Problem, describe, printable, say
from ccswitch_io.hook import fence, resumed
from ccswitch_io.ipc import alive
from ccswitch_io.launch import description, keeping, origins, own_login, programs
from ccswitch_io.launch.admission import admit
from ccswitch_io.restore import surroundings
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home

_SERVERS = ("tmux", "screen", "zellij", "byobu")
_PRIORITIES = {each.value: each for each in Priority}
_SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)
_T = TypeVar("_T")


class Wishes(NamedTuple):
    account: str | None = None
    pool: str | None = None
    # These two are None where the pool is to decide.
    priority: Priority | None = None
    pin: bool = False
    wait: bool | None = None

    @classmethod
    def of(
        cls, account: str | None, pool: str | None, priority: str | None, *, pin: bool, wait: bool
    ) -> "Wishes":
        """From the flags of `exec`, or else from the variables, which reach through a shim."""
        level = Priority(priority) if priority else _variable("CCSWITCH_PRIORITY", _PRIORITIES)
        return cls(account, pool, level, pin, wait or _variable("CCSWITCH_WAIT", _SWITCH))

    @property
    def words(self) -> list[str]:
        """As flags of `exec`. An account is only for the first placement, unless it is pinned."""
        return [
            *(["--account", self.account] if self.account and self.pin else []),
            *(["--priority", self.priority.value] if self.priority else []),
            *["--pin"] * self.pin,
            *["--wait"] * bool(self.wait),
        ]


def _variable(name: str, meanings: Mapping[str, _T]) -> _T | None:
    if (word := os.environ.get(name, "").strip().lower()) and word not in meanings:
        say(f"{name} must be one of: {', '.join(meanings)}")
        # A shim would answer a `Problem` by starting the client on its own login.
        raise SystemExit(Exit.USAGE)
    return meanings.get(word)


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
    if given and program.passed(os.environ):
        start.become(command, os.environ)
    if given and given.starts_no_session:
        if config_file.mentions_pools(home):
            own_login.check_subcommand(command, given)
        start.become(command, os.environ)
    config, broken = config_file.in_force(home)
    typed, command = command, programs.with_settings_as_a_flag(command, given)
    given, confirms_settings = given and arguments.parse(command[1:]), command != typed
    own = description.own_settings(home, given, os.getcwd())
    route = Route.of(os.environ, os.getcwd(), given, own)
    in_force = endpoint.of(home, config, route.sources)
    terminal = os.ttyname(1) if os.isatty(1) else None
    record = description.record(home, command, own, route, terminal)
    record = origins.noted(config.policy, record, wishes.pool, origins.of_starter())
    record = surroundings.noted(record)
    launch = replace(
        description.launch(os.getpid(), record, given, kept=given is not None),
        pinned=wishes.pin,
        confined=surroundings.confinement(record, os.getpid()),
    )
    place = None
    if config.policy.pools:
        record, launch, place = origins.bound(home, config.policy, record, launch, wishes.pool)
    pool = pool_of(config.policy, launch)
    usual = config.policy.pools.get(pool or "", Pool())
    waits = usual.wait if wishes.wait is None else wishes.wait
    launch = replace(launch, priority=wishes.priority or Priority(usual.priority), waits=waits)
    chosen = own_login.chosen(home) if given and not wishes.account else None
    cause, is_kept = route.no_token(in_force), chosen and not pool and own_login.is_kept(home)
    if place and broken:
        raise Problem(broken)
    if place and given:
        hooked = not (cause or is_kept or sources.setting(route.sources, "disableAllHooks"))
        _check_for_pools(given, pool, hooked=hooked)
    if cause:
        _run_untouched(typed, wishes.account, pool, cause, _without_token(os.environ))
    if chosen and is_kept:
        _run_untouched(typed, None, None, chosen, os.environ)
    if broken:
        raise Problem(broken)
    _check(config, command[0], wishes.account)

    if given and record.headless and not launch.fixed:
        launch, record = programs.with_a_known_conversation(launch, record, route)
    placed, token = admit(home, config, launch, wishes.account)
    lock = alive.hold(str(home.state), launch.session)
    launch = placed.launch
    folder = launches.folder_of(home, launch)
    said = [*warnings(route, in_force)]
    said += [f"{chosen}, but this session runs on {placed.account}"] if chosen else []
    # A caller may parse both streams, so it is told only at a wall, if that will be seen here.
    if given and launch.fixed and (given.has("--bg", "--background") or not record.headless):
        said.append(f"this session cannot be moved: {launch.fixed}")
    for warning in said:
        say(warning)
    if lock is not None:
        os.set_inheritable(lock, True)
    env = start.variables(folder, record, placed.account, token)
    if given is None:
        start.become(command, env)

    keeping.fork(folder, record, lock, wishes.words, confirms_settings=confirms_settings)
    words = record.command[1:]
    try:
        launches.write(folder, replace(record, child=processes.own()))
        if place:
            fence.note_checked(folder, place)
        if said and not record.headless:
            resumed.leave_notice(folder, printable(f"ccswitch: {'. '.join(said)}"))
        ours = settings.write(folder, record, route, config.auto_continue_at_limit)
        words = arguments.with_settings(words, ours)
        wrapper.watch(folder, record, route, config)
    except OSError as error:
        if place:
            raise Problem(f"its pool could not be kept: {describe(error)}") from None
        say(f"this session cannot be moved: {describe(error)}")
    start.become([command[0], *words], env)


def _check_for_pools(given: Arguments, pool: str | None, *, hooked: bool) -> None:
    is_a_search = given.has("-r", "--resume", "--from-pr") and not given.resumed
    if is_a_search and not hooked:
        raise Problem(
            "no hook could check this launch's pool, so give --resume a conversation's id"
        )
    if pool and given.has("--bg", "--background"):
        raise Problem(f"this launch belongs to pool {pool}, but --bg may run it on any account")


def _run_untouched(
    command: Sequence[str],
    account: str | None,
    pool: str | None,
    cause: str,
    env: Mapping[str, str],
) -> NoReturn:
    if account:
        raise Problem(f"this launch cannot use --account {account}: {cause}")
    if pool:
        raise Problem(f"this launch belongs to pool {pool}, but cannot use its accounts: {cause}")
    say(f"this launch gets no token and is not managed: {cause}")
    start.become(command, environment.without_session(env))


def _without_token(env: Mapping[str, str]) -> dict[str, str]:
    """A gate further up may have left one here."""
    ours = environment.is_subscription_token(env.get(environment.TOKEN, ""))
    return {name: value for name, value in env.items() if not (ours and name == environment.TOKEN)}


def _check(settings_now: Config, name: str, account: str | None) -> None:
    accounts = settings_now.policy.accounts
    if os.path.basename(name) in _SERVERS:
        raise Problem(f"{name} would hand the token to every later pane; run ccswitch inside it")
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
