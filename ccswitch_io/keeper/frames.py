"""A client's output in the stream-json format, where each line is a frame.

Frames are passed on as they come, and those of an unknown kind are never changed. Two groups are
kept from the caller: those that tell of a failure, until the core has judged it, and those with
which a resumed client opens again.
"""

from __future__ import annotations

import contextlib
import functools
import time

from ccswitch_io.base import objects
from ccswitch_io.base.objects import as_object
from ccswitch_io.hook import meter
from ccswitch_io.keeper.output import Output, as_line, is_suspect, summed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

STATE, TASK_END = "session_state_changed", "task_notification"
_SAID = ("assistant", "stream_event")
# After a failure these tell only of the end of the turn, or of the next one's start.
_AFTERMATH = {
    *("init", STATE, TASK_END, "task_updated", "background_tasks_changed"),
    *("informational", "notification", "command_lifecycle"),
}


class Frames(Output):
    def __init__(self, launch: str) -> None:
        super().__init__(launch)
        self._frames: list[tuple[bytes, Object]] = []
        self._in_turn = False
        # What this client has used in that turn, by reply, and since when.
        self._usage: dict[str, object] = {}
        self._began_s = 0.0
        # When the last frame came that was no part of a reply. A request began about then.
        self._asked_s = time.monotonic()
        # The client has been resumed, and has not got to work yet.
        self._reopening = False
        # What the caller has been told: the session's state, its tasks and how many results.
        self._state: Object = {}
        self._tasks: dict[str, object] = {}
        self._results = 0
        # The notices of the tasks that a move has ended. The model may yet continue them.
        self._cut: dict[str, tuple[bytes, Object]] = {}

    def from_client(self, lines: bytes) -> None:
        for line in lines.splitlines(keepends=True):
            self._take(line, objects.loads(line))

    def release(self, *, failed: bool = False) -> None:
        frames, self._frames, self.is_unjudged = self._frames, [], False
        for line, frame in frames:
            is_untrue = failed and kind_of(frame) == "result" and not frame.get("is_error")
            shown = frame | {"is_error": True} if is_untrue else frame
            self.result = shown if is_untrue else self.result
            self._pass(as_line(shown) if is_untrue else line, shown)

    def follow(self, launch: str) -> None:
        for line, frame in self._frames:
            if kind_of(frame) == "result":
                self._earlier.append(frame)
            elif kind_of(frame) == TASK_END:
                self._cut[str(frame.get("task_id"))] = line, frame
        if self._usage:  # it was ended in mid-turn, and so has printed no totals
            spent_ms = round((time.monotonic() - self._began_s) * 1000)
            usage = functools.reduce(summed, self._usage.values())
            self._earlier.append(
                {"num_turns": len(self._usage), "usage": usage, "duration_ms": spent_ms}
            )
        super().follow(launch)
        self._usage = {}
        self._frames, self._reopening = [], True

    def _take(self, line: bytes, frame: Object) -> None:
        kind = kind_of(frame)
        if kind == "rate_limit_event":
            self._read_meter(as_object(frame.get("rate_limit_info")))
        elif kind not in _SAID:
            self._asked_s = time.monotonic()
        if kind == "init":
            self._began_s = self._asked_s
        if self._reopening and self._only_reopens(line, frame):
            return
        if kind == "result":
            self._take_result(line, frame)
            return
        if is_reply(frame):
            self._reopening = False
            if usage := as_object(frame.get("message")).get("usage"):
                self._usage[str(frame["message"].get("id"))] = usage
            if frame.get("error"):
                self.is_unjudged = True
            elif self._frames and not self.is_moving:
                self.release()  # the turn goes on after all
        if self._is_kept(frame):
            self._frames.append((line, frame))
        else:
            self._pass(line, frame)

    def _take_result(self, line: bytes, frame: Object) -> None:
        """Passes a result on, or holds it. Subagents may delay a good one until after a failure."""
        self.result, self._reopening, self._usage = frame, False, {}
        self._note_if_blocked(frame)
        needs_judging = self._has_wrapped_up() or is_suspect(frame)
        self.is_unjudged |= needs_judging
        is_settled = not (self.is_unjudged or self.is_moving)
        is_behind = any(kind_of(held) == "result" for _, held in self._frames)
        if is_settled:
            self.release()
        if is_settled or not (needs_judging or is_behind or frame.get("is_error")):
            self._pass(line, frame)
        else:
            self._frames.append((line, frame))

    def _is_kept(self, frame: Object) -> bool:
        kind = kind_of(frame)
        refused = as_object(frame.get("rate_limit_info")).get("status") == "rejected"
        if refused or (kind == "assistant" and frame.get("error")):
            return True
        if kind in (TASK_END, "task_updated"):
            status = as_object(frame.get("patch")).get("status") or frame.get("status")
            is_troubled = self.is_unjudged or self.is_moving or self._frames
            return bool(is_troubled) and status in ("failed", "killed", "stopped")
        if kind == "init" and any(kind_of(held) == TASK_END for _, held in self._frames):
            return True  # this turn is only for the report of that failure
        return kind in _AFTERMATH and (self.is_unjudged or self.is_moving)

    def _only_reopens(self, line: bytes, frame: Object) -> bool:
        """True for a frame that only opens a resumed client, such as a lost task's empty turn."""
        kind = kind_of(frame)
        if kind == TASK_END:
            self._cut[str(frame.get("task_id"))] = line, frame
        elif kind == "result":
            named = frame.get("user_message_uuid") or frame.get("result")
            return not (named or frame.get("is_error") or frame.get("num_turns"))
        elif kind == STATE:
            return frame.get("state") != "requires_action"
        return kind in (TASK_END, "init") or frame.get("hook_event") == "SessionStart"

    def _pass(self, line: bytes, frame: Object) -> None:
        kind, task = kind_of(frame), str(frame.get("task_id"))
        if kind == "init" or is_reply(frame):
            self._in_turn = True
        elif kind == STATE:
            self._state = frame
        elif kind == "task_started":
            self._tasks[task] = frame.get("task_type")
            self._cut.pop(task, None)
        elif kind == TASK_END:
            self._tasks.pop(task, None)
        elif kind == "result":
            self._end_cut_tasks()
            whole = self._whole(frame, failed=False)
            whole |= {"result_index": self._results} if "result_index" in frame else {}
            line = line if whole == frame else as_line(whole)
            self._in_turn, self._earlier, self._results = False, [], self._results + 1
        self.to_caller += line

    def _end_cut_tasks(self) -> None:
        cut, self._cut = self._cut, {}
        for task, (line, frame) in cut.items():
            if task in self._tasks:
                self._pass(line, frame)

    def _read_meter(self, limits: Object) -> None:
        age_ms = round((time.monotonic() - self._asked_s) * 1000)
        with contextlib.suppress(OSError, KeyError):
            meter.step_if_due(self.launch, *meter.take_from_stream(self.launch, limits, age_ms))


def kind_of(frame: Object) -> str:
    return str(frame.get("subtype") if frame.get("type") == "system" else frame.get("type"))


def is_reply(frame: Object) -> bool:
    """True for the model's words or the API's error, on the main thread."""
    return frame.get("type") in _SAID and not frame.get("parent_tool_use_id")
