"""Every file through which ccswitch's processes talk: its name, its content, and who uses it.

Each launch has a folder of these. One module writes each file, and the comment above the file names
that module first. A running session outlives an upgrade, so a file may gain fields, but must keep
its name and the fields that it has.
"""

from __future__ import annotations

import os
import time

from ccswitch_io.base import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Generic, TypedDict, TypeVar

    from ccswitch_core.present.hints import Hint
    from ccswitch_io.base.objects import Object

    _Content = TypeVar("_Content")

    class Empty(TypedDict):
        """A mark, whose presence says it all."""

    class Why(TypedDict, total=False):
        why: str

    class Watch(TypedDict, total=False):
        # Where the client's settings files are, and the variables that they must not come to set.
        config_dir: str
        home: str
        folder: str
        sources: list[str]
        guarded: list[str]
        # What the launch began with: added folders, mode, model and prompt.
        added: list[str]
        mode: str | None
        without_bypass: bool
        model: str | None
        prompt_given: bool
        # Our `--settings`, if a wrapper's must be merged into them.
        settings: str | None
        # The terminal's device, and the command that prints its screen.
        terminal: str | None
        capture: list[str] | None

    class Place(TypedDict, total=False):
        # The conversation, unless that began in this launch.
        resumed: str | None
        # The conversation, if /clear began it.
        cleared: str | None
        folders: list[str]
        # It is a fork of a conversation that is not known yet.
        blind: bool
        # Stands in for a place, so that the hooks wait for a step to judge the real one.
        barred: bool

    class Halt(Why, total=False):
        # A person has been told.
        shown: bool

    class Client(TypedDict, total=False):
        pid: int | None
        transcript: str | None

    class Command(TypedDict, total=False):
        words: list[str]
        # When the client last began another conversation.
        since_ms: int

    class FirstPrompt(TypedDict, total=False):
        start: str

    class Choices(TypedDict, total=False):
        model: str | None
        effort: str | None
        thinking: bool | None
        fast: bool | None
        folders: list[str] | None

    class Meter(Choices, total=False):
        # The choices as the status line first showed them.
        first: Choices
        folder: str | None
        conversation: str | None
        api_ms: int
        context_tokens: int
        # These three are described in `hook_rules`.
        reading: Object
        request_bp: dict[str, int]
        silent: bool

    class Model(TypedDict, total=False):
        asked: str | None

    class Tasks(TypedDict, total=False):
        tasks: list[Object]
        jobs: list[Object]

    class Keys(TypedDict, total=False):
        # The terminal's access time as it was left, and when the last key came.
        read_ns: int
        key_ms: int
        # A prompt has followed that key.
        prompted: bool
        # Keys had come before the input box was last known to be empty.
        used: bool
        # When input was last taken for the terminal's own answers.
        forgot_ms: int

    class Screen(TypedDict, total=False):
        screen: str
        # The keys that it shows, or None if it may still trail them.
        keys: Keys | None

    class Draft(TypedDict, total=False):
        draft: str
        at_ms: int

    class Verdict(TypedDict, total=False):
        problem: str | None
        # The problem is that the account's token cannot be read.
        token: bool

    class Brief(TypedDict, total=False):
        text: str
        notes: list[str]

    class Losses(TypedDict, total=False):
        said: list[str]
        # The status line points to them until then.
        until_ms: int

    class End(TypedDict, total=False):
        how: str
        killed: bool

    class Stream(TypedDict, total=False):
        mode: str | None
        chose_a_mode: bool
        rules: list[Object]
        # Its budget has run out.
        spent: bool

    class Printed(TypedDict, total=False):
        text: str
        api_error: str | None

    class TurnsLeft(TypedDict, total=False):
        left: int
        of: int

    class Time(TypedDict, total=False):
        at_ms: int
        awake_ms: int
else:
    # Importing `typing` would slow every hook down, so at run time `Generic[_Content]` is `object`.
    Generic, _Content = [object], 0


class File(str, Generic[_Content]):
    """The name of a file that holds a JSON object. An absent file reads as an empty object."""

    def of(self, what: object) -> File[_Content]:
        """One file of a series, whose names are a prefix and an id."""
        return File(f"{self}{what}")

    def path(self, folder: str | Path) -> str:
        return f"{folder}/{self}"

    def exists(self, folder: str | Path) -> bool:
        return os.path.exists(self.path(folder))

    def read(self, folder: str | Path, *, strict: bool = False) -> _Content:
        return files.read_object(self.path(folder), strict=strict)  # type: ignore[return-value]

    def write(self, folder: str | Path, content: _Content, *, hold_open: bool = False) -> int:
        return files.write_object(self.path(folder), content, hold_open=hold_open)

    def remove(self, folder: str | Path) -> bool:
        return files.remove(self.path(folder))

    def take(self, folder: str | Path) -> _Content:
        """Reads the file and removes it, so that its content is used once."""
        if content := self.read(folder):
            self.remove(folder)
        return content


# What a launch is

# `store.launches`, for everything: a `Record`, which is all that a relaunch needs.
RECORD: File[Object] = File("record.json")
# `client.settings`, for the hooks: the little of the record that they need.
WATCH: File[Watch] = File("watch.json")
# `client.settings`, for the status line: the `statusLine` of the user's `--settings`.
OWN_STATUS_LINE: File[Object] = File("own-status-line.json")
# `client.wrapper`, for the step: why a wrapper's client runs without ccswitch's settings.
UNTOUCHED: File[Why] = File("untouched.json")

# What the hooks have seen

# `hook.owner`, for everything: our client. It exists once a hook has run.
CLIENT: File[Client] = File("client.json")
# `hook.owner`, for `status`: a client, by its pid, that has only inherited the hooks.
GUEST: File[Empty] = File("guest-")
# `hook.owner`, for the step: the ids of our client's turns, one on each line. It is not JSON.
TURNS = "turns"
# A shell command at SessionEnd, for a move: a client, by its pid, that has begun to exit.
ENDING: File[Empty] = File("ending-")
# `hook.lifecycle`, for the hooks and a move: how the launch's first prompt began.
FIRST_PROMPT: File[FirstPrompt] = File("first-prompt.json")
# `hook.lifecycle`, for the relay: the turn that has just ended may have been told to wrap up.
WRAPPED_UP: File[Empty] = File("wrapped-up")
# `hook.meter`, for the hooks, the step and a move: the latest figures and choices.
METER: File[Meter] = File("meter.json")
# `hook.meter`, for the hooks: one byte for each request since the last reading. It is not JSON.
UNREAD = "unread"
# `hook.meter`, for a move: the model that `/model` asked for.
MODEL: File[Model] = File("model.json")
# `client.tasks`, for a move: the work that outlasts the turn.
TASKS: File[Tasks] = File("tasks.json")
# `hook.statusline`, for itself: the last output of the user's own status line.
SHOWN: File[Object] = File("shown.json")
# `hook.main`, for `doctor`: the traceback of the last hook that failed.
FAILURE: File[dict[str, str]] = File("hook-failure.json")

# Questions and answers

# `store.launches`, for the hooks and the relay: the last step's thresholds and answers.
HINT: File[Hint] = File("hint.json")
# `hook.question`, for the step: a `Boundary`, by its id. It is locked while its writer waits.
HOLD: File[Object] = File("hold-")
# `hook.question`, for itself: when a question last went unanswered.
MUTE: File[Time] = File("mute.json")
# `move.dispatch`, for the hook that holds the prompt with this id: the reason to stop it.
STOP: File[dict[str, str]] = File("stop-")
# `hook.fence`, for the step: where the session works, if there are pools.
PLACE: File[Place] = File("place.json")
# `hook.fence`, for the hooks: the last place that the gate or a step has judged.
CHECKED: File[Place] = File("checked.json")

# Whether someone is typing

# `terminal.keys`, for the hooks, a move and a restore: the last key.
KEYS: File[Keys] = File("keys.json")
# `terminal.keys`, for itself: a prompt was typed, so the terminal's answers are over.
ANSWERED: File[Empty] = File("answered")
# `terminal.keys`, for a move and a restore: the last screen that showed the input box after a key.
SCREEN: File[Screen] = File("screen.json")
# `terminal.person`, for itself: when the draft last changed, for a terminal that shows no keys.
DRAFT: File[Draft] = File("draft.json")

# Guards

# `hook.halt`, for a move: the real client's command line.
COMMAND: File[Command] = File("command.json")
# `hook.halt`, for the hooks and the step: why nothing runs until a person has been told.
HALT: File[Halt] = File("halt.json")
# `hook.halt`, for the same: the hooks of a skill are not set yet, so any other prompt halts it.
UNARMED: File[Why] = File("unarmed.json")
# While one of these exists, the launch may run no tool.
HALTING = (HALT, UNARMED)
# `hook.halt`, for the relay: why the last prompt was turned away.
TURNED_AWAY: File[Why] = File("turned-away.json")
# `client.skills`, for itself: the `Rules` that the transcript has shown so far.
SKILLS: File[Object] = File("skills.json")
# `loop.examine`, for itself: a conversation, by its id, that another client writes to as well.
SHARED: File[Empty] = File("shared-")

# A move. The first three are in the old launch's folder, and the others in the new one's.

# `move.orders`, for itself: locked while a move or a restore of this launch is being ordered.
ORDER_LOCK = "order.lock"
# `move.rehearsal`, for `move.throwaway`: the plan of a rehearsal.
REHEARSAL: File[Object] = File("rehearsal.json")
# `store.launches`, for the keeper and `ccswitch moving`: the successor is ending the old client.
MOVING: File[Empty] = File("moving")
# `move.checks`, for the dispatcher: whether a client could start.
VERDICT: File[Verdict] = File("verdict.json")
# `store.launches`, for the successor: a `Handover`, which orders the kill.
HANDOVER: File[Object] = File("handover.json")
# The successor's standard error, until it takes over the terminal. It is not JSON.
STDERR = "stderr"
# `hook.resumed`, for the first hook: what the person is told.
NOTICE: File[dict[str, str]] = File("notice.json")
# `hook.resumed`, for the status line and `why`: what the move dropped.
LOSSES: File[Losses] = File("losses.json")
# `move.brief`, for the first prompt's hooks: what the model is told, and its numbered later parts.
BRIEF: File[Brief] = File("brief.json")
BRIEF_PART: File[Object] = File("brief-part-")
# `move.brief`, for the one reminder: the task of each subagent that the move stopped, by its id.
AWAITED: File[dict[str, str]] = File("awaited.json")

# What the keeper has seen

# `keeper.ending`, for the step and a restore: how the session ended.
END: File[End] = File("end.json")
# `keeper.controls`, for a move: the limits that a stream's program has set.
STREAM: File[Stream] = File("stream.json")
# `keeper.relay`, for the step: the failure that a headless client has printed. A stream's relay
# keeps it locked until the core has judged it, so that no later prompt runs into the same wall.
PRINTED: File[Printed] = File("printed.json")
# `hook.boundary`, for the relay and a move: the batches of tools that a continued turn has left.
TURNS_LEFT: File[TurnsLeft] = File("turns-left.json")

# In the state folder

# `loop.step`, for the sleepers: the next deadline.
WAKE: File[Time] = File("wake.json")
# `ipc.ticks`, for the status line and `doctor`: when the last tick ran.
TICKED: File[Time] = File("ticked")
# `store.installation`, for running sessions: the script that runs the latest installation.
LATEST = "latest"
# The same script, under the name by which the sessions of ccswitch 0.1.0 know it. That version
# also writes to this name, so later sessions must not go by it.
RUN = "run"
# The folders of `ipc.alive`, `store.waiting` and `client.conversations`.
ALIVE, WAITING, CONVERSATIONS = "alive", "waiting", "conversations"

SPOOL_LIMIT = 5000


def state_of(launch: str | Path) -> str:
    return os.path.dirname(os.path.dirname(launch))


def order_for(keeper: int) -> File[Object]:
    """A keeper's next order, in the state folder. Its pid finds it even if its launch is gone."""
    return File(f"order-{keeper}.json")


def ids_of(launch: str | Path) -> Object:
    """The fields by which an event names the launch whose folder this is."""
    session, _, number = os.path.basename(launch).rpartition(".")
    return {"session": session, "launch": int(number)}


def is_unstarted(launch: str | Path) -> bool:
    """True if a move has ordered this launch, and neither a hook nor a step has seen it start."""
    return HANDOVER.exists(launch) and not CLIENT.exists(launch)


def spool(state: str, event: Object) -> int:
    """Leaves an event for the next step. Returns how many were already waiting."""
    waiting = len(os.listdir(f"{state}/spool"))
    if waiting < SPOOL_LIMIT or event["event"] not in ("hook", "stalled"):
        files.write_object(f"{state}/spool/{time.time_ns():020}-{os.getpid()}.json", event)
    return waiting
