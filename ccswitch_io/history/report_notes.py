"""All that a report takes from a step. It is the same for any span, so the index can keep it."""

import contextlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ccswitch_core.events import Checkpoint
from ccswitch_core.facts import Reading
from ccswitch_core.policy import Policy
from ccswitch_core.state import State
from ccswitch_io.errors import Problem
from ccswitch_io.history import report_losses, report_moves, report_shares, report_stops, states
from ccswitch_io.history.steps import Step
from ccswitch_io.store import index, stretches
from ccswitch_io.store.stretches import Part, Stretch

NOTES = "notes"
# More than a large fleet logs between two calls of `catch_up`, and under half a second of work.
CAUGHT_UP_AT_ONCE = 6


class Note(NamedTuple):
    at_ms: int
    policy: Policy
    # In the time since the step before.
    stops: tuple[report_stops.Stop, ...]
    work: tuple[report_shares.Work, ...]
    readings: tuple[tuple[str, Reading], ...]
    walls: tuple[report_stops.Wall, ...]
    moves: tuple[report_moves.Outcome, ...]
    fates: tuple[str, ...]


def of(step: Step) -> Note:
    return Note(
        at_ms=step.at_ms,
        policy=step.seen.policy,
        stops=tuple(report_stops.stops(step.before, step.seen)),
        work=tuple(report_shares.work(step)),
        readings=tuple(new_readings(step.before, step.seen)),
        walls=tuple(report_stops.new_walls(step.before, step.seen)),
        moves=tuple(report_moves.outcomes(step)),
        fates=tuple(report_losses.fates(step)),
    )


def new_readings(before: State, after: State) -> Iterator[tuple[str, Reading]]:
    for name in after.policy.accounts:
        reading = after.account(name).reading
        if reading and reading is not before.account(name).reading:
            yield name, reading


def between(path: Path, since_ms: int, until_ms: int | None) -> Iterator[Note]:
    for part in reversed(_parts_since(path, since_ms)):
        # Carried from one stretch to the next, so that a folder that takes no index costs no more.
        state = None
        for stretch in part.stretches():
            if stretch.block.last.at_ms < since_ms and state is None:
                continue
            notes = index.get(path, stretch.key, NOTES)
            notes, state = _taken(stretch, state) if notes is None else (notes, None)
            for note in notes:
                if until_ms is not None and note.at_ms > until_ms:
                    return
                if note.at_ms >= since_ms:
                    yield note


def catch_up(path: Path) -> None:
    """Index a little of what was logged lately, so that `why` and `report` need not fold it."""
    with contextlib.suppress(Problem, OSError):
        index.prune(path)
        parts = islice(stretches.newest_first(path), 2)
        full = (s for s in chain.from_iterable(part.stretches() for part in parts) if s.is_full)
        missing = (each for each in full if not index.has(path, each.key, NOTES))
        for stretch in islice(missing, CAUGHT_UP_AT_ONCE):
            _taken(stretch, None)


def _parts_since(path: Path, since_ms: int) -> list[Part]:
    parts = []
    for part in stretches.newest_first(path):
        parts.append(part)
        if part.first and part.first.at_ms < since_ms:
            break
    return parts


def _taken(stretch: Stretch, opening: State | None) -> tuple[list[Note], State]:
    """Also the state that the stretch ends in."""
    state, notes = opening or states.opening(stretch), []
    for step in states.steps_of(state, stretch.block.batches()):
        state = step.after
        # A checkpoint decides nothing, so it is no step.
        if Checkpoint not in map(type, step.batch.events):
            notes.append(of(step))
    index.put(stretch, states.STATE, state)
    index.put(stretch, NOTES, notes)
    return notes, state
