"""What really happened in a run. Policies never read it."""

from typing import NamedTuple

from attrs import Factory, define


class Wall(NamedTuple):
    session: str
    account: str
    at_ms: int
    model: str


class Stop(NamedTuple):
    """A span in which a session had work to do, and was walled, parked, held or restarting."""

    session: str
    account: str | None
    from_ms: int
    until_ms: int


class Kill(NamedTuple):
    session: str
    account: str
    at_ms: int
    # Its turn had made a request, and had not ended.
    mid_turn: bool


@define
class Books:
    # Every point that an account was charged is in one of these five.
    work_points: float = 0
    lost_points: float = 0
    recache_points: float = 0
    outside_points: float = 0
    probe_points: float = 0

    probes: int = 0
    moves: int = 0
    # Each time that a streaming reply, a running tool or a subagent's progress was lost.
    cuts: int = 0
    # The fullest 5-hour window that a session's request was charged to.
    peak: float = 0
    walls: list[Wall] = Factory(list)
    stops: list[Stop] = Factory(list)
    kills: list[Kill] = Factory(list)
    # When the policy warned that room would run out.
    warnings_ms: list[int] = Factory(list)
