"""What happened to a session, from the stand-in's records and the marks that its tools left.

Nothing here reads ccswitch's own records: they say what it meant to do.
"""

from enum import Enum
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ccswitch_io.drill.standin.api import StandIn
from ccswitch_io.drill.standin.request import Request


class How(Enum):
    BETWEEN_TURNS = "between turns"
    MID_TURN = "mid-turn"
    FROM_THE_WALL = "from the wall"


class Hop(NamedTuple):
    """Two requests in a row of one conversation, with different tokens."""

    last: Request
    first: Request

    @property
    def how(self) -> How:
        if self.last.wall:
            return How.FROM_THE_WALL
        return How.BETWEEN_TURNS if self.last.final else How.MID_TURN

    @property
    def gap_s(self) -> float:
        return self.first.time - self.last.time

    @property
    def kept_history(self) -> bool:
        return self.last.user_texts[0] in self.first.user_texts


def hops(api: StandIn, conversation: str) -> list[Hop]:
    requests = api.requests(kind="main", conversation=conversation)
    return [Hop(a, b) for a, b in pairwise(requests) if a.account != b.account]


class Calls(NamedTuple):
    """Tool calls that mark their start and their end, so that a cut or a repeat shows."""

    folder: Path
    name: str
    total: int

    def step(self, seconds: float) -> str:
        mark = f"echo {{i}} >>{self.name}"
        return f"repeat {self.total} {mark}.begun; sleep {seconds}; {mark}.ended"

    def marks(self, which: str) -> list[int]:
        path = self.folder / f"{self.name}.{which}"
        return list(map(int, path.read_text().split())) if path.exists() else []

    def fault(self) -> str | None:
        """Says what went wrong, or None if each call ran exactly once from start to end."""
        begun, ended = self.marks("begun"), self.marks("ended")
        if begun == ended == list(range(1, self.total + 1)):
            return None
        return f"of {self.total} tool calls, {begun} began and {ended} ended"
