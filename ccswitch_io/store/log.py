"""`rotation.log`: JSON Lines, in batches. A batch counts once its last line is whole."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ccswitch_core.actions import Action
from ccswitch_core.events import Event
from ccswitch_io.clock import rfc3339
from ccswitch_io.errors import Exit, Problem
from ccswitch_io.store import codec
from ccswitch_io.store.files import private

VERSION = 1


class Position(NamedTuple):
    """The end of a batch. `line` is its last line, to check that the file is still the same."""

    offset: int = 0
    seq: int = 0
    line: bytes = b""


class Batch(NamedTuple):
    events: list[Event]
    actions: list[Action]
    end: Position

    @property
    def first_seq(self) -> int:
        return self.end.seq - len(self.events) - len(self.actions) + 1


class Damaged(Problem):
    def __init__(self, path: Path, seq: int, cause: object) -> None:
        super().__init__(f"{path} is damaged after seq {seq}: {cause}", Exit.FAILED)


def batches(path: Path, start: Position) -> Iterator[Batch]:
    """The committed batches from `start` on. What follows the last was never acted on."""
    events: list[Event] = []
    actions: list[Action] = []
    offset, seq = start.offset, start.seq
    with path.open("rb") as file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n"):
                return
            offset += len(line)
            try:
                entry, commit = _parse(path, line, seq + 1)
            except (ValueError, RecursionError) as error:
                raise Damaged(path, seq, error) from None
            seq += 1
            if isinstance(entry, Action):
                actions.append(entry)
            else:
                events.append(entry)
            if commit:
                yield Batch(events, actions, Position(offset, seq, line))
                events, actions = [], []


def _parse(path: Path, line: bytes, seq: int) -> tuple[codec.Entry, bool]:
    fields = json.loads(line)
    if not isinstance(fields, dict) or type(fields.get("v")) is not int:
        raise ValueError("the line is not an entry")
    if fields["v"] > VERSION:
        raise Problem(f"{path} was written by a newer ccswitch; upgrade to read it", Exit.FAILED)
    if fields.get("seq") != seq:
        raise ValueError(f"the next seq is {fields.get('seq')}")
    return codec.decode(fields), fields.get("commit") is True


def append(path: Path, end: Position, at_ms: int, entries: Sequence[codec.Entry]) -> Position:
    """Write one batch after `end`, over any torn one, and return only when it is on disk."""
    ts = rfc3339(at_ms)
    objects = [
        {"seq": end.seq + n, "ts": ts, "v": VERSION, **codec.encode(entry)}
        for n, entry in enumerate(entries, start=1)
    ]
    objects[-1]["commit"] = True
    lines = [json.dumps(fields, separators=(",", ":")).encode() + b"\n" for fields in objects]
    with open(path, "ab", opener=private) as file:
        file.truncate(end.offset)
        file.write(b"".join(lines))
        file.flush()
        os.fsync(file.fileno())
    return Position(end.offset + sum(map(len, lines)), end.seq + len(lines), lines[-1])
