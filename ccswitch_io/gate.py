"""`ccswitch exec`: asks the core for an account, then becomes the command."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from typing import NoReturn

from attrs import evolve

from ccswitch_core.facts import Launch
from ccswitch_io import launching
from ccswitch_io.adapters import processes
from ccswitch_io.admission import admit
from ccswitch_io.client import arguments, environment, settings
from ccswitch_io.client.arguments import Arguments
from ccswitch_io.clock import now_ms
from ccswitch_io.errors import Exit, Problem, describe, say
from ccswitch_io.hook.quickjson import as_name
from ccswitch_io.store import config, launches
from ccswitch_io.store.config import Config
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Record


def run(home: Home, command: Sequence[str], account: str | None, wait: bool) -> NoReturn:
    given = arguments.parse(command[1:]) if arguments.is_client(command[0]) else None
    if given and given.starts_no_session:
        launching.become(command, os.environ)
    settings_now = config.load(home)
    _check(settings_now, command[0], account)
    record = _record(home, command, given)
    launch, token = admit(home, settings_now, _launch(record, given), account, wait)
    folder = launches.folder_of(home, launch.session, launch.number)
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


def _record(home: Home, command: Sequence[str], given: Arguments | None) -> Record:
    folder = os.getcwd()
    tmux = shutil.which("tmux")
    return Record(
        config_dir=str(home.config_dir),
        command=list(command),
        folder=folder,
        env=environment.without_credentials(os.environ),
        settings=_own_settings(home, given.last("--settings") if given else None, folder),
        # In full, since the tick's PATH is bare.
        tmux=tmux and os.path.abspath(tmux),
        socket=os.environ.get("TMUX", "").rsplit(",", 2)[0] or None,
    )


def _own_settings(home: Home, value: str | None, folder: str) -> str:
    """The command that the client prints on exit names an earlier launch's file, hooks and all."""
    if value and os.path.dirname(value) == str(home.settings):
        name = os.path.basename(value).removesuffix(".json")
        if earlier := launches.record(home.launches / name):
            return earlier.settings
    return json.dumps(settings.given(value, folder))


def _launch(record: Record, given: Arguments | None) -> Launch:
    pane = os.environ.get("TMUX_PANE", "")
    launch = Launch(
        session=os.urandom(4).hex(),
        number=1,
        pid=os.getpid(),
        birth=processes.birth(os.getpid()) or 0,
        at_ms=now_ms(),
        folder=record.folder,
        pane=pane if record.socket and re.fullmatch(r"%\d+", pane) else None,
    )
    if given is None:
        return evolve(launch, fixed="it is not Claude Code")
    return evolve(
        launch,
        conversation=as_name(given.last("--session-id")),
        model=given.last("--model"),
        fixed=_why_fixed(record, launch, given),
        resume_dialog=settings.resume_dialog(given, record.env, record.folder),
    )


def _why_fixed(record: Record, launch: Launch, given: Arguments) -> str | None:
    if given.has("-p", "--print"):
        return "it runs with -p"
    if launch.pane is None:
        return "it is not in tmux"
    if record.tmux is None:
        return "tmux is not on its PATH"
    elsewhere = ("--bg", "--background", "--cloud", "--desktop", "--tmux")
    if flag := next(filter(given.has, (*elsewhere, "--no-session-persistence")), None):
        return f"it runs with {flag}"
    return None if os.isatty(1) else "its output is not a terminal"
