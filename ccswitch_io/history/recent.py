"""The latest decisions, read from the end of the log with no state to build."""

import contextlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from ccswitch_core.state import State
from ccswitch_io.base import files
from ccswitch_io.base.clock import from_rfc3339
from ccswitch_io.history import labels, lines
from ccswitch_io.history.timeline import Item
from ccswitch_io.store import archive, log

FOLLOW_S = 0.25
# Nearly every line is one of these, and decoding them only to drop them would take seconds.
_NEVER = re.compile(rb'"event":"(clock|tick|hook|registry|transcript|checkpoint)"')
_ROUTINE = re.compile(_NEVER.pattern.replace(b"(", b"(metered|probe|probed|stalled|"))
_SUBAGENTS = re.compile(rb'"(continued|reminded)":true')


def _item(line: bytes, detail: bool) -> Item | None:
    if (_NEVER if detail else _ROUTINE).search(line, 0, 120) and not _SUBAGENTS.search(line):
        return None
    with contextlib.suppress(ValueError, KeyError, TypeError):
        entry, fields = log.parse(line)
        if said := lines.text(entry, detail=detail):
            return Item(fields["seq"], from_rfc3339(fields["ts"]), entry, said)
    return None


def _backwards(path: Path) -> Iterator[bytes]:
    """The log and its newest archive, so that a rotation hides nothing recent."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        yield from files.lines_backwards(
            file, 0, os.fstat(file.fileno()).st_size, log.LINE_LIMIT_BYTES
        )
    for older in archive.archives(path)[-1:]:
        with log.opened(older) as file:
            yield from reversed(list(log.readable_lines(file)))


def latest(path: Path, count: int, *, detail: bool = False, after_seq: int = 0) -> list[Item]:
    """Oldest first."""
    found: dict[int, Item] = {}
    for line in _backwards(path):
        if len(found) >= count or (after_seq and 0 < _seq(line) <= after_seq):
            break
        if item := _item(line, detail):
            found[item.seq] = item
    return [found[seq] for seq in sorted(found)]


def _seq(line: bytes) -> int:
    digits = line[:32].removeprefix(b'{"seq":').partition(b",")[0]
    return int(digits) if digits.isdigit() and line.rstrip().endswith(b"}") else 0


def last_seq(path: Path) -> int:
    return max(map(_seq, islice(_backwards(path), 3)), default=0)


class Follower:
    """Each call gives what was logged since the last, across rotations."""

    def __init__(self, path: Path, backlog: int, *, detail: bool = False) -> None:
        self._path, self._detail = path, detail
        self._count, self._seq = backlog, 0

    def news(self) -> list[Item]:
        upto = last_seq(self._path)
        if upto == self._seq:
            self._count = 10_000
            return []
        found = latest(self._path, self._count, detail=self._detail, after_seq=self._seq)
        self._count, self._seq = 10_000, max([upto, *(item.seq for item in found)])
        return found

    def __iter__(self) -> Iterator[list[Item]]:
        while True:
            if news := self.news():
                yield news
            time.sleep(FOLLOW_S)


def labelled(items: Sequence[Item], path: Path, state: State) -> list[Item]:
    """With each session as it is called now, or as it last was if it has ended."""
    names = [lines.session_of(item.entry) or "" for item in items]
    found = {name: session.label for name in names if (session := labels.known(name, state))}
    # An alert may be about one of these instead.
    others = {"", *state.policy.accounts, *state.policy.pools}
    found |= labels.last_of(set(names) - found.keys() - others, _backwards(path))
    return [item._replace(label=found.get(n)) for item, n in zip(items, names, strict=True)]
