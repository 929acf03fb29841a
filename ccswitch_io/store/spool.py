"""Events left for the next step by processes that must not wait for the lock."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from ccswitch_core.events import Event
from ccswitch_io.base import files
from ccswitch_io.ipc import mailbox
from ccswitch_io.store import codec
from ccswitch_io.store.home import Home


def put(home: Home, event: Event) -> None:
    home.make()
    mailbox.spool(str(home.state), codec.encode(event))


def waiting(home: Home) -> tuple[list[Event], list[Path]]:
    """The events, oldest first, and the files to remove once they are in the log."""
    paths = sorted(home.spool.glob("*.json"))
    events: list[Event] = []
    for path in paths:
        # A file cut short by a power failure holds nothing that the next survey cannot see.
        with contextlib.suppress(ValueError):
            entry = codec.decode(files.read_object(path))
            if isinstance(entry, Event):
                events.append(entry)
    return events, paths


def clear(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
