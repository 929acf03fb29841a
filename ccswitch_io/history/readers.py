"""The two readers of the log.

`steps` reads forward from a checkpoint, and folds what it reads into the state. `backward` reads
from the end, keeps no state, and parses only the lines that pass a filter, so it is about a hundred
times as fast. Neither takes the lock.
"""

import contextlib
import gzip
import json
import os
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from ccswitch_core.assess.burn import pace_after_tick
from ccswitch_core.events import Checkpoint, Tick
from ccswitch_core.evolve import evolve
from ccswitch_core.state import State
from ccswitch_core.values import replace
from ccswitch_io.base import files
from ccswitch_io.base.clock import from_rfc3339
from ccswitch_io.store import archive, codec, log
from ccswitch_io.store.archive import Part
from ccswitch_io.store.codec import Entry
from ccswitch_io.store.log import Batch, Position

Evolve = Callable[[State, Entry], State]


class Step(NamedTuple):
    before: State
    batch: Batch
    # With the batch's events folded in, and not yet its actions.
    seen: State
    after: State

    @property
    def at_ms(self) -> int:
        return self.seen.now_ms

    @property
    def is_checkpoint(self) -> bool:
        return any(isinstance(event, Checkpoint) for event in self.batch.events[:1])


def forward(parts: Iterable[Part], apply: Evolve = evolve) -> Iterator[Step]:
    """Every batch of these parts, checkpoints included, with the states around it."""
    state = State()
    for part in parts:
        with part.open() as file:
            for batch in log.batches_in(file, part.path, Position()):
                seen = reduce(apply, batch.events, state)
                step = Step(state, batch, seen, reduce(apply, batch.actions, seen))
                state = step.after
                yield step


def steps(
    path: Path, since_ms: int = 0, until_ms: int | None = None, apply: Evolve = evolve
) -> Iterator[Step]:
    """The steps that were made in that span. A checkpoint decides nothing, so it is no step."""
    for step in forward(parts_since(path, since_ms), apply):
        if until_ms is not None and step.at_ms > until_ms:
            return
        if step.at_ms >= since_ms and not step.is_checkpoint:
            yield step


def parts_since(path: Path, since_ms: int) -> list[Part]:
    """The part that was being written just before that time, and all later ones, oldest first."""
    parts = []
    for part in archive.parts(path):
        parts.append(part)
        if 0 < part.began_ms < since_ms:
            break
    return parts[::-1]


def evolve_quickly(state: State, entry: Entry) -> State:
    """Like `evolve`, but a tick does not look for stuck sessions, which only an alert needs."""
    if isinstance(entry, Tick):
        return replace(state, tick_ms=state.now_ms, pace=pace_after_tick(state))
    return evolve(state, entry)


class Line(NamedTuple):
    seq: int
    at_ms: int
    entry: Entry
    part: Part


def backward(
    path: Path,
    wanted: Callable[[bytes], bool],
    from_seq: int = 0,
    until_seq: int | None = None,
    having: bytes = b"",
) -> Iterator[Line]:
    """The committed lines that contain `having` and are `wanted`, newest first.

    A damaged line is passed over.
    """
    for part in archive.parts(path):
        if until_seq is not None and part.first_seq > until_seq:
            continue
        for text in filter(wanted, _committed_backward(part, having)):
            with contextlib.suppress(ValueError, KeyError, TypeError):
                entry, fields = log.parse(text)
                line = Line(fields["seq"], from_rfc3339(fields["ts"]), entry, part)
                if line.seq < from_seq:
                    return
                if until_seq is None or line.seq <= until_seq:
                    yield line
        if 0 < part.first_seq <= from_seq:
            return


def _committed_backward(part: Part, having: bytes) -> Iterator[bytes]:
    try:
        with part.open() as file:
            if isinstance(file, gzip.GzipFile):
                if having not in (whole := file.read()):
                    return
                lines: Iterator[bytes] = reversed(whole.split(b"\n"))
            else:
                size = os.fstat(file.fileno()).st_size
                lines = files.lines_backwards(file, 0, size, log.LINE_LIMIT_BYTES)
            next(lines)  # what follows the last newline is empty, or torn
            committed = dropwhile(lambda line: not _is_commit(line), lines)
            yield from (line for line in committed if having in line) if having else committed
    except log.UNREADABLE as error:
        raise log.Damaged(part.path, max(part.first_seq - 1, 0), error) from None


def _is_commit(line: bytes) -> bool:
    with contextlib.suppress(ValueError):
        return log.fields_of(line).get("commit") is True
    return False


def tag_of(line: bytes) -> bytes:
    """The line's tag, found without parsing the line. For the filters of `backward`."""
    return line.partition(b'"event":')[2].partition(b'"')[2].partition(b'"')[0]


def tags(*classes: type[Entry]) -> set[bytes]:
    return {tag.encode() for tag, cls in codec.CLASSES.items() if cls in classes}


def as_logged(text: str) -> bytes:
    """The text as it stands in a line of the log, without its quotes."""
    return json.dumps(text)[1:-1].encode()
