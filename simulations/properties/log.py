"""What must hold of the log by itself: it replays, and a session has one open move."""

import json
from typing import TypeVar, cast

from ccswitch_core.actions import MoveConfirmed, MoveFailed, Place, Respawn
from ccswitch_core.events import Gone
from ccswitch_core.evolve import fold
from ccswitch_core.state import State
from ccswitch_io.store import codec
from simulations.properties.broken import Broken, Property
from simulations.shell.driver import Batch, Decide

_E = TypeVar("_E", bound=codec.Entry)


class Log:
    def __init__(self, decide: Decide) -> None:
        self._decide = decide
        self._live = self._replayed = State()
        self._open: set[str] = set()

    def check(self, batch: Batch, state: State) -> None:
        """`state` is the live one, with the batch folded in."""
        self._check_one_move(batch)
        # Replay is a second call too. This one only tells its failure apart, where that matters.
        chooses = any(isinstance(action, Place | Respawn) for action in batch.actions)
        if chooses and self._decide(self._live, batch.events) != batch.actions:
            raise Broken(Property.SAME_OUTPUT, f"a second call did not give {batch.actions}")
        self._live = state
        self._check_replay(batch)

    def _check_one_move(self, batch: Batch) -> None:
        self._open -= {
            each.session for each in batch.events if isinstance(each, Gone) and each.lost
        }
        for action in batch.actions:
            if isinstance(action, MoveConfirmed | MoveFailed):
                self._open.discard(action.session)
            elif isinstance(action, Respawn):
                if action.session in self._open:
                    raise Broken(Property.ONE_MOVE, f"{action.session} already has an open move")
                self._open.add(action.session)

    def _check_replay(self, batch: Batch) -> None:
        events, actions = _read_back(batch.events), _read_back(batch.actions)
        if (replayed := self._decide(self._replayed, events)) != actions:
            raise Broken(Property.REPLAY, f"the log has {actions}, and replay gives {replayed}")
        self._replayed = fold(self._replayed, [*events, *actions])
        if self._replayed != self._live:
            raise Broken(Property.REPLAY, "the log does not add up to the live state")


def _read_back(entries: list[_E]) -> list[_E]:
    lines = [json.dumps(codec.encode(entry)) for entry in entries]
    return [cast(_E, codec.decode(json.loads(line))) for line in lines]
