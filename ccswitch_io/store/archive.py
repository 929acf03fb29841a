"""Older parts of the log. Each file after the first opens with a checkpoint, and so reads alone.

An archive is named for the first seq in it. The functions that write are called under the lock.
"""

import contextlib
import gzip
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from ccswitch_core.events import Checkpoint
from ccswitch_core.state import State
from ccswitch_core.units import DAY, SECOND
from ccswitch_io.base import files
from ccswitch_io.store import log, snapshot
from ccswitch_io.store.home import Home
from ccswitch_io.store.lock import locked
from ccswitch_io.store.log import Batch, Position

FULL_BYTES = 8 * 1024 * 1024
KEPT = 100
KEPT_MS = 90 * DAY


def rotate_if_full(home: Home, state: State, end: Position) -> Position:
    """With no room for an archive, the log simply grows on."""
    if end.offset >= FULL_BYTES:
        with contextlib.suppress(OSError, log.Damaged):
            _archive(home, end)
            return begin(home, state, end.seq)
    return end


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
    """`mend`, if it is needed. This one takes the lock itself."""
    if not home.log.exists():
        return None
    with locked(home.lock, wait_s=10):
        return mend(home) if check(home.log)[1] else None


def mend(home: Home) -> Path:
    """Start a new log from all that can be read of a damaged one. Returns where that is kept."""
    state, seq = snapshot.salvage(home)
    kept = home.log.with_name(f"damaged-{seq:012}.log")
    # A second name, since the damage may be of any size. The new log takes over the first.
    kept.unlink(missing_ok=True)
    kept.hardlink_to(home.log)
    whole, _ = check(home.log)
    if whole.offset:
        _archive(home, whole)
    begin(home, state, seq)
    return kept


def _archive(home: Home, end: Position) -> None:
    """A crash after this leaves a copy of the log's start, which readers pass over."""
    with home.log.open("rb") as file:
        packed = gzip.compress(file.read(end.offset), compresslevel=3)
    files.replace(named(home.log, _first(home.log).first_seq), packed, durable=True)
    for age, path in enumerate(reversed(archives(home.log))):
        if age >= KEPT or files.is_older(path, KEPT_MS / SECOND):
            path.unlink()


def begin(home: Home, state: State, after_seq: int) -> Position:
    (line,) = log.encode(after_seq, state.now_ms, [Checkpoint(state=state)])
    files.replace(home.log, line, durable=True)
    return Position(len(line), after_seq + 1, line)


def named(path: Path, first_seq: int) -> Path:
    return path.with_name(f"{path.name}.{first_seq:012}.gz")


def archives(path: Path) -> list[Path]:
    prefix = f"{path.name}."
    return sorted(p for p in path.parent.glob("*.gz") if p.name.startswith(prefix))


def _first(path: Path) -> Batch:
    return next(log.batches(path, Position()), Batch([], [], Position()))


def _began_ms(path: Path) -> int | None:
    with contextlib.suppress(log.Damaged):
        match _first(path).events:
            case [Checkpoint(state=state)]:
                return state.now_ms
    return None


def history(path: Path, since_ms: int = 0) -> Iterator[Batch]:
    """Every batch of the log and its archives, from the file that holds `since_ms` on."""
    paths = [*archives(path), path]
    paths = [old for old, new in pairwise(paths) if (_began_ms(new) or since_ms) >= since_ms]
    seq = 0
    for each in (*paths, path):
        for batch in log.batches(each, Position()):
            if batch.end.seq > seq:
                seq = batch.end.seq
                yield batch
