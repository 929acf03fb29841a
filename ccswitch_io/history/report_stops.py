"""For the report: the walls that sessions hit, and the time for which they stood still."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from attrs import Factory, define

from ccswitch_core.actions import Reason
from ccswitch_core.assess.activity import stoppage
from ccswitch_core.assess.conditions import stands_parked
from ccswitch_core.assess.phrases import figures
from ccswitch_core.assess.pools import accounts_for, pool_of
from ccswitch_core.assess.ranking import better
from ccswitch_core.assess.tiers import Tier, is_open, tier
from ccswitch_core.facts import Priority, Reading
from ccswitch_core.fold.caps import walled_model
from ccswitch_core.fold.meter import as_reading
from ccswitch_core.present.status import TICK_STOPPED_MS
from ccswitch_core.state import Fault, Session, State, Trouble
from ccswitch_core.units import MINUTE, span

CAUSES = ("walled", "parked", "held")
_LIMITS = (Trouble.WALL, Trouble.GRACE, Trouble.NEAR_LIMIT)


class Wall(NamedTuple):
    session: Session
    # Why it was still on that account.
    why: str
    pool: str | None
    with_room: bool
    # A wall shows that the window was full, even if no reading did.
    reading: Reading


class Stop(NamedTuple):
    """A session that stood still in the time before a step."""

    session: Session
    pool: str | None
    cause: str
    with_room: bool
    ms: int


class _Room:
    """Which accounts have room in one state. It is worked out once for each model."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._by_model: dict[str | None, set[str]] = {}

    def elsewhere(self, session: Session) -> bool:
        """Whether another account of its pool was known to be under its polite lines."""
        state, model = self.state, session.model
        if model not in self._by_model:
            calm = (n for n in state.policy.accounts if tier(state, n, model) is Tier.NONE)
            self._by_model[model] = {name for name in calm if is_open(state, name)}
        others = self._by_model[model] - {session.account}
        return bool(others) and not others.isdisjoint(accounts_for(state, session.launch))


def new_walls(before: State, after: State) -> Iterator[Wall]:
    for name, session in after.sessions.items():
        if session is not before.sessions.get(name) and (wall := _wall(session)):
            known = _wall(before.sessions[name]) if name in before.sessions else None
            if not known or (known.row.id or known.row) != (wall.row.id or wall.row):
                pool = pool_of(after.policy, session.launch)
                why = _why_it_stayed(before, before.sessions.get(name, session), wall)
                yield Wall(session, why, pool, _Room(after).elsewhere(session), as_reading(wall))


def _why_it_stayed(state: State, session: Session, wall: Fault) -> str:
    """`state` is the last one before the wall."""
    if model := walled_model(wall, None):
        return f"no reading shows how near {model} is to its own limit"
    if session.move:
        return "its move had begun, but came too late"
    if session.reason is not Reason.FINE:
        return session.why
    reading = state.account(session.account).reading
    age = f", {span(wall.row.at_ms - reading.at_ms)} before" if reading else ""
    return f"no reading showed the wall coming; the last was {figures(state, session.account)}{age}"


def stops(before: State, after: State | None, from_ms: int, to_ms: int) -> Iterator[Stop]:
    """The sessions that stood still between two states. With no `after`, no step followed."""
    room, gap_ms = _Room(before), max(to_ms - from_ms, 0)
    for name, session in before.sessions.items():
        later = after.sessions.get(name) if after else None
        if cause := _cause(before, session):
            # A long gap in the log counts in full only if the next step found it still stopped.
            whole = gap_ms <= TICK_STOPPED_MS or (after and later and _cause(after, later))
            yield _stop(room, session, cause, gap_ms if whole else TICK_STOPPED_MS)
        elif after and later and (fault := stoppage(after, later)) and fault.trouble in _LIMITS:
            # The transcript dates a wall, which may be well before a step saw it.
            yield _stop(room, session, "walled", max(to_ms - max(fault.row.at_ms, from_ms), 0))


def _stop(room: _Room, session: Session, cause: str, ms: int) -> Stop:
    state, with_room = room.state, room.elsewhere(session)
    if with_room and cause == "parked" and session.priority is Priority.LOW:
        # It is meant to wait, until it could move and still be under the polite lines.
        with_room = bool(better(state, session, Tier.CAPPED))
    return Stop(session, pool_of(state.policy, session.launch), cause, with_room, ms)


def _wall(session: Session) -> Fault | None:
    turn = session.run.turn
    if turn.error and turn.error.trouble is Trouble.WALL:
        return turn.error
    return turn.wrap_up if turn.wrap_up and turn.wrap_up.trouble is Trouble.GRACE else None


def _cause(state: State, session: Session) -> str | None:
    """Which of `CAUSES` keeps the session still, if any.

    Its status would not do: that is `moving` while it still waits, and `held` while it works on.
    """
    fault, parked = stoppage(state, session), stands_parked(state, session)
    if not (fault or parked):
        return None
    if session.reason in (Reason.HEAL_CAP, Reason.HOURLY_LIMIT):
        return "held"
    if fault and fault.trouble in _LIMITS:
        return "walled"
    return "parked" if parked else None


class Stops:
    """Each session's time counts, so two that stand still for a minute make two minutes."""

    def __init__(self) -> None:
        self.walls = self.walls_with_room = 0
        self.ms: Counter[str] = Counter()
        self.with_room_ms: Counter[str] = Counter()

    def add_wall(self, wall: Wall) -> None:
        self.walls += 1
        self.walls_with_room += wall.with_room

    def add(self, stop: Stop) -> None:
        self.ms[stop.cause] += stop.ms
        if stop.with_room:
            self.with_room_ms[stop.cause] += stop.ms


@define
class Miss:
    """A wall or a stop while another account had room, which ccswitch is there to prevent."""

    session: str
    label: str
    account: str
    at_ms: int
    until_ms: int
    # Why it had not left before its wall, if it met one.
    wall: str | None = None
    # For how long it stood still for each reason, and the words for that reason.
    stopped_ms: Counter[Reason] = Factory(Counter)
    whys: dict[Reason, str] = Factory(dict)

    @property
    def why(self) -> str:
        """What kept it stopped for longest or, if it was soon healed, why it met its wall."""
        for reason, ms in self.stopped_ms.most_common():
            if self.whys[reason] and (ms >= MINUTE or not self.wall):
                return self.whys[reason]
        return self.wall or "no step ran to move it"


class Misses:
    def __init__(self) -> None:
        self._all: list[Miss] = []
        self._latest: dict[str, Miss] = {}

    def add_wall(self, wall: Wall, at_ms: int) -> None:
        if wall.with_room:
            miss = self._of(wall.session, at_ms, at_ms)
            miss.wall = miss.wall or wall.why

    def add(self, stop: Stop, until_ms: int) -> None:
        if stop.with_room:
            session, miss = stop.session, self._of(stop.session, until_ms - stop.ms, until_ms)
            miss.stopped_ms[session.reason] += stop.ms
            miss.whys.setdefault(
                session.reason, "" if session.reason is Reason.FINE else session.why
            )

    def _of(self, session: Session, from_ms: int, until_ms: int) -> Miss:
        """The miss that this time goes on with, or a new one."""
        miss = self._latest.get(session.id)
        if miss is None or miss.account != session.account or from_ms - miss.until_ms > MINUTE:
            miss = Miss(session.id, session.label, session.account, from_ms, until_ms)
            self._latest[session.id] = miss
            self._all.append(miss)
        miss.until_ms = until_ms
        return miss

    @property
    def each(self) -> list[Miss]:
        """Oldest first. A stop of under a minute with no wall is only what a wake takes."""
        return [miss for miss in self._all if miss.wall or miss.stopped_ms.total() >= MINUTE]
