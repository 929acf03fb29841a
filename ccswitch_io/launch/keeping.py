"""Splits the gate in two: this pid becomes the keeper, and its child goes on to be the client."""

import json
import os
import signal
from collections.abc import Sequence
from pathlib import Path

from ccswitch_io.client import arguments
from ccswitch_io.ipc import spawn
from ccswitch_io.keeper import relay, signals
from ccswitch_io.store import launches
from ccswitch_io.store.launches import Record
from ccswitch_io.terminal import device


def _manner(record: Record) -> str:
    """What the relay of a headless session is to pass on."""
    is_framed = arguments.parse(record.command[1:]).last("--output-format") == "stream-json"
    return relay.STREAM if record.streamed else relay.FRAMES if is_framed else relay.WHOLE


def fork(
    folder: Path,
    record: Record,
    lock: int | None = None,
    wishes: Sequence[str] = (),
    *,
    confirms_settings: bool = False,
) -> None:
    """Makes this pid the keeper, and returns in its child.

    `lock` shows that the session runs, and `wishes` are the flags that `exec` was given.
    """
    own_group = not record.headless and device.is_whole_job()
    modes = None if record.headless else device.modes()
    plan = {"launch": str(folder), "own_group": own_group, "modes": modes, "lock": lock}
    plan |= {"shell": True} if record.shell else {}
    manner = _manner(record) if record.headless else None
    ends, streams = relay.pipes(manner) if manner else ([], {})
    if manner:
        plan |= {"output": manner, "pipes": ends, "confirms_settings": confirms_settings}
    # They wait until the keeper is there to take them.
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, signals.WATCHED)
    if client := os.fork():
        for fd in ends:
            os.set_inheritable(fd, True)
        argv = spawn.keeper(*_as_typed(folder, record, wishes))
        told = {spawn.PLAN: json.dumps({**plan, "client": client})}
        os.execve(argv[0], argv, record.env | told)
    if lock is not None:
        os.close(lock)
    for fd in ends:
        os.close(fd)
    for number, fd in streams.items():
        os.dup2(fd, number)
    if own_group:
        os.setpgid(0, 0)
        device.hand_over(os.getppid(), os.getpid())
    signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)


def _as_typed(folder: Path, record: Record, wishes: Sequence[str]) -> list[str]:
    """The arguments of `exec` that start such a session. Tools save them, and run them again."""
    words = record.command[1:]
    if arguments.parse(words).has("--settings"):
        words = arguments.with_settings(words, str(launches.settings_of(folder)))  # may be secret
    pool = ["--pool", record.pool] if record.pool else []
    return [*pool, *wishes, "--", record.command[0], *words]
