"""The state at a point of the past, folded from the nearest checkpoint or entry of the index."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from ccswitch_core.events import Clock, Tick
from ccswitch_core.evolve import fold
from ccswitch_core.state import State
from ccswitch_io.history.steps import Step
from ccswitch_io.store import index, stretches
from ccswitch_io.store.log import Batch
from ccswitch_io.store.stretches import Part, Stamp, Stretch

STATE = "state"


class Point(NamedTuple):
    """The end of a batch. With no `part`, the time before the log begins."""

    state: State
    part: Part | None = None
    seq: int = 0


def at(path: Path, at_ms: int) -> Point:
    """After the last step that was made by then."""
    begun = (p for p in stretches.newest_first(path) if not p.first or p.first.at_ms <= at_ms)
    part = next(begun, None)
    if part is None or (stretch := _first_to_end(part, lambda last: last.at_ms > at_ms)) is None:
        return Point(State())
    point = Point(opening(stretch), part, stretch.block.start.seq)
    batches = _until(point.state, stretch.block.batches(), at_ms)
    return Point(_folded(point.state, batches), part, batches[-1].end.seq) if batches else point


def before(part: Part, seq: int) -> State:
    """Just before that line, with the earlier lines of its own batch counted."""
    stretch = _first_to_end(part, lambda last: last.seq >= seq)
    assert stretch, "the line was found in this part"
    *earlier, own = takewhile(lambda batch: batch.first_seq <= seq, stretch.block.batches())
    entries = [*own.events, *own.actions][: seq - own.first_seq]
    return fold(_folded(opening(stretch), earlier), entries)


def opening(stretch: Stretch) -> State:
    """The state that the stretch starts from. What had to be folded for it is left in the index."""
    part, keys = stretch.block.part, stretch.earlier_keys
    done, state = len(keys), None
    while done and (state := index.get(part.log_path, keys[done - 1], STATE)) is None:
        done -= 1
    found: State = state or State()
    for each in islice(part.stretches(), done, len(keys)) if done < len(keys) else ():
        found = _folded(found, each.block.batches())
        index.put(each, STATE, found)
    return found


def steps_of(state: State, batches: Sequence[Batch]) -> Iterator[Step]:
    """Only the last tick is folded, which saves a quarter of the time.

    The others would only say since when a session has been stuck, and nothing but an alert asks.
    """
    ticked = (batch for batch in reversed(batches) if Tick in map(type, batch.events))
    last_tick = next(ticked, None)
    for batch in batches:
        events = [e for e in batch.events if batch is last_tick or not isinstance(e, Tick)]
        seen = fold(state, events)
        step = Step(state, batch, seen, fold(seen, batch.actions))
        state = step.after
        yield step


def _folded(state: State, batches: Sequence[Batch]) -> State:
    for step in steps_of(state, batches):
        state = step.after
    return state


def _until(state: State, batches: list[Batch], at_ms: int) -> list[Batch]:
    for n, batch in enumerate(batches):
        state = fold(state, (event for event in batch.events if isinstance(event, Clock)))
        if state.now_ms > at_ms:
            return batches[:n]
    return batches


def _first_to_end(part: Part, is_past: Callable[[Stamp], bool]) -> Stretch | None:
    """The first stretch whose last line is past the point, or else the part's last."""
    stretch = None
    for stretch in part.stretches():
        if is_past(stretch.block.last):
            break
    return stretch
