"""For the report: the walls that sessions hit, and the time for which they stood still."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ccswitch_core.actions import Reason
from ccswitch_core.assess.activity import stoppage
from ccswitch_core.assess.conditions import stands_parked
from ccswitch_core.assess.pools import accounts_for, pool_of
from ccswitch_core.assess.ranking import better
from ccswitch_core.assess.tiers import Tier, is_open, tier
from ccswitch_core.facts import Priority, Reading
from ccswitch_core.fold.meter import as_reading
from ccswitch_core.present.outlook import TICK_STOPPED_MS
from ccswitch_core.state import Fault, Session, State, Trouble

CAUSES = ("walled", "parked", "held")
_LIMITS = (Trouble.WALL, Trouble.GRACE, Trouble.NEAR_LIMIT)


class Wall(NamedTuple):
    account: str
    pool: str | None
    with_room: bool
    # A wall shows that the window was full, even if no reading did.
    reading: Reading


class Stop(NamedTuple):
    """A session that stood still in the time before a step."""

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
                yield Wall(session.account, pool, _Room(after).elsewhere(session), as_reading(wall))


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
    return Stop(pool_of(state.policy, session.launch), cause, with_room, ms)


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
