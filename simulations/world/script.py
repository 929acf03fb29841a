"""All that is fixed before a run starts, and so is the same for every policy."""

from enum import StrEnum
from typing import NamedTuple

from attrs import frozen

from simulations.world.timeline import DAY, HOUR

# Opus may have a week of its own, and Sonnet never has.
OPUS, SONNET = "opus", "sonnet"

Span = tuple[int, int]


class Request(NamedTuple):
    """A request, and the tools that its reply calls."""

    points: float
    stream_ms: int
    tool_ms: int
    context_tokens: int
    # Each subagent that the reply starts, in place of a tool, as its own requests.
    agents: tuple[tuple["Request", ...], ...] = ()


class Turn(NamedTuple):
    """It is prompted `think_ms` after the last one ends. Its last reply calls no tool."""

    think_ms: int
    requests: tuple[Request, ...]
    # The turn leaves a task of this kind, such as `shell`, running for `task_ms`.
    task: str = ""
    task_ms: int = 0
    # The working day that it belongs to. It is not prompted before that, and is dropped after it.
    day: Span | None = None


class Manner(StrEnum):
    """Who gives a session its prompts."""

    TERMINAL = "terminal"
    # A script, which gives one prompt and waits for the client to exit.
    JOB = "job"
    # A program, which gives one prompt after another.
    STREAM = "stream"


@frozen(kw_only=True)
class SessionScript:
    name: str
    turns: tuple[Turn, ...]
    # Times here count from the start of the run.
    opens_ms: int
    closes_ms: int
    # The account that the person asks for at the start, if any.
    account: str | None = None
    # How it is started. Only ccswitch heeds these.
    folder: str = "/project"
    pool: str | None = None
    priority: str = "normal"
    manner: Manner = Manner.TERMINAL
    # Its caller would rather wait for room than be given an error.
    waits: bool = False
    recache_points_per_token: float = 3 / 200_000
    restart_ms: int = 700
    model: str = OPUS
    subagent_model: str = OPUS

    @property
    def days(self) -> list[Span]:
        """When its person is at work on it."""
        days = dict.fromkeys(turn.day for turn in self.turns if turn.day)
        return list(days) or [(self.opens_ms, self.closes_ms)]


@frozen(kw_only=True)
class AccountScript:
    name: str
    size: float = 1
    windows_in_a_week: float = 8
    has_five_hour: bool = True
    # Shares of each window that are spent at the start. With none, no 5-hour window is open.
    five_hour: float = 0
    five_hour_resets_ms: int = 4 * HOUR
    week: float = 0
    week_resets_ms: int = 4 * DAY
    # Opus may use only this share of the week. No header shows how much of that is spent.
    opus_share: float = float("inf")
    # Use from outside the fleet, as times and points.
    outside: tuple[tuple[int, float], ...] = ()
    # Each charge shows in the headers this late, at least and at most.
    meter_lag_ms: tuple[int, int] = (0, 0)
    # The headers are rounded down to a multiple of this share.
    meter_step: float = 0


@frozen(kw_only=True)
class Script:
    accounts: tuple[AccountScript, ...]
    sessions: tuple[SessionScript, ...]
    length_ms: int
    # Where in their period the policies' timers start, from 0 to 1.
    phase: float = 0.5


def points_of(request: Request) -> float:
    points = request.points
    for agent in request.agents:
        for each in agent:
            points += each.points
    return points


def offered(session: SessionScript) -> float:
    """The work that the session would ask for if nothing ever held it up."""
    return sum(points_of(request) for turn in session.turns for request in turn.requests)
