"""Private files, replaced whole, and read from the end."""

import contextlib
import fcntl
import json
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from ccswitch_io.ipc import objects

_BLOCK_BYTES = 64 * 1024


def private(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, 0o600)


def replace(path: Path, data: bytes, *, durable: bool = False, mode: int | None = None) -> None:
    """A reader sees the old file or the new one, never a part."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_native_id()}.draft")
    try:
        with open(draft, "wb", opener=private) as file:
            file.write(data)
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def update(path: Path, data: bytes, *, mode: int | None = None) -> None:
    """`replace`, unless the file already holds this."""
    with contextlib.suppress(FileNotFoundError):
        if path.read_bytes() == data:
            return
    replace(path, data, mode=mode)


def changed_ms(path: Path) -> int | None:
    with contextlib.suppress(OSError):
        return path.stat().st_mtime_ns // 1_000_000
    return None


def is_older(path: Path, age_s: float) -> bool:
    try:
        return time.time() - path.stat().st_mtime > age_s
    except FileNotFoundError:
        return False


def remove_drafts(folder: Path) -> None:
    """Those that a killed writer left behind."""
    for draft in folder.glob(".*.draft"):
        if is_older(draft, 600):
            draft.unlink(missing_ok=True)


def prune(folder: Path, kept: int) -> None:
    """Remove all but the newest files."""
    paths = list(folder.iterdir())
    if len(paths) > kept:
        with contextlib.suppress(FileNotFoundError):
            for stale in sorted(paths, key=os.path.getmtime)[:-kept]:
                stale.unlink()


def read_object(path: Path) -> dict[str, Any]:
    """A JSON object that another process keeps. One that is absent or broken is empty."""
    try:
        return objects.as_object(read_json(path))
    except (OSError, ValueError, RecursionError):
        return {}


def read_json(path: Path) -> object:
    with path.open("rb") as file:
        data = file.read(objects.LIMIT_BYTES + 1)
    if len(data) > objects.LIMIT_BYTES:
        raise ValueError(f"the file is over the limit of {objects.LIMIT_BYTES >> 20} MiB")
    return json.loads(data)


def lines_backwards(file: BinaryIO, start: int, end: int, limit_bytes: int) -> Iterator[bytes]:
    """The pieces between newlines in that range, last first. One over the limit comes empty."""
    pieces: list[bytes] = []
    length = 0
    while end > start:
        size = min(_BLOCK_BYTES, end - start)
        end -= size
        file.seek(end)
        for n, piece in enumerate(reversed(file.read(size).split(b"\n"))):
            if n:
                yield b"".join(reversed(pieces))
                pieces, length = [], 0
            length += len(piece)
            pieces.append(piece)
            if length > limit_bytes:
                pieces.clear()
    yield b"".join(reversed(pieces))


def read_if_locked(path: Path) -> dict[str, Any]:
    """The object in a file that its writer keeps locked. Empty once that process has gone."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return objects.loads(file.read())
    return {}
