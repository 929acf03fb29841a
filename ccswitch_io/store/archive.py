"""The log's files: how the log is rotated, repaired and listed.

Each file after the first opens with a checkpoint, and so can be read alone. An archive is named for
the first seq in it. The functions that write must be called under the lock, except for `repair`.
"""

import contextlib
import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from ccswitch_core.events import Checkpoint
from ccswitch_core.state import State
from ccswitch_core.units import DAY, SECOND
from ccswitch_io.base import files
from ccswitch_io.base.clock import from_rfc3339
from ccswitch_io.store import log, snapshot
from ccswitch_io.store.home import Home
from ccswitch_io.store.lock import locked
from ccswitch_io.store.log import Position

# The state at a past moment is found by folding one file, so this bounds the time that `why` takes.
FULL_BYTES = 512 * 1024
KEPT = 1600
KEPT_MS = 90 * DAY


def rotate_if_full(home: Home, state: State, end: Position) -> Position:
    """Rotates a full log, and returns its new end. With no room on the disk, the log grows on."""
    # The checkpoint does not count, or a large enough fleet would rotate the log at every step.
    if end.offset >= FULL_BYTES and end.offset >= FULL_BYTES + len(_first_line(home.log)):
        with contextlib.suppress(OSError):
            _archive(home, end)
            return begin(home, state, end.seq)
    return end


def begin(home: Home, state: State, after_seq: int) -> Position:
    """Replace the log by one that holds only a checkpoint."""
    (line,) = log.encode(after_seq, state.now_ms, [Checkpoint(state=state)])
    files.replace(home.log, line, durable=True)
    return Position(len(line), after_seq + 1, line)


def _archive(home: Home, end: Position) -> None:
    """Copy the log up to `end` into an archive, and remove the archives that are too old."""
    with home.log.open("rb") as file:
        packed = gzip.compress(file.read(end.offset), compresslevel=3)
    # If the first line is damaged, the last seq gives the archive a name that sorts as well.
    first_seq = _part(home.log, home.log).first_seq or end.seq
    files.replace(_named(home.log, first_seq), packed, durable=True)
    for age, path in enumerate(reversed(archives(home.log))):
        if age >= KEPT or files.is_older(path, KEPT_MS / SECOND):
            path.unlink()


def check(path: Path) -> tuple[Position, log.Damaged | None]:
    """How far the file is whole, and the damage there, if any."""
    whole = Position()
    try:
        for batch in log.batches(path, whole):
            whole = batch.end
    except log.Damaged as damage:
        return whole, damage
    return whole, None


def repair(home: Home) -> Path | None:
    """Take the lock, and `mend` the log if it is damaged."""
    if not home.log.exists():
        return None
    with locked(home.lock, wait_s=10):
        return mend(home) if check(home.log)[1] else None


def mend(home: Home) -> Path:
    """Start a new log from all that can be read of a damaged one. Returns where that is kept."""
    state, seq = snapshot.salvage(home)
    kept = home.log.with_name(f"damaged-{seq:012}.log")
    # A link and not a copy, since the damaged file may be of any size.
    kept.unlink(missing_ok=True)
    kept.hardlink_to(home.log)
    whole, _ = check(home.log)
    if whole.offset:
        _archive(home, whole)
    begin(home, state, seq)
    return kept


class Part(NamedTuple):
    """The log or one of its archives. If its first line is damaged, both numbers are 0."""

    path: Path
    first_seq: int
    began_ms: int
    # The log that it belongs to.
    log_path: Path

    def open(self) -> IO[bytes]:
        """Opens the part's archive instead, if a step has rotated the log since it was listed."""
        file = log.opened(self.path)
        if self.path == self.log_path and self.first_seq and _part(self.path, self.path) != self:
            file.close()
            return log.opened(_named(self.log_path, self.first_seq))
        return file


def parts(path: Path) -> Iterator[Part]:
    """The log and then its archives, newest first. An archive is opened only when it is reached."""
    if not path.exists():
        return
    yield (newest := _part(path, path))
    for each in reversed(archives(path)):
        part = _part(each, path)
        # A rotation that has crashed, or that came just now, leaves a copy of the newest part.
        if not part.first_seq or (part.first_seq, part.began_ms) != (
            newest.first_seq,
            newest.began_ms,
        ):
            yield part


def archives(path: Path) -> list[Path]:
    """The log's archives, oldest first."""
    prefix = f"{path.name}."
    return sorted(p for p in path.parent.glob("*.gz") if p.name.startswith(prefix))


def _named(path: Path, first_seq: int) -> Path:
    return path.with_name(f"{path.name}.{first_seq:012}.gz")


def _part(path: Path, log_path: Path) -> Part:
    with contextlib.suppress(*log.UNREADABLE, KeyError, TypeError):
        fields = log.fields_of(_first_line(path))
        return Part(path, fields["seq"], from_rfc3339(fields["ts"]), log_path)
    return Part(path, 0, 0, log_path)


def _first_line(path: Path) -> bytes:
    with log.opened(path) as file:
        return next(log.pieces(file), b"")
