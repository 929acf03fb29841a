"""`rotation.log`: JSON Lines, in batches. A batch counts once its last line is whole."""

import gzip
import json
import os
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from ccswitch_core.actions import Action
from ccswitch_core.decide import RULES_VERSION
from ccswitch_core.events import Checkpoint, Event, Unknown
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.base.files import private
from ccswitch_io.errors import Exit, Problem
from ccswitch_io.store import codec

VERSION = 1
LINE_LIMIT_BYTES = 16 * 1024 * 1024
UNREADABLE = (ValueError, EOFError, zlib.error, gzip.BadGzipFile)
_NEWER = "the log was written by a newer ccswitch; upgrade to read it"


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

    @property
    def unread(self) -> list[Unknown]:
        """What stands in for its lines that this version cannot read."""
        return [event for event in self.events if isinstance(event, Unknown) and not event.spooled]

    @property
    def rules(self) -> int:
        """The version of the rules that decided it. The first did not say."""
        version = json.loads(self.end.line).get("rules")
        return version if type(version) is int else 1


class Damaged(Problem):
    def __init__(self, path: Path, seq: int, cause: object) -> None:
        self.fault = f"{path} is damaged after seq {seq}: {cause}"
        fix = "delete it, or use --since" if path.suffix == ".gz" else "run: ccswitch repair"
        super().__init__(f"{self.fault}; {fix}", Exit.FAILED)


def opened(path: Path) -> IO[bytes]:
    return cast("IO[bytes]", gzip.open(path)) if path.suffix == ".gz" else path.open("rb")


def readable_lines(file: IO[bytes]) -> Iterator[bytes]:
    """Passes over a line that is over the limit, without ever holding all of it."""
    at_start = True
    for piece in iter(partial(file.readline, LINE_LIMIT_BYTES), b""):
        if at_start and not _is_cut(piece):
            yield piece
        at_start = not _is_cut(piece)


def _is_cut(piece: bytes) -> bool:
    return len(piece) == LINE_LIMIT_BYTES and not piece.endswith(b"\n")


def batches(path: Path, start: Position) -> Iterator[Batch]:
    """The committed batches from `start` on. What follows the last was never acted on."""
    with opened(path) as file:
        file.seek(start.offset)
        yield from batches_in(file, path, start)


def batches_in(file: IO[bytes], path: Path, start: Position) -> Iterator[Batch]:
    """`batches`, where `file` is about to give what `path` holds from `start` on."""
    events: list[Event] = []
    actions: list[Action] = []
    offset, seq = start.offset, start.seq
    try:
        for line in iter(partial(file.readline, LINE_LIMIT_BYTES), b""):
            if _is_cut(line):
                raise ValueError(f"a line is over the limit of {LINE_LIMIT_BYTES >> 20} MiB")
            if not line.endswith(b"\n"):
                return
            entry, fields = parse(line)
            # A checkpoint at the top of a file may carry on from any number.
            if fields["seq"] != seq + 1 and (offset or not isinstance(entry, Checkpoint)):
                raise ValueError(f"the next seq is {fields['seq']}")
            offset, seq = offset + len(line), fields["seq"]
            if isinstance(entry, Action):
                actions.append(entry)
            else:
                events.append(entry)
            if fields.get("commit") is True:
                yield Batch(events, actions, Position(offset, seq, line))
                events, actions = [], []
    except UNREADABLE as error:
        raise Damaged(path, seq, error) from None


def parse(line: bytes) -> tuple[codec.Entry, dict[str, Any]]:
    """Raises ValueError for a line that is damaged. One that is only newer gives an `Unknown`."""
    try:
        fields = json.loads(line)
    except RecursionError:
        raise ValueError("the line is nested too deeply") from None
    if not isinstance(fields, dict) or {type(fields.get(key)) for key in ("v", "seq")} != {int}:
        raise ValueError("the line is not an entry")
    if fields["v"] > VERSION:
        raise Problem(_NEWER, Exit.FAILED)
    entry = codec.decode_or_unknown(fields)
    # Any other line can be passed over, but without its checkpoint the fleet would seem empty.
    if isinstance(entry, Unknown) and fields["event"] == Checkpoint.TAG:
        raise Problem(f"{_NEWER} ({entry.what})", Exit.FAILED)
    return entry, fields


def encode(after_seq: int, at_ms: int, entries: Sequence[codec.Entry]) -> list[bytes]:
    """One batch, as its lines."""
    ts = rfc3339(at_ms)
    objects = [
        {"seq": after_seq + n, "ts": ts, "v": VERSION, **codec.encode(entry)}
        for n, entry in enumerate(entries, start=1)
    ]
    objects[-1] |= {"rules": RULES_VERSION, "commit": True}
    return [json.dumps(fields, separators=(",", ":")).encode() + b"\n" for fields in objects]


def append(path: Path, end: Position, at_ms: int, entries: Sequence[codec.Entry]) -> Position:
    """Write one batch after `end`, over any torn one, and return only when it is on disk."""
    lines = encode(end.seq, at_ms, entries)
    with open(path, "ab", opener=private) as file:
        file.truncate(end.offset)
        file.write(b"".join(lines))
        file.flush()
        os.fsync(file.fileno())
    return Position(end.offset + sum(map(len, lines)), end.seq + len(lines), lines[-1])
