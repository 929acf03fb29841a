"""Starts steps that outlive the client, now or at a set time."""

from __future__ import annotations

import os
import sys
import time

from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# How often a sleeper checks that it is still wanted, and that the machine has not slept.
_NAP_S = 2
PLAN = "CCSWITCH_PLAN"


def command(*args: str) -> list[str]:
    """The hook program, by its fastest way in."""
    package = os.path.dirname(os.path.dirname(__file__))
    return [sys.executable, "-I", "-S", f"{package}/hook/ccswitch-hook", *args]


def keeper(*args: str) -> list[str]:
    """Its plan is in the variable `PLAN`, or else is its only argument."""
    package = os.path.dirname(os.path.dirname(__file__))
    return [sys.executable, "-I", "-S", f"{package}/keeper/ccswitch-keeper", *args]


def installed(state: str, *args: str) -> list[str]:
    """The hook or a module of whichever ccswitch last ran a step: see `store.installation`."""
    return ["/bin/sh", f"{state}/{mailbox.RUN}", *args]


def can_step(state: str) -> bool:
    """False once ccswitch has been removed. A keeper may outlive the installation that it is of."""
    with open(f"{state}/{mailbox.RUN}", "rb") as script:
        return os.path.exists(own := command()[-1]) or os.fsencode(own) not in script.read()


def worker(state: str, config_dir: str) -> list[str]:
    if not os.path.exists(command()[-1]):
        return installed(state, "ccswitch_io.worker", state, config_dir)
    return [sys.executable, "-P", "-m", "ccswitch_io.worker", state, config_dir]


def aside(work: Callable[[], object], stdin: int | None = None) -> None:
    """Forks twice: a client that ends kills a hook's descendants, even those in a new session."""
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
    """A process that ignores the shell's variables for Python does not hand them on."""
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
    """In the shell's environment, not the hook's: a project's settings can add to that one."""
    record = mailbox.read(f"{launch}/{mailbox.RECORD}")
    env = _without_pythons(record["env"]) if record.get("isolated") else record["env"]
    return step(mailbox.state_of(launch), record["config_dir"], env)


def sleep_then_step(at_ms: int, state: str, config_dir: str) -> None:
    while mailbox.read(f"{state}/{mailbox.WAKE}").get("at_ms") == at_ms:
        left_s = (at_ms - mailbox.now_ms()) / 1000
        if left_s <= 0:
            step(state, config_dir)
            return
        time.sleep(min(left_s, _NAP_S))
