"""The files through which hooks and steps talk."""

from __future__ import annotations

import os
import time

from ccswitch_io.ipc import objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.ipc.objects import Object

# In a launch's folder, from the gate and the step:
RECORD = "record.json"
HANDOVER = "handover.json"
HINT = "hint.json"
OWN_STATUS_LINE = "own-status-line.json"
WATCH = "watch.json"
REHEARSAL = "rehearsal.json"
SKILLS = "skills.json"
# The last `PLACE` that the hint takes in.
CHECKED = "checked.json"
# Why the launch runs nothing until a person has been told.
HALT = "halt.json"
# The skills' hooks that are not set yet. Any prompt that would run without them halts the launch.
UNARMED = "unarmed.json"
# The same, once the person has been told. The next move with a prompt still sets them.
WAIVED = "waived.json"
# While one of these is there, the launch may run no tool.
HALTING = (HALT, UNARMED)
# Why a wrapper's client runs without ccswitch's settings.
UNTOUCHED = "untouched.json"
# With the id of the hook that holds a prompt.
STOP = "stop-"
# With a conversation that another client writes to as well.
SHARED = "shared-"
# From the successor, in the new launch's folder and, for `MOVING`, in the old one's:
VERDICT = "verdict.json"
STDERR = "stderr"
MOVING = "moving"
NOTICE = "notice.json"
LOSSES = "losses.json"
BRIEF = "brief.json"
BRIEF_PART = "brief-part-"
AWAITED = "awaited.json"
# From the keeper. The first comes once the session is over.
END = "end.json"
# The mode of a stream, and the rules that its program has added.
STREAM = "stream.json"
# The failure that a headless client has printed.
PRINTED = "printed.json"
# Locked while a failed turn is kept from a program, so that no later prompt runs into its wall.
UNSETTLED = "unsettled"
# From the hooks:
CLIENT = "client.json"
FIRST_PROMPT = "first-prompt.json"
METER = "meter.json"
UNREAD = "unread"
MUTE = "mute.json"
HOLD = "hold-"
FAILURE = "hook-failure.json"
BACK = "back-"
REMINDED = "reminded"
KEYS = "keys.json"
ANSWERED = "answered"
SCREEN = "screen.json"
DRAFT = "draft.json"
TASKS = "tasks.json"
TURNS = "turns"
MODEL = "model.json"
PLACE = "place.json"
COMMAND = "command.json"
# The turn that has just ended may have been told to wrap up.
WRAPPED_UP = "wrapped-up"
# How many more batches of tools a continued turn may run.
TURNS_LEFT = "turns-left.json"
# Why the last prompt was turned away.
REFUSED = "refused.json"
# With the pid of a client that has only inherited the hooks.
GUEST = "guest-"
# With the pid of a client that has begun to exit.
ENDING = "ending-"
# In the state folder:
WAKE = "wake.json"
TICKED = "ticked"
RUN = "run"
ALIVE = "alive"
WAITING = "waiting"
CONVERSATIONS = "conversations"

SPOOL_LIMIT = 5000


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def state_of(launch: str) -> str:
    return os.path.dirname(os.path.dirname(launch))


def order_for(state: str, keeper: int) -> str:
    """By its pid alone, so that a keeper can be reached after all else about it was deleted."""
    return f"{state}/order-{keeper}.json"


def ids_of(launch: str) -> Object:
    """The fields by which an event names the launch whose folder this is."""
    session, _, number = os.path.basename(launch).rpartition(".")
    return {"session": session, "launch": int(number)}


def read(path: str) -> Object:
    try:
        with open(path, "rb") as file:
            return objects.loads(file.read(objects.LIMIT_BYTES))
    except FileNotFoundError:
        return {}


def write(path: str, value: Object, *, hold_open: bool = False) -> int:
    """Replace the file whole. With `hold_open` it is locked until the descriptor is closed."""
    folder, name = os.path.split(path)
    draft = f"{folder}/.{name}.{os.getpid()}.draft"
    fd = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    try:
        with open(fd, "wb", closefd=False) as file:
            file.write(objects.dumps(value))
        if hold_open:
            import fcntl

            fcntl.flock(fd, fcntl.LOCK_EX)
        os.replace(draft, path)
    except OSError:
        os.unlink(draft)
        raise
    finally:
        if not hold_open:
            os.close(fd)
    return fd


def spool(state: str, event: Object) -> int:
    """Leave an event for the next step, and say how many were waiting."""
    waiting = len(os.listdir(f"{state}/spool"))
    if waiting < SPOOL_LIMIT or event["event"] not in ("hook", "stalled"):
        write(f"{state}/spool/{time.time_ns():020}-{os.getpid()}.json", event)
    return waiting
