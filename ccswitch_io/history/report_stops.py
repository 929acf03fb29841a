"""Walls, and the time for which sessions stood still."""

from collections import Counter
from collections.abc import Iterator

from ccswitch_core.actions import Reason
from ccswitch_core.assess.activity import is_parked, stoppage
from ccswitch_core.assess.tiers import Tier, is_open, tier
from ccswitch_core.present.outlook import TICK_STOPPED_MS
from ccswitch_core.state import Fault, Session, State, Trouble

CAUSES = ("walled", "parked", "held")
_LIMITS = (Trouble.WALL, Trouble.GRACE, Trouble.CHECKPOINT)


def new_walls(before: State, after: State) -> Iterator[tuple[Session, Fault]]:
    for name, session in after.sessions.items():
        if wall := _wall(session):
            known = _wall(before.sessions[name]) if name in before.sessions else None
            if not known or (known.row.id or known.row) != (wall.row.id or wall.row):
                yield session, wall


def _wall(session: Session) -> Fault | None:
    turn = session.run.turn
    if turn.error and turn.error.trouble is Trouble.WALL:
        return turn.error
    return turn.wrap_up if turn.wrap_up and turn.wrap_up.trouble is Trouble.GRACE else None


def room_elsewhere(state: State, session: Session) -> bool:
    """Whether another account was known to be under its polite lines."""
    others = (name for name in state.policy.accounts if name != session.account)
    return any(is_open(state, n) and tier(state, n, session.model) is Tier.NONE for n in others)


def _cause(state: State, session: Session | None) -> str | None:
    """Not its status, which is `moving` while it still waits, and `held` while it works on."""
    if session is None:
        return None
    fault, parked = stoppage(state, session), is_parked(session.run)
    if (fault or parked) and session.reason in (Reason.HEAL_CAP, Reason.HOURLY_LIMIT):
        return "held"
    if fault and fault.trouble in _LIMITS:
        return "walled"
    return "parked" if parked else None


class Stops:
    """Each session's time counts, so two that stand still for a minute make two minutes."""

    def __init__(self) -> None:
        self.ms: Counter[str] = Counter()
        self.with_room_ms: Counter[str] = Counter()

    def between(self, before: State, after: State | None, from_ms: int, to_ms: int) -> None:
        """`before` held from `from_ms`, and `after` is what the next step found, if one came."""
        elapsed_ms = to_ms - from_ms
        for name, session in before.sessions.items():
            later = after.sessions.get(name) if after else None
            if cause := _cause(before, session):
                # Across a silence, only a stop that is seen at both ends is known to have lasted.
                lasted = after is not None and _cause(after, later)
                known_ms = elapsed_ms if lasted else min(elapsed_ms, TICK_STOPPED_MS)
                self._add(before, session, cause, known_ms)
            elif after and later and (fault := stoppage(after, later)) and fault.trouble in _LIMITS:
                # The transcript dates a wall, which may be well before a step saw it.
                self._add(before, session, "walled", to_ms - max(fault.row.at_ms, from_ms))

    def _add(self, state: State, session: Session, cause: str, ms: int) -> None:
        self.ms[cause] += max(ms, 0)
        if room_elsewhere(state, session):
            self.with_room_ms[cause] += max(ms, 0)
