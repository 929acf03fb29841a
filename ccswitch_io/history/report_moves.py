"""Moves by kind and outcome, and the sessions that needed healing more than once."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ccswitch_core.actions import MoveConfirmed, MoveFailed, MoveKind, Respawn
from ccswitch_core.state import Session
from ccswitch_io.history.steps import Step

HEALS = (MoveKind.WALLED_HEAL, MoveKind.WEDGE_HEAL, MoveKind.AUTH_HEAL)
REPEATERS_KEPT = 20


class Healed(NamedTuple):
    session: str
    name: str | None
    folder: str
    heals: Counter[MoveKind]


class Moves:
    def __init__(self) -> None:
        self.made: Counter[MoveKind] = Counter()
        self.failed: Counter[MoveKind] = Counter()
        self.repeated = 0
        self._healed: dict[str, Healed] = {}

    def take(self, step: Step) -> Iterator[Respawn]:
        """Counts the moves that ended in this step, and gives those that were made."""
        for action in step.batch.actions:
            if not isinstance(action, MoveConfirmed | MoveFailed):
                continue
            session = step.seen.sessions.get(action.session)
            if session is None or session.move is None:
                continue
            intent = session.move.intent
            if isinstance(action, MoveFailed):
                self.failed[intent.kind] += 1
                continue
            self.made[intent.kind] += 1
            if intent.kind in HEALS:
                self._heal(step, session, intent.kind)
            yield intent

    def _heal(self, step: Step, session: Session, kind: MoveKind) -> None:
        first = Healed(session.id, session.name, session.launch.folder, Counter())
        heals = self._healed.setdefault(session.id, first).heals
        heals[kind] += 1
        self.repeated += heals.total() == 2
        # A session that has ended can be healed no more, so only the worst of those are kept.
        kept = {each.session for each in self.repeaters}.union(step.seen.sessions)
        self._healed = {name: each for name, each in self._healed.items() if name in kept}

    @property
    def repeaters(self) -> list[Healed]:
        found = [each for each in self._healed.values() if each.heals.total() > 1]
        return sorted(found, key=lambda each: -each.heals.total())[:REPEATERS_KEPT]
