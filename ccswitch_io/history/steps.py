"""The log as steps, each with the state that it started from and the state that it left."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ccswitch_core.events import Checkpoint
from ccswitch_core.evolve import fold
from ccswitch_core.state import State
from ccswitch_io.store import archive
from ccswitch_io.store.log import Batch


class Step(NamedTuple):
    before: State
    batch: Batch
    # With the events folded in, and not yet the actions.
    seen: State
    after: State

    @property
    def at_ms(self) -> int:
        return self.seen.now_ms


def steps(path: Path, since_ms: int = 0, until_ms: int | None = None) -> Iterator[Step]:
    """Offline, in flat memory. A checkpoint decides nothing, so it is no step."""
    state = State()
    for batch in archive.history(path, since_ms) if path.exists() else ():
        seen = fold(state, batch.events)
        step = Step(state, batch, seen, fold(seen, batch.actions))
        state = step.after
        if until_ms is not None and step.at_ms > until_ms:
            return
        if step.at_ms >= since_ms and not any(isinstance(e, Checkpoint) for e in batch.events):
            yield step
