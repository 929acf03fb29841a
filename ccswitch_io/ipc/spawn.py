"""Starts ccswitch's own programs so that they outlive the client, now or at a set time."""

from __future__ import annotations

import os
import sys
import time

from ccswitch_io.base import clock, objects
from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# How often a sleeper checks that it is still wanted, and that the machine has not slept.
_NAP_S = 2
PLAN = "CCSWITCH_PLAN"
# Python ignores SIGPIPE and SIGXFSZ, and an ignored signal stays ignored across exec. They are
# given by number, since `signal` is slow to import.
IGNORED_BY_PYTHON = (13, 25)


def _by_path(program: str, *args: str) -> list[str]:
    package = os.path.dirname(os.path.dirname(__file__))
    return [sys.executable, "-I", "-S", f"{package}/{program}", *args]


def command(*args: str) -> list[str]:
    """The command that starts this installation's hook program, by its fastest way in."""
    return _by_path("hook/ccswitch-hook", *args)


def keeper(*args: str) -> list[str]:
    """The command that starts this installation's keeper. Its plan goes in the variable `PLAN`."""
    return _by_path("keeper/ccswitch-keeper", *args)


def parts() -> list[str]:
    """The files that exist for as long as this installation does."""
    return [sys.executable, command()[-1]]


def latest(state: str, *args: str) -> list[str]:
    """The command that runs the hook or a module of the installation that last ran a step."""
    return ["/bin/sh", f"{state}/{mailbox.LATEST}", *args]


def _is_superseded(state: str) -> bool:
    """True if another installation ran the last step, and has not been removed."""
    try:
        with open(f"{state}/{mailbox.LATEST}", "rb") as script:
            theirs = objects.loads(script.readline().removeprefix(b"#")).get("parts", parts())
    except OSError:
        return False
    return theirs != parts() and all(map(os.path.exists, theirs))


def can_step(state: str) -> bool:
    """True unless ccswitch has been removed, which a keeper may outlive."""
    is_there = os.path.exists(command()[-1]) or _is_superseded(state)
    return is_there and os.path.exists(latest(state)[1])


def worker(state: str, config_dir: str) -> list[str]:
    """The command for a step. It prefers the latest installation, whose log may be newer."""
    words = ["ccswitch_io.worker", state, config_dir]
    return latest(state, *words) if _is_superseded(state) else [sys.executable, "-P", "-m", *words]


def aside(work: Callable[[], object], stdin: int | None = None) -> None:
    """Does the work in a detached process.

    It forks twice, since a client that ends kills a hook's descendants, even in a new session.
    """
    if child := os.fork():
        try:  # noqa: SIM105 (a hook has no time to import contextlib)
            os.waitpid(child, 0)
        except ChildProcessError:
            pass  # the keeper's other thread has reaped it
        return
    try:
        os.setsid()
        if os.fork() == 0:
            null = os.open(os.devnull, os.O_RDWR)
            for fd, source in enumerate((null if stdin is None else stdin, null, null)):
                os.dup2(source, fd)
            os.closerange(3, 256)
            os.chdir("/")
            import signal

            signal.pthread_sigmask(signal.SIG_SETMASK, ())  # the keeper blocks them all
            work()
    finally:
        os._exit(0)


def detach(argv: list[str], env: dict[str, str] | None = None, stdin: int | None = None) -> None:
    """Runs a program aside. If this process ignores the variables for Python, so does that."""
    if env is None:
        ignores = bool(sys.flags.ignore_environment and not sys.flags.isolated)
        env = _without_pythons(dict(os.environ)) if ignores else dict(os.environ)
    aside(lambda: os.execve(argv[0], argv, env), stdin)


def _without_pythons(env: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in ("PYTHONPATH", "PYTHONHOME")}


def step(state: str, config_dir: str, env: dict[str, str] | None = None) -> bool:
    """Start a step, unless one is starting that has not looked at anything yet. True if it did.

    The worker inherits the lock on `pending` as its standard input, and drops it when it looks.
    """
    import fcntl

    pending = os.open(f"{state}/pending", os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(pending, fcntl.LOCK_EX | fcntl.LOCK_NB)
        detach(worker(state, config_dir), env, stdin=pending)
    except BlockingIOError:
        return False
    finally:
        os.close(pending)
    return True


def step_for(launch: str) -> bool:
    """Starts a step in the launch's own environment, since a project can add to a hook's."""
    record = mailbox.RECORD.read(launch)
    env = _without_pythons(record["env"]) if record.get("isolated") else record["env"]
    return step(mailbox.state_of(launch), record["config_dir"], env)


def sleep_then_step(at_ms: int, state: str, config_dir: str) -> None:
    while mailbox.WAKE.read(state).get("at_ms") == at_ms:
        left_s = (at_ms - clock.now_ms()) / 1000
        if left_s <= 0:
            step(state, config_dir)
            return
        time.sleep(min(left_s, _NAP_S))
