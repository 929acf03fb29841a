"""The jobs on a terminal."""

import os
import shutil
from typing import NamedTuple

from ccswitch_io.base import commands

TIMEOUT_S = 5


class Job(NamedTuple):
    """A process on a terminal."""

    pid: int
    parent: int
    # True too if it has no controlling terminal, and so no job can be in front of it.
    foreground: bool
    stopped: bool


def on(tty: str) -> list[Job]:
    return listed("-t", tty.removeprefix("/dev/"))


def listed(*which: str) -> list[Job]:
    """Only `ps` tells, on every system, which job has another process's terminal."""
    ps = shutil.which("ps", path=os.defpath) or "ps"
    columns = [
        word for name in ("pid", "ppid", "pgid", "tpgid", "stat") for word in ("-o", f"{name}=")
    ]
    done = commands.run([ps, *columns, *which], timeout_s=TIMEOUT_S)
    rows = [line.split() for line in done.stdout.decode().splitlines()]
    return [
        Job(int(pid), int(parent), front in (group, "-1", "0"), "T" in stat)
        for pid, parent, group, front, stat in rows
    ]
