"""What was worked out from each stretch of the log. It is only a cache.

An entry is found by the log's own bytes, and sealed with the code that made it. So a log that was
edited or replaced, an upgrade, or a damaged entry all come to a miss, and the log is read.
"""

import contextlib
import pickle
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from ccswitch_io.base import files
from ccswitch_io.store import archive
from ccswitch_io.store.snapshot import CORE_STAMP
from ccswitch_io.store.stretches import Stretch

_SHELL = Path(__file__).parent.parent


def folder_of(log_path: Path) -> Path:
    return log_path.with_name("index")


def get(log_path: Path, key: str, kind: str) -> Any:
    """None for a miss."""
    packed = _packed(log_path, key, kind)
    return None if packed is None else pickle.loads(zlib.decompress(packed))


def has(log_path: Path, key: str, kind: str) -> bool:
    return _packed(log_path, key, kind) is not None


def put(stretch: Stretch, kind: str, value: object) -> None:
    """Takes no lock: two writers of one entry write the same."""
    if not stretch.is_full:
        return
    log_path, name = stretch.block.part.log_path, f"{stretch.key}.{kind}"
    packed = zlib.compress(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), 1)
    with contextlib.suppress(OSError):
        folder_of(log_path).mkdir(mode=0o700, exist_ok=True)
        files.replace(folder_of(log_path) / name, _seal(name, packed) + packed)


def prune(log_path: Path) -> None:
    """Remove the entries of archives that are gone."""
    folder, kept = folder_of(log_path), archive.archives(log_path)
    if not (kept and folder.is_dir()):
        return
    files.remove_drafts(folder)
    oldest = kept[0].suffixes[-2].removeprefix(".")
    for path in folder.glob("[0-9]*"):
        if path.name < oldest:
            path.unlink(missing_ok=True)


def _packed(log_path: Path, key: str, kind: str) -> bytes | None:
    name = f"{key}.{kind}"
    try:
        sealed = (folder_of(log_path) / name).read_bytes()
    except OSError:
        return None
    return sealed[4:] if sealed[:4] == _seal(name, sealed[4:]) else None


def _seal(name: str, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(name.encode(), _code_stamp())).to_bytes(4)


@cache
def _code_stamp() -> int:
    """Changes with the core, and with the code that decodes the log or takes notes from it."""
    sources = (path for layer in ("store", "history") for path in (_SHELL / layer).glob("*.py"))
    dates = sorted((path.name, path.stat().st_mtime_ns) for path in sources)
    return zlib.crc32(repr(dates).encode(), CORE_STAMP)
