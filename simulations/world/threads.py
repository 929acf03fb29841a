"""One line of requests and tools in a client: the main thread, or a subagent."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple, Protocol

from simulations.world.accounts import Account, Figures
from simulations.world.provider import Provider
from simulations.world.script import Request, SessionScript
from simulations.world.timeline import HOUR, SECOND

CACHE_LIFE_MS = HOUR
REFUSAL_MS = 200
RETRIES_MS = 180 * SECOND
OPUS_LIMIT = "seven_day_opus"


class Doing(Enum):
    NOTHING = auto()
    STREAMING = auto()
    RETRYING = auto()
    TOOL = auto()
    HELD = auto()
    # The turn ended at a boundary, at a hook's word.
    PARKED = auto()
    FAILED = auto()
    DEAD = auto()


class Failure(NamedTuple):
    status: int
    # For a wall.
    limit: str | None = None
    resets_ms: int | None = None


class Owner(Protocol):
    """What any thread needs of its session."""

    name: str
    world: Provider
    script: SessionScript
    account: Account | None

    def heard(self, thread: Thread, figures: Figures) -> None: ...
    def met_wall(self, thread: Thread, figures: Figures) -> None: ...
    def holds(self, thread: Thread) -> bool: ...
    def take_stock(self) -> None: ...


class Thread:
    """A subclass says what to ask for next, and what follows a reply, a tool or a failure."""

    agent: str | None = None
    request: Request
    _account: Account
    _figures: Figures

    def __init__(self, session: Owner, cached: dict[str, tuple[int, int]], model: str) -> None:
        self.session, self.world, self.time = session, session.world, session.world.time
        self.doing, self.model = Doing.NOTHING, model
        self.failure: Failure | None = None
        # Points spent on work that would have to be done again if the thread were ended now.
        self.at_risk_points = 0.0
        # For each account, when this conversation last used it and how many tokens it cached.
        self._cached = cached

    def next_request(self) -> Request:
        raise NotImplementedError

    def replied(self) -> None:
        raise NotImplementedError

    def tool_finished(self) -> None:
        raise NotImplementedError

    def failed(self, failure: Failure) -> None:
        raise NotImplementedError

    def send(self) -> None:
        account, now_ms = self.session.account, self.time.now
        assert account, "a running client has an account"
        self.request, self._account, self.failure = self.next_request(), account, None
        if now_ms < self.world.outage_until_ms:
            self._refuse(Failure(529), min(RETRIES_MS, self.world.outage_until_ms - now_ms))
        elif account.revoked:
            self._refuse(Failure(401), REFUSAL_MS)
        elif account.admits(now_ms, self.model):
            self._recache(account, now_ms)
            self.doing, self._figures = Doing.STREAMING, account.headers(now_ms)
            self.time.after(self.request.stream_ms, self._reply)
        else:
            figures = account.figures(now_ms)
            self.session.met_wall(self, figures)
            wall = figures.wall or (OPUS_LIMIT, figures.week_resets_ms)
            self._refuse(Failure(429, *wall), REFUSAL_MS)

    def run_tool(self) -> None:
        self.doing = Doing.TOOL
        self.time.after(self.request.tool_ms, self._tool_ends)

    def release(self, *, park: bool = False) -> None:
        if self.doing is not Doing.HELD:
            return
        if park:
            self.doing = Doing.PARKED
        else:
            self.send()
        self.session.take_stock()

    def bank(self) -> None:
        self.world.books.work_points += self.at_risk_points
        self.at_risk_points = 0

    def end(self) -> float:
        """Returns the points that were at risk. A reply that is cut is still paid for."""
        if self.doing is Doing.STREAMING:
            self._pay()
        points, self.at_risk_points, self.doing = self.at_risk_points, 0, Doing.DEAD
        return points

    def _recache(self, account: Account, now_ms: int) -> None:
        """A request's own cost covers one turn of the cache. A cold account needs the rest too."""
        tokens, cached = self.request.context_tokens, self._cached
        used_ms, warm_tokens = cached.get(account.name, (0, 0))
        warm = now_ms - used_ms < CACHE_LIFE_MS
        if cached and not (warm and next(reversed(cached)) == account.name):
            kept = warm_tokens if warm and warm_tokens <= tokens else 0
            points = (tokens - kept) * self.session.script.recache_points_per_token
            self._charge(points)
            self.world.books.recache_points += points
            cached.pop(account.name, None)
        cached[account.name] = now_ms, tokens

    def _charge(self, points: float) -> None:
        account, books = self._account, self.world.books
        account.charge(self.time.now, points, self.model)
        books.peak = max(books.peak, account.five_hour)

    def _pay(self) -> None:
        self._charge(self.request.points)
        self.at_risk_points += self.request.points

    def _reply(self) -> None:
        if self.doing is Doing.STREAMING:
            self._pay()
            self.doing = Doing.NOTHING
            self.session.heard(self, self._figures)
            self.replied()

    def _tool_ends(self) -> None:
        if self.doing is not Doing.TOOL:
            return
        self.tool_finished()
        if self.session.holds(self):
            self.doing = Doing.HELD
            self.session.take_stock()
        else:
            self.send()

    def _refuse(self, failure: Failure, delay_ms: int) -> None:
        def give_up() -> None:
            if self.doing is not Doing.RETRYING:
                return
            if failure.status == 529 and delay_ms < RETRIES_MS:
                self.send()
            else:
                self.doing, self.failure = Doing.FAILED, failure
                self.failed(failure)
                self.session.take_stock()

        self.doing = Doing.RETRYING
        self.time.after(delay_ms, give_up)
