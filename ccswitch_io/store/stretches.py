"""The log and its archives as stretches of whole batches, to be searched before they are parsed.

Parsing and folding a byte takes about a hundred times as long as unpacking and searching it.
"""

import contextlib
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from ccswitch_io.base.clock import from_rfc3339
from ccswitch_io.store import archive, codec, log
from ccswitch_io.store.log import Batch, Position

STRETCH_BYTES = 128 * 1024
# No text in a line can look like these, since its quotes would be escaped.
_COMMIT = re.compile(rb'"commit": ?true')
_STAMP = re.compile(rb'"seq": ?(\d+), ?"ts": ?"([^"]+)"')


class Stamp(NamedTuple):
    seq: int
    at_ms: int


class Part(NamedTuple):
    """The log or one of its archives. Each reads alone."""

    log_path: Path
    path: Path
    first_line: bytes

    @property
    def first(self) -> Stamp | None:
        """None if it is damaged, which reading the part will report."""
        with contextlib.suppress(ValueError):
            return stamp(self.first_line)
        return None

    def blocks(self) -> Iterator["Block"]:
        """Each is cut by what it holds alone, so a log that grows or is archived keeps its cuts."""
        start = Position()
        try:
            with self._opened() as file:
                while data := _read_block(file):
                    last = stamp(data[_last_line_at(data) :])
                    yield Block(self, start, last, data)
                    start = Position(start.offset + len(data), last.seq)
                    if len(data) < STRETCH_BYTES:
                        return
        except log.UNREADABLE as error:
            raise log.Damaged(self.path, start.seq, error) from None

    def stretches(self) -> Iterator["Stretch"]:
        keys: tuple[str, ...] = ()
        first_seq, checksum = self.first.seq if self.first else 0, 0
        for block in self.blocks():
            checksum = zlib.crc32(block.data, checksum)
            key = f"{first_seq:012}-{block.start.seq}-{block.last.seq}-{checksum:08x}"
            yield Stretch(block, key, keys)
            keys = (*keys, key)

    def _opened(self) -> IO[bytes]:
        file = log.opened(self.path)
        if self.path != self.log_path or not self.first:
            return file
        if file.readline(log.LINE_LIMIT_BYTES) == self.first_line:
            file.seek(0)
            return file
        # A step has rotated the log since it was listed.
        file.close()
        return log.opened(archive.named(self.log_path, self.first.seq))


class Block(NamedTuple):
    part: Part
    start: Position
    last: Stamp
    data: bytes

    def batches(self) -> list[Batch]:
        return list(log.batches_in(io.BytesIO(self.data), self.part.path, self.start))

    def lines(self, pattern: re.Pattern[bytes]) -> Iterator[bytes]:
        """Those with a match. The pattern must not match twice in one line."""
        data = self.data
        for found in pattern.finditer(data):
            yield data[data.rfind(b"\n", 0, found.start()) + 1 : data.find(b"\n", found.end())]


class Stretch(NamedTuple):
    block: Block
    # Stands for every byte of the part up to the block's end.
    key: str
    earlier_keys: tuple[str, ...]

    @property
    def is_full(self) -> bool:
        """Otherwise it is the part's last, and may still grow."""
        return len(self.block.data) >= STRETCH_BYTES


def newest_first(path: Path) -> Iterator[Part]:
    """An archive is opened only when it is reached."""
    later = _first_line(path) if path.exists() else None
    if later is None:
        return
    if later:
        yield Part(path, path, later)
    for each in reversed(archive.archives(path)):
        # A crash during a rotation leaves a copy of the log's start.
        if (first_line := _first_line(each)) != later or not later:
            yield Part(path, each, first_line)
        later = first_line


def of_kinds(tags: Iterable[str]) -> re.Pattern[bytes]:
    """For `Block.lines`. A search that starts with a rare letter takes a third less time."""
    return re.compile(rb'vent": ?"(?:%b)"' % "|".join(tags).encode())


def as_logged(text: str) -> bytes:
    """As it stands in a line, without its quotes."""
    return json.dumps(text)[1:-1].encode()


def stamp(line: bytes) -> Stamp:
    """Raises ValueError."""
    found = _STAMP.match(line, 1)
    fields: Any = {"seq": found[1], "ts": found[2].decode()} if found else json.loads(line)
    try:
        return Stamp(int(fields["seq"]), from_rfc3339(fields["ts"]))
    except (KeyError, TypeError):
        raise ValueError("the line is not an entry") from None


def parsed(part: Part, line: bytes) -> tuple[Stamp, codec.Entry]:
    seq = 0
    try:
        when = stamp(line)
        seq = when.seq - 1
        return when, log.parse(line)[0]
    except ValueError as error:
        raise log.Damaged(part.path, seq, error) from None


def _first_line(path: Path) -> bytes:
    with contextlib.suppress(*log.UNREADABLE), log.opened(path) as file:
        return file.readline(log.LINE_LIMIT_BYTES)
    return b""


def _read_block(file: IO[bytes]) -> bytes:
    """Up to the first commit past `STRETCH_BYTES` or, at the file's end, up to the last."""
    data = file.read(STRETCH_BYTES)
    cut = data.rfind(b"\n") + 1
    lines = [data[cut:] + _whole_line(file)]
    while lines[-1].endswith(b"\n") and not _COMMIT.search(lines[-1]):
        lines.append(_whole_line(file))
    if lines[-1].endswith(b"\n"):
        return b"".join([memoryview(data)[:cut], *lines])
    end = cut
    while end and not _COMMIT.search(data, start := _last_line_at(data, end), end):
        end = start
    return data[:end]


def _whole_line(file: IO[bytes]) -> bytes:
    if len(line := file.readline(log.LINE_LIMIT_BYTES)) == log.LINE_LIMIT_BYTES:
        raise ValueError(f"a line is over the limit of {log.LINE_LIMIT_BYTES >> 20} MiB")
    return line


def _last_line_at(data: bytes, end: int | None = None) -> int:
    return data.rfind(b"\n", 0, (end or len(data)) - 1) + 1
