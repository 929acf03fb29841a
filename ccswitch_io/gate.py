"""`ccswitch exec`: asks the core for an account, then becomes the command."""

import os
import shutil
from collections.abc import Sequence
from typing import NoReturn

from attrs import evolve

from ccswitch_io import describing, launching
from ccswitch_io.admission import admit
from ccswitch_io.client import arguments, environment
from ccswitch_io.errors import Exit, Problem, describe, say
from ccswitch_io.store import config, endpoint, launches
from ccswitch_io.store.config import Config
from ccswitch_io.store.home import Home


def run(home: Home, command: Sequence[str], account: str | None, wait: bool) -> NoReturn:
    given = arguments.parse(command[1:]) if arguments.is_client(command[0]) else None
    if given and given.starts_no_session:
        launching.become(command, os.environ)
    settings_now = config.load(home)
    _check(settings_now, command[0], account)
    cleared = _check_credentials(home, settings_now)
    record = describing.record(home, command, given, os.getcwd(), os.environ)
    launch = describing.launch(os.getpid(), record, given)
    if not (launch.fixed or os.isatty(1)):
        launch = evolve(launch, fixed="its output is not a terminal")
    launch, token = admit(home, settings_now, launch, account, wait)
    folder = launches.folder_of(home, launch.session, launch.number)
    if cleared:
        say(f"{' and '.join(cleared)} would outrank the account's token, and will not be passed on")
    if given is None:
        launching.become(command, record.env, token)
    words = list(command[1:])
    try:
        launches.write(folder, record)
        path, warnings = launching.write_settings(folder, record, settings_now)
        words = arguments.with_settings(words, path)
    except OSError as error:
        warnings = [f"this session cannot be moved: {describe(error)}"]
    if launch.fixed:
        warnings.append(f"this session cannot be moved: {launch.fixed}")
    elif launch.resume_dialog:
        warnings.append(f"this session will be moved only from a wall: {launch.resume_dialog}")
    for warning in warnings:
        say(warning)
    launching.become([command[0], *words], record.env, token)


def _check(settings_now: Config, program: str, account: str | None) -> None:
    accounts = settings_now.policy.accounts
    if account is not None:
        settings_now.check_account(account)
        if not accounts[account].enabled:
            raise Problem(f"{account} is disabled; to use it: ccswitch account enable {account}")
    if not accounts:
        raise Problem("there are no accounts yet; add one with: ccswitch account add NAME")
    if not shutil.which(program):
        if os.path.lexists(program) and "/" in program:
            raise Problem(f"{program} is not a program that can be run", Exit.CANNOT_RUN)
        raise Problem(f"{program}: command not found", Exit.NOT_FOUND)


def _check_credentials(home: Home, settings_now: Config) -> list[str]:
    """The variables to be cleared. With an address of their own they mean another service."""
    cleared = [name for name in environment.OUTRANKING if os.environ.get(name)]
    elsewhere = endpoint.named_by(os.environ) not in (
        endpoint.of(home, settings_now),
        endpoint.PUBLIC_API,
    )
    if cleared and elsewhere:
        raise Problem(
            f"ANTHROPIC_BASE_URL and {cleared[0]} name another service, which must not get a "
            "subscription's token; unset them, or run `command claude`"
        )
    return cleared
