"""The end of a session's transcript: the rows since its latest prompt."""

from enum import Enum, auto
from typing import NamedTuple

from simulations.world.threads import Failure
from simulations.world.timeline import Timeline


class Kind(Enum):
    TYPED_PROMPT = auto()
    OWN_PROMPT = auto()
    PROMPT_STOPPED = auto()
    TOOL_CALL = auto()
    AGENT_CALL = auto()
    RESULT = auto()
    ANSWER = auto()
    ERROR = auto()


class Entry(NamedTuple):
    kind: Kind
    # A result answers the call just before it.
    number: int
    at_ms: int
    context_tokens: int = 0
    failure: Failure | None = None


class Transcript:
    def __init__(self, time: Timeline) -> None:
        self._time = time
        self.kept = False
        self.size = 0
        self.latest: list[Entry] = []
        self.agent_errors: dict[str, Entry] = {}

    def write(self, kind: Kind, context_tokens: int = 0, failure: Failure | None = None) -> None:
        if not self.kept:
            return
        if kind is Kind.TYPED_PROMPT or kind is Kind.OWN_PROMPT:
            self.latest = []
        self.size += 1
        self.latest.append(Entry(kind, self.size, self._time.local_ms, context_tokens, failure))

    def write_agent_error(self, agent: str, failure: Failure) -> None:
        if self.kept:
            self.agent_errors[agent] = Entry(Kind.ERROR, 1, self._time.local_ms, 0, failure)
