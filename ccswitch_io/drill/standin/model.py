"""The stand-in model: turns a conversation into the next reply of its script."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from ccswitch_io.drill.standin import script
from ccswitch_io.drill.standin.request import Conversation, call_id
from ccswitch_io.drill.standin.script import Step
from ccswitch_io.drill.standin.wire import Block, Text, ToolUse

UNSCRIPTED = "OK."
NOTHING_LEFT = "Nothing is left to do."
SUMMARY = "<summary>A drill.</summary>"
BEAT_S = 0.2


@dataclass(frozen=True)
class Reply:
    steps: list[Step]
    run: tuple[object, ...] = ()  # names one playing of one script
    start: int = 0
    final: bool = False  # it ends the script

    def numbered(self) -> Iterator[tuple[int, Step]]:
        return enumerate(self.steps, self.start)


def plain(text: str) -> Reply:
    return Reply([Step("say", text)])


class Model:
    def __init__(self, closing: threading.Event) -> None:
        self.library: dict[str, str] = {}
        self.released: set[str] = set()
        self.reached: set[str] = set()
        # It leaves out the last subagent that it is asked to continue: once, or when reminded too.
        self.forgets: Literal["never", "once", "always"] = "never"
        self._closing = closing
        # A failure or a cut stream leaves no trace in the conversation, so it is remembered here.
        self._begun: set[tuple[object, ...]] = set()

    def reply(self, conversation_id: str | None, conversation: Conversation) -> Reply:
        if conversation.wants_summary:
            return plain(SUMMARY)
        if agents := self._to_continue(conversation):
            return Reply([Step("continue", " ".join(agents))])
        if conversation.script is None:
            return plain(UNSCRIPTED)
        try:
            steps = script.parse(conversation.script, self.library)
        except script.ScriptError as error:
            return plain(f"Script error: {error}")
        left = steps[conversation.position :]
        if not left or (len(_to_next_call(left)) == len(left) and _said(conversation, left[-1])):
            return plain(NOTHING_LEFT)
        run = (conversation_id, conversation.agent, conversation.scripts_seen, conversation.script)
        now = _to_next_call(left)
        return Reply(now, run, conversation.position, final=len(now) == len(left))

    def _to_continue(self, conversation: Conversation) -> list[str]:
        forgets = self.forgets == "always" or (self.forgets == "once" and not conversation.reminded)
        return conversation.asked_for[:-1] if forgets else conversation.asked_for

    def take_failure(self, reply: Reply) -> str | None:
        for position, step in reply.numbered():
            if step.verb == "fail" and self._begin(reply, position):
                return step.argument
        return None

    def blocks(self, reply: Reply) -> Iterator[Block]:
        """Yields the reply's blocks. A wait counts as begun only once the stream reaches it."""
        for position, step in reply.numbered():
            if step.verb == "say":
                yield Text([step.argument])
            elif step.verb in ("slow", "gate") and self._begin(reply, position):
                yield Text(self._dots(self._end_of(step)))
            for name, given in script.tool_calls(step):
                yield ToolUse(call_id(None if step.verb == "continue" else position), name, given)

    def _begin(self, reply: Reply, position: int) -> bool:
        key = (*reply.run, position)
        first = key not in self._begun
        self._begun.add(key)
        return first

    def _end_of(self, step: Step) -> Callable[[], bool]:
        if step.verb == "gate":
            self.reached.add(step.argument)
            return lambda: step.argument in self.released
        deadline = time.monotonic() + float(step.argument)
        return lambda: time.monotonic() >= deadline

    def _dots(self, over: Callable[[], bool]) -> Iterator[str]:
        yield "Working"
        while not over() and not self._closing.wait(BEAT_S):
            yield "."


def _to_next_call(steps: list[Step]) -> list[Step]:
    end = next((i for i, step in enumerate(steps) if step.calls_tool), len(steps))
    return steps[: end + 1]


def _said(conversation: Conversation, step: Step) -> bool:
    return step.argument.strip() in conversation.said
