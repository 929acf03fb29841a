"""A session whose prompts come from a program, which is to see one unbroken client.

Each prompt is kept until it has its result. After a move, the new client is set up as the old one
was, is told to continue the turn that was cut, and is given the prompts that the old one had not
written to its transcript. The client reports on a prompt by its `uuid`, so one that has none is
given one of ours, and the program is never shown those.
"""

from __future__ import annotations

import contextlib
import os

from ccswitch_io.base import clock, objects
from ccswitch_io.base.objects import as_object
from ccswitch_io.hook import boundary
from ccswitch_io.ipc import mailbox
from ccswitch_io.keeper.controls import Controls, subtype_of
from ccswitch_io.keeper.frames import STATE, Frames, is_reply, kind_of
from ccswitch_io.keeper.output import MESSAGE, RESULT, as_line, is_blocked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

# The type of the line that a successor prints just before it becomes the client.
RESUMED = "ccswitch-resumed"
_OURS = "cc5c17c4-0000-4000-8000-"
_LIFECYCLE, _ENDS = "command_lifecycle", ("completed", "cancelled", "discarded")
# How far a client has come. It is given the program's lines only once it is ready.
_STARTING, _REPLAYING, _CONTINUING, _READY = range(4)


class _Prompt:
    def __init__(self, frame: Object) -> None:
        self.frame = frame
        # The client has begun on it, and has written it to its transcript.
        self.started = self.heard = False
        # What the program has been told of it, which a new client would tell again.
        self.told: set[str] = set()


class Stream(Frames):
    def __init__(self, launch: str, *, confirms_settings: bool) -> None:
        super().__init__(launch)
        # The gate has taken the settings out of `initialize`, and given them by a flag.
        self._confirms_settings = confirms_settings
        self._controls = Controls()
        self._stage = _READY
        self._prompts: dict[str, _Prompt] = {}
        # The program's lines that the client has yet to get.
        self._waiting: list[tuple[bytes, Object]] = []
        self._closed = self._interrupted = False
        # The prompt that waits has been asked about, or has waited for a move.
        self._cleared = False
        # The prompts that came during a move wait for the end of the turn that it cut.
        self._defers = False
        # What the successor has said, the uuid of our prompt, and the prompts that it stands for.
        self._resumed: Object = {}
        self._continuation, self._owed = "", list[str]()
        self._conversation = ""
        # The last client was ended at a failure, perhaps in a turn that the program never saw.
        self._has_failed = False

    @property
    def asks_about(self) -> str | None:
        if self.is_unjudged:
            return RESULT
        is_held = self._waiting and self._stage == _READY and self._needs_clearing
        return MESSAGE if is_held else None

    @property
    def has_no_more_input(self) -> bool:
        is_over = self._closed and not self._waiting and self._stage == _READY
        return is_over or self._controls.why_stopped is not None

    @property
    def _needs_clearing(self) -> bool:
        return not (self._cleared or self._prompts or self._in_turn)

    @property
    def _has_agents(self) -> bool:
        return any(v == "local_agent" and k not in self._cut for k, v in self._tasks.items())

    # From the program

    def from_caller(self, lines: bytes) -> None:
        self._closed = not lines
        for line in lines.splitlines(keepends=True):
            frame = objects.loads(line)
            if frame.get("type") == "control_response":
                self._give(line, frame)  # the client may be waiting for it
                continue
            if subtype_of(frame) == "interrupt":
                self._interrupt()
            # A prompt that comes while a turn runs may be meant to steer it.
            self._defers &= self._stage != _READY or frame.get("type") != "user"
            self._waiting.append((line, frame))
        self._give_waiting()

    def _interrupt(self) -> None:
        self._interrupted = self._in_turn
        if self.is_unjudged and not self.is_moving:
            self.release(failed=True)

    def _give_waiting(self) -> None:
        """Gives the client the lines that wait, in order. Others may overtake a held prompt."""
        if self._closed and (self._waiting or self._stage != _READY):
            self.to_client += self._controls.refuse_questions()  # its own input is still open
        if self._stage != _READY or self.is_moving:
            return
        waiting, self._waiting = self._waiting, []
        for line, frame in waiting:
            is_prompt = frame.get("type") == "user"
            if self.is_unjudged or self._defers:
                waits = is_prompt
            else:
                waits = bool(self._waiting) or (is_prompt and self._needs_clearing)
            if waits:
                self._waiting.append((line, frame))
            else:
                self._give(line, frame)

    def _give(self, line: bytes, frame: Object) -> None:
        if frame.get("type") == "user":
            if not frame.get("uuid"):
                line = as_line(frame := {**frame, "uuid": _new_uuid()})
            self._prompts.setdefault(str(frame["uuid"]), _Prompt(frame))
            self._cleared = False
            if b'"/model ' in line:
                self._controls.forget_the_model()
        if self._controls.from_program(self.launch, frame):
            self.to_client += line

    def release(self, *, failed: bool = False) -> None:
        self._cleared |= self.asks_about == MESSAGE
        super().release(failed=failed)
        if failed:
            self._report_returned()
        self._give_waiting()

    def _report_returned(self) -> None:
        """Tells the core that the program has its turn back, so that no heal continues it."""
        event = {"event": "hook", "hook": "returned", "at_ms": clock.now_ms()}
        with contextlib.suppress(OSError):
            mailbox.spool(mailbox.state_of(self.launch), event | mailbox.ids_of(self.launch))

    # From the client

    def _take(self, line: bytes, frame: Object) -> None:
        kind = kind_of(frame)
        self._conversation = frame.get("session_id") or self._conversation
        if kind == RESUMED and self._stage == _STARTING:
            self._resumed, self._stage = frame, _REPLAYING
            self.to_client += self._controls.replay()
        elif kind == "control_response" and self._confirms_settings:
            line = self._confirmed(line, frame)
        if kind != RESUMED and self._controls.from_client(self.launch, frame):
            self._follow_prompts(frame)
            super()._take(line, frame)
        if self._stage == _REPLAYING and not self._controls.replaying:
            self._go_on()
        if self._waiting or self._closed:
            self._give_waiting()

    def _confirmed(self, line: bytes, frame: Object) -> bytes:
        if self._controls.subtype_answered_by(frame) != "initialize":
            return line
        as_object(frame["response"].get("response"))["settings_applied"] = True
        return as_line(frame)

    def _follow_prompts(self, frame: Object) -> None:
        kind, name = kind_of(frame), str(frame.get("command_uuid"))
        if kind == _LIFECYCLE and frame.get("state") == "started":
            self._resumed["started"] = name == self._continuation
            if name in self._prompts:
                self._prompts[name].started, self._reopening = True, False
        elif kind == _LIFECYCLE and name == self._continuation and frame.get("state") in _ENDS:
            self._resumed["outlasted"] = self._has_agents  # its result may come much later
        elif is_reply(frame):
            for prompt in self._prompts.values():
                prompt.heard |= prompt.started
        # Only now would an interrupt stop the turn, and a prompt not be merged with ours.
        has_begun = is_reply(frame) or (kind in ("init", "result") and self._resumed.get("started"))
        if self._stage == _CONTINUING and has_begun:
            self._become_ready()

    def _note_if_blocked(self, result: Object) -> None:
        """Does nothing, since a program learns from its results what became of its prompts."""

    def _only_reopens(self, line: bytes, frame: Object) -> bool:
        if kind_of(frame) == STATE and frame.get("state") == "running":
            return not self._prompts or self._state.get("state") == "running"
        is_ours = frame.get("isReplay") and frame.get("uuid") not in self._prompts
        return bool(is_ours) or super()._only_reopens(line, frame)

    def _pass(self, line: bytes, frame: Object) -> None:
        kind = kind_of(frame)
        if kind == _LIFECYCLE:
            self._pass_lifecycle(line, frame)
            return
        if frame.get("isReplay") and not self._is_news(str(frame.get("uuid")), "echoed"):
            return
        shown = self._ended(frame) if kind == "result" else frame
        if shown is not None:
            shown = self._without_ours(shown) if _OURS.encode() in line else shown
            super()._pass(line if shown == frame else as_line(shown), shown)

    def _pass_lifecycle(self, line: bytes, frame: Object) -> None:
        name, state = str(frame.get("command_uuid")), str(frame.get("state"))
        for each in self._names_for(name) if state in _ENDS or name != self._continuation else ():
            if self._is_news(each, state):
                super()._pass(as_line(frame | {"command_uuid": each}) if each != name else line, {})
        if state in _ENDS:
            self._prompts.pop(name, None)

    def _is_news(self, name: str, what: str) -> bool:
        if (prompt := self._prompts.get(name)) is None:
            return name != self._continuation
        is_news = what not in prompt.told
        prompt.told.add(what)
        return is_news

    def _names_for(self, name: object) -> list[str]:
        """The program's own uuids that this one stands for."""
        names = self._owed if name == self._continuation else [str(name)]
        return [each for each in names if not each.startswith(_OURS)]

    def _without_ours(self, frame: Object) -> Object:
        shown = dict(frame)
        for key in frame.keys() & {"user_message_uuids", "still_queued", "cancelled"}:
            if isinstance(names := frame[key], list):
                shown[key] = [own for name in names for own in self._names_for(name)]
        if named := frame.get("user_message_uuid"):
            shown["user_message_uuid"] = next(iter(self._names_for(named)), None)
        if isinstance(frame.get("response"), dict):
            shown["response"] = self._without_ours(frame["response"])
        return {k: v for k, v in shown.items() if v or not k.startswith("user_message_uuid")}

    def _ended(self, result: Object) -> Object | None:
        """The result as the program is to see it, or None if it ends no turn of the program's."""
        named = result.get("user_message_uuids")
        is_ours = self._continuation in (named or [self._continuation]) and self._resumed.get("due")
        if named is None and not result.get("origin"):
            named = list(self._prompts)  # an older client names none
        for name in [*(named or ()), *(self._owed if is_ours else ())]:
            self._prompts.pop(name, None)
        self._interrupted = self._defers = False
        if not is_ours:
            return result
        self._resumed["due"], result = False, self._within_its_limit(result)
        result = result | {"is_error": True} if is_blocked(result) else result
        if self._owed:
            return result
        # It was sent only to continue subagents, whose reports will end in a result of their own.
        if not self._resumed["in_turn"] and self._resumed.get("outlasted", self._has_agents):
            self._end_cut_tasks()
            self._in_turn = False
            return None
        return {**result, "origin": {"kind": "task-notification"}}

    def _within_its_limit(self, result: Object) -> Object:
        """The result, as an error if our hook has ended the turn at its `--max-turns`."""
        if not (limit := mailbox.TURNS_LEFT.take(self.launch)) or limit["left"] > 0:
            return result
        errors = [f"Reached maximum number of turns ({limit['of']})"]
        ended = {"subtype": "error_max_turns", "terminal_reason": "max_turns", "errors": errors}
        self.result = {k: v for k, v in result.items() if k != "result"} | ended
        self.result["is_error"] = True
        return self.result

    # A move

    def follow(self, launch: str) -> None:
        self._has_failed = self.is_unjudged
        super().follow(launch)
        again, told = self._controls.close()
        self.to_caller += told
        self._waiting[:0] = [(as_line(frame), frame) for frame in again]
        self._stage, self.to_client = _STARTING, bytearray()

    def _go_on(self) -> None:
        """Called once the new client is set up. Continues the turn that the move cut, if any."""
        if self._controls.why_stopped:
            self.why_stopped = self._controls.why_stopped
            return
        prompts, resumed = self._prompts, self._resumed
        owed = [name for name, each in prompts.items() if each.heard or name in resumed["heard"]]
        is_unheard = any(each.started for each in prompts.values())
        in_turn = bool(owed) or (self._in_turn and not is_unheard)
        self._continuation, self._owed = _new_uuid(), owed
        for name, each in prompts.items():
            each.started = each.heard = name in owed
        resumed |= {"due": True, "in_turn": in_turn}
        if self._interrupted and in_turn:
            self._end_interrupted_turn()
        elif in_turn or self._has_failed or resumed["agents"]:
            self._continue(in_turn)
            return
        resumed["due"] = False
        self._end_cut_tasks()
        if resumed["expected"]:
            self._report_returned()
        self._become_ready()
        self._cleared = any(frame.get("type") == "user" for _, frame in self._waiting)
        if not (prompts or self._cleared) and self._state.get("state", "idle") != "idle":
            super()._pass(as_line(idle := self._state | {"state": "idle"}), idle)

    def _continue(self, in_turn: bool) -> None:
        if in_turn and self._resumed["turns"]:
            boundary.limit_turns(self.launch, self._resumed["turns"])
        while self._waiting and subtype_of(self._waiting[0][1]).startswith(("set_", "apply_")):
            self._give(*self._waiting.pop(0))
        message = {"role": "user", "content": self._resumed["prompt"]}
        self.to_client += as_line({"type": "user", "message": message, "uuid": self._continuation})
        self._stage, self._defers = _CONTINUING, True

    def _become_ready(self) -> None:
        """Starts taking the program's lines, after the prompts that the old client had queued."""
        self._stage = _READY
        for prompt in self._prompts.values():
            self.to_client += b"" if prompt.heard else as_line(prompt.frame)

    def _end_interrupted_turn(self) -> None:
        """Makes up the result of a turn that the program interrupted while no client had it."""
        result = {
            **dict.fromkeys(("duration_ms", "duration_api_ms", "num_turns", "total_cost_usd"), 0),
            "usage": {},
            "modelUsage": {},
            "permission_denials": [],
            "stop_reason": None,
            **(self._earlier.pop() if self._earlier else {}),
            "type": "result",
            "subtype": "error_during_execution",
            "is_error": True,
            "errors": ["The turn was interrupted."],
            "terminal_reason": "aborted_streaming",
            "session_id": self._conversation,
            "uuid": _new_uuid(),
            "user_message_uuid": self._continuation,
            "user_message_uuids": [self._continuation],
        }
        result = {k: v for k, v in result.items() if not k.startswith(("api_error", "result"))}
        self._pass(as_line(result), result)
        ended = {"type": _LIFECYCLE, "command_uuid": self._continuation, "state": "cancelled"}
        self._pass(b"", ended | {"session_id": self._conversation, "uuid": _new_uuid()})


def _new_uuid() -> str:
    return _OURS + os.urandom(6).hex()
