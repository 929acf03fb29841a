"""What runs in the pane after the kill: sees the old client off, and starts the next.

It needs neither the lock nor the log. The dispatcher left all that it needs in the new launch's
folder, so a session that was killed comes back whatever has become of those.
"""

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import NoReturn

from attrs import evolve as replace

from ccswitch_core.events import Launched
from ccswitch_io.adapters import processes
from ccswitch_io.base import files
from ccswitch_io.base.clock import now_ms
from ccswitch_io.client import endpoint, resume_command, start
from ccswitch_io.client.locate import transcript_of
from ccswitch_io.client.route import Route
from ccswitch_io.config import config_file, tokens
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Exit, Problem, printable
from ccswitch_io.ipc import mailbox
from ccswitch_io.store import launches, spool
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Handover, Record

# The old client's own SessionEnd hooks get this long after the hang-up.
PATIENCE_S = 5


def found_as_here() -> list[str]:
    """A pane has the tmux server's environment, which may lack what leads Python to ccswitch."""
    names = ("PYTHONPATH", "PYTHONUSERBASE")
    paths = [f"{name}={os.environ[name]}" for name in names if os.environ.get(name)]
    return ["/usr/bin/env", *paths] if paths else []


def pane_command(folder: Path, conversation: str) -> list[str]:
    gate = [sys.executable, "-P", "-m", "ccswitch_io", "exec", "--move", str(folder)]
    script = Path(__file__).parent.with_name("pane.sh")
    return [
        *found_as_here(),
        "/bin/sh",
        str(script),
        str(folder),
        *gate,
        "--",
        "claude",
        "--resume",
        conversation,
    ]


def run(folder: Path) -> NoReturn:
    record, handover = launches.record(folder), launches.handover(folder)
    if record is None or handover is None:
        raise Problem("this move is over, so there is nothing to resume", Exit.FAILED)
    home = launches.home_of(folder, record)
    settings, _ = config_file.in_force(home)
    _see_off(handover)
    route = checked_route(home, settings, record)
    token = tokens.read(
        home, handover.account, settings.token_commands.get(handover.account), record.env
    )
    os.chdir(record.folder)
    old = launches.folder_of(home, handover.old.session, handover.old.number)
    # From the old launch's command, so that a second try starts where the first did.
    words = (launches.record(old) or record).command[1:]
    path = transcript_of(old, record, handover.conversation)
    flags = resume_command.flags(words, old, path, handover.screen_mode)
    record = replace(
        record,
        command=[record.command[0], *flags.words],
        resumed=handover.conversation,
        resumed_bytes=path.stat().st_size if path else 0,
    )
    # If the disk has just filled, the old file still has the user's own settings.
    settings_path = str(launches.settings_of(old))
    with contextlib.suppress(OSError):
        settings_path = start.write_settings(folder, record, route, settings)
    with contextlib.suppress(OSError):
        _announce(folder, record, handover)
    # A session that has said nothing has no transcript, and only `--session-id` brings it back.
    which = ["--resume" if path else "--session-id", handover.conversation]
    flags = flags._replace(plain=(handover.prompt,) if handover.prompt else ())
    argv = [record.command[0], *which, "--settings", settings_path, *flags.words]
    start.become(argv, record.env, token)


def checked_route(home: Home, settings: Config, record: Record) -> Route:
    """Asked before the kill and again after it, since a settings file may change at any time."""
    route = Route.of_record(record)
    if cause := route.no_token(endpoint.of(home, settings, route.sources)):
        raise Problem(f"it may no longer have a token: {cause}", Exit.FAILED)
    return route


def _see_off(handover: Handover) -> None:
    """tmux only hangs up. Two clients must never write one conversation."""
    old = handover.old
    # A wrapper's child is known by its pid alone, so it counts only while the wrapper lives.
    wrapped = handover.old_client_pid != old.pid and processes.is_running(old.pid, old.birth)
    child_birth = processes.birth(handover.old_client_pid) if wrapped else None
    for pid, born in ((old.pid, old.birth), (handover.old_client_pid, child_birth)):
        if born is not None and not processes.end(pid, born, PATIENCE_S):
            raise Problem(f"the old client (pid {pid}) will not exit", Exit.FAILED)


def _announce(folder: Path, record: Record, handover: Handover) -> None:
    launches.write(folder, record)
    launch = replace(
        handover.old,
        number=handover.old.number + 1,
        pid=os.getpid(),
        birth=processes.birth(os.getpid()) or 0,
        at_ms=now_ms(),
        folder=record.folder,
        conversation=handover.conversation,
    )
    spool.put(launches.home_of(folder, record), Launched(launch=launch, account=handover.account))
    notice = {"systemMessage": printable(handover.notice)}
    files.replace(folder / mailbox.NOTICE, json.dumps(notice).encode())
