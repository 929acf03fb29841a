"""The state after the last step, kept so that the next step need not read the log again.

The snapshot is only a cache. It is ignored if it does not match the log or the code of the core.
"""

import contextlib
import pickle
import zlib
from pathlib import Path

import ccswitch_core
from ccswitch_core import actions, facts, policy, tuning
from ccswitch_core import state as states
from ccswitch_core.evolve import evolve, fold
from ccswitch_core.state import State
from ccswitch_io.base import files
from ccswitch_io.store import log
from ccswitch_io.store.home import Home
from ccswitch_io.store.log import Position

_STORED = (states, actions, facts, policy, tuning)


def load(home: Home) -> tuple[State, Position]:
    """The state after the last committed batch."""
    if not home.log.exists():
        return State(), Position()
    state, end = _cached(home) or (State(), Position())
    for batch in log.batches(home.log, end):
        state, end = fold(fold(state, batch.events), batch.actions), batch.end
    return state, end


def salvage(home: Home) -> tuple[State, int]:
    """The state from every line that can still be read, and the last seq among them."""
    state, (offset, seq, _) = _cached(home) or (State(), Position())
    with home.log.open("rb") as file:
        file.seek(offset)
        for line in log.pieces(file):
            with contextlib.suppress(ValueError):
                entry, fields = log.parse(line)
                state, seq = evolve(state, entry), max(seq, fields["seq"])
    return state, seq


def save(home: Home, state: State, end: Position) -> None:
    data = pickle.dumps((state, end), pickle.HIGHEST_PROTOCOL)
    with contextlib.suppress(OSError):
        files.replace(home.snapshot, _seal(data) + data)


def orphaned(home: Home) -> tuple[State, Position] | None:
    """The last state of a log that has been deleted or emptied."""
    return None if home.log.exists() and home.log.stat().st_size else _unsealed(home)


def _cached(home: Home) -> tuple[State, Position] | None:
    """The snapshot, if the log still has the line that it was taken after."""
    if (saved := _unsealed(home)) is None:
        return None
    _, end = saved
    with home.log.open("rb") as file:
        file.seek(end.offset - len(end.line))
        return saved if file.read(len(end.line)) == end.line else None


def _unsealed(home: Home) -> tuple[State, Position] | None:
    """The snapshot, if it is whole and this very code wrote it."""
    try:
        sealed = home.snapshot.read_bytes()
    except OSError:
        return None
    if sealed[:4] != _seal(sealed[4:]):
        return None
    saved: tuple[State, Position] = pickle.loads(sealed[4:])
    return saved


def _seal(data: bytes) -> bytes:
    return zlib.crc32(data, _CORE_STAMP).to_bytes(4)


def _core_stamp() -> int:
    """Changes when the core does, since other code may fold the same log into another state.

    The shape of the classes counts too: an upgrade may replace the files just after they were
    imported, and pickle would pour an old class's fields into the new one without a word.
    """
    sources = Path(ccswitch_core.__path__[0]).rglob("*.py")
    dates = sorted((str(path), path.stat().st_mtime_ns) for path in sources)
    classes = (cls for module in _STORED for cls in vars(module).values() if isinstance(cls, type))
    shapes = [(cls.__name__, getattr(cls, "__slots__", None)) for cls in classes]
    return zlib.crc32(repr([dates, shapes]).encode())


_CORE_STAMP = _core_stamp()
