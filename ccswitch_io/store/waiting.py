"""The launches that wait at the gate for room. Each keeps a file locked while it does."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from ccswitch_core.actions import Refuse
from ccswitch_core.facts import Launch
from ccswitch_core.state import Session
from ccswitch_io.base import files
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.ipc import mailbox
from ccswitch_io.store.home import Home


@contextlib.contextmanager
def listed(home: Home, launch: Launch, refusal: Refuse) -> Iterator[None]:
    path = home.state / mailbox.WAITING / f"{launch.session}.json"
    entry = {
        "id": launch.session,
        "label": Session(launch=launch, account="").label,
        "pid": launch.pid,
        "folder": launch.folder,
        "priority": launch.priority.value,
        "since": rfc3339(launch.at_ms),
        "until": rfc3339(refusal.until_ms) if refusal.until_ms else None,
        "why": refusal.why,
    }
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            path.parent.mkdir(0o700, exist_ok=True)
            for other in path.parent.glob("*.json"):
                if not files.read_if_locked(other):
                    other.unlink(missing_ok=True)  # its gate was killed
            stack.callback(os.close, files.write_object(path, entry, hold_open=True))
            stack.callback(path.unlink, missing_ok=True)
        yield


def launches(home: Home) -> list[dict[str, Any]]:
    """The launches that wait, as `status --json` shows them, the earliest first."""
    found = map(files.read_if_locked, (home.state / mailbox.WAITING).glob("*.json"))
    return sorted(filter(None, found), key=lambda entry: str(entry["since"]))
