"""With this folder on PYTHONPATH, one ccswitch process is sent SIGKILL at a chosen point.

The points are the things that a process does to the world: each write, rename, removal, child,
signal and exec. `$SABOTAGE` names a file that holds `ROLE N`. The first process of that role to
reach its Nth point takes the file, writes down where it was, and dies. The product knows nothing
of this.
"""

import itertools
import os
import signal
import sys
import traceback

# The keeper loads no such file as this, so its successor kills it, at each of its own points.
_ROLES = {
    "tick": "ccswitch_io.tick",
    "step": "ccswitch_io.worker",
    "successor": "ccswitch_io.move.resume",
    "rehearsal": "ccswitch_io.move.throwaway",
    "keeper": "ccswitch_io.move.resume",
}
_EFFECTS = {
    "os.rename",
    "os.remove",
    "os.truncate",
    "os.fork",
    "os.exec",
    "os.kill",
    "subprocess.Popen",
}
_PLUMBING = ("files.py", "commands.py", "mailbox.py", "lock.py", "tmux.py", "sitecustomize.py")


def _is_effect(event: str, args: tuple[object, ...]) -> bool:
    if event == "open":
        is_file = not isinstance(args[0], int) and args[0] != os.devnull
        return is_file and isinstance(args[2], int) and bool(args[2] & (os.O_WRONLY | os.O_RDWR))
    return event in _EFFECTS


def _die(plan: str, event: str, victim: int) -> None:
    try:
        os.rename(plan, f"{plan}.taken")
    except FileNotFoundError:
        return
    ours = [f for f in traceback.extract_stack() if "ccswitch_io" in f.filename]
    frame = next(f for f in reversed(ours) if not f.filename.endswith(_PLUMBING))
    with open(f"{plan}.where", "w") as where:
        where.write(f"{os.path.basename(frame.filename)[:-3]}.{frame.name}, at {event}")
    os.kill(victim, signal.SIGKILL)


def _arm(plan: str) -> None:
    with open(plan) as file:
        role, point = file.read().split()
    if "-m" not in sys.orig_argv or sys.orig_argv[sys.orig_argv.index("-m") + 1] != _ROLES[role]:
        return
    sys.dont_write_bytecode = True
    points, pid = itertools.count(1), os.getpid()

    def watch(event: str, args: tuple[object, ...]) -> None:
        # A rehearsal does its work in a child.
        counts = os.getpid() == pid or role == "rehearsal"
        if counts and _is_effect(event, args) and next(points) == int(point):
            _die(plan, event, os.getppid() if role == "keeper" else os.getpid())

    sys.addaudithook(watch)


if os.path.exists(os.environ.get("SABOTAGE", "")):
    _arm(os.environ["SABOTAGE"])
