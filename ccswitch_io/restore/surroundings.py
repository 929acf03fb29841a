"""What a session has from whatever started it. A move keeps that, but a restore starts afresh."""

import contextlib
import os
import resource
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil
from attrs import evolve as replace

from ccswitch_io.adapters import processes
from ccswitch_io.client import environment
from ccswitch_io.errors import Exit, Problem, describe
from ccswitch_io.store.launches import Limits, Record

_RESOURCES = ("AS", "CORE", "CPU", "DATA", "FSIZE", "NOFILE", "NPROC", "RSS", "STACK")
_NAMESPACES = ("ns/mnt", "ns/net", "ns/user", "ns/pid", "root")
_PRIVILEGES = ("Uid", "Gid", "CapBnd", "NoNewPrivs", "Seccomp", "Seccomp_filters")


def noted(record: Record) -> Record:
    """The record, with this process's limits and with what started it."""
    return with_its_starter(replace(record, limits=_limits()), os.getpid())


def with_its_starter(record: Record, pid: int) -> Record:
    with contextlib.suppress(psutil.Error, OSError):
        server, parent = environment.tmux_server(record.env), psutil.Process(pid).parent()
        while parent and parent.pid != server:
            command = processes.command_line(parent.pid)
            if processes.is_a_prompt(command):
                return replace(record, typed_in=command[0])
            if not processes.runs_one_command(command):
                # A terminal's own window is no script. Its child leads a session.
                is_terminal = server is None and os.getsid(parent.pid) != os.getsid(pid)
                return replace(record, script=[] if is_terminal else command or ["(unknown)"])
            parent = parent.parent()
    return record


def _limits() -> Limits:
    os.umask(umask := os.umask(0o077))
    cpus = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
    return Limits(
        umask=umask,
        nice=os.getpriority(os.PRIO_PROCESS, 0),
        resources={
            name: [-1 if each == resource.RLIM_INFINITY else each for each in _limit(name)]
            for name in _RESOURCES
        },
        cpus=cpus if len(cpus) != os.cpu_count() else [],
    )


def _limit(name: str) -> tuple[int, int]:
    return resource.getrlimit(getattr(resource, f"RLIMIT_{name}"))


def set_up(limits: Limits) -> None:
    """Gives this process the limits. Where it already has a tighter one, that stays."""
    os.umask(limits.umask)
    try:
        if limits.nice > os.getpriority(os.PRIO_PROCESS, 0):
            os.setpriority(os.PRIO_PROCESS, 0, limits.nice)
        if limits.cpus and sys.platform == "linux":
            os.sched_setaffinity(0, limits.cpus)
        for name, (soft, hard) in limits.resources.items():
            most = _tightest(hard, _limit(name)[1])
            if (wanted := (_tightest(soft, most), most)) != _limit(name):
                resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), wanted)
    except (OSError, ValueError) as error:
        raise Problem(f"its limits cannot be set: {describe(error)}", Exit.FAILED) from None


def _tightest(*limits: int) -> int:
    finite = (each for each in limits if each not in (-1, resource.RLIM_INFINITY))
    return min(finite, default=resource.RLIM_INFINITY)


def confinement(record: Record, pid: int) -> str | None:
    """What confines the process and not its terminal's other programs. Only Linux shows that."""
    return next(_differences(pid, environment.tmux_server(record.env) or os.getsid(pid)), None)


def _differences(pid: int, other: int) -> Iterator[str]:
    own, theirs = Path(f"/proc/{pid}"), Path(f"/proc/{other}")
    for name in _NAMESPACES:
        with contextlib.suppress(OSError):
            if (own / name).readlink() != (theirs / name).readlink():
                yield "in a sandbox"
    with contextlib.suppress(OSError):
        if _privileges(own) != _privileges(theirs):
            yield "with other privileges than its terminal's"
        group = (own / "cgroup").read_bytes()
        # With systemd, tmux gives each pane a group.
        if group != (theirs / "cgroup").read_bytes() and b"/tmux-spawn-" not in group:
            yield "in a control group of its own"


def _privileges(process: Path) -> list[str]:
    lines = (process / "status").read_text(errors="replace").splitlines()
    return [line for line in lines if line.partition(":")[0] in _PRIVILEGES]
