"""Describes a new session: the launch for the log, and the record for its relaunches."""

import json
import os
import re
import shutil
from collections.abc import Sequence

from attrs import evolve as replace

from ccswitch_core.facts import Launch
from ccswitch_io.adapters import processes
from ccswitch_io.base.clock import now_ms
from ccswitch_io.client import environment, settings
from ccswitch_io.client.arguments import Arguments
from ccswitch_io.client.route import Route
from ccswitch_io.client.sources import Settings
from ccswitch_io.ipc.objects import as_name
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Record

_ELSEWHERE = ("--bg", "--background", "--cloud", "--desktop", "--tmux", "--no-session-persistence")


def own_settings(home: Home, given: Arguments | None, folder: str) -> Settings:
    """The command that the client prints on exit names an earlier launch's file, hooks and all."""
    value = given.last("--settings") if given else None
    if value and os.path.dirname(value) == str(home.settings):
        name = os.path.basename(value).removesuffix(".json")
        if earlier := launches.record(home.launches / name):
            value = earlier.settings
    return settings.given(value, folder)


def record(home: Home, command: Sequence[str], own: Settings, way: Route) -> Record:
    env = way.sources[0].env
    tmux = shutil.which("tmux", path=env.get("PATH"))
    return Record(
        config_dir=str(home.config_dir),
        command=list(command),
        folder=way.folder,
        env=environment.without_credentials(env),
        settings=json.dumps(settings.without_credentials(own)),
        # In full, since the tick's PATH is bare.
        tmux=tmux and os.path.abspath(tmux),
        socket=env.get("TMUX", "").rsplit(",", 2)[0] or None,
        keys=way.passing_keys,
    )


def launch(pid: int, record: Record, given: Arguments | None) -> Launch:
    """`given` is None for a command that is not the client."""
    pane = record.env.get("TMUX_PANE", "")
    first = Launch(
        session=os.urandom(4).hex(),
        number=1,
        pid=pid,
        birth=processes.birth(pid) or 0,
        at_ms=now_ms(),
        folder=record.folder,
        pane=pane if record.socket and re.fullmatch(r"%\d+", pane) else None,
    )
    if given is None:
        return replace(first, fixed="it is not Claude Code")
    return replace(
        first,
        conversation=as_name(given.last("--session-id")),
        model=given.last("--model"),
        fixed=_why_fixed(record, first, given),
        resume_dialog=settings.resume_dialog(given, record.env, record.folder),
    )


def _why_fixed(record: Record, first: Launch, given: Arguments) -> str | None:
    if given.has("-p", "--print"):
        return "it runs with -p"
    if first.pane is None:
        return "it is not in tmux"
    if record.tmux is None:
        return "tmux is not on its PATH"
    flag = next(filter(given.has, _ELSEWHERE), None)
    return flag and f"it runs with {flag}"
