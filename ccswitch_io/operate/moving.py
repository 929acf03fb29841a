"""`ccswitch moving`: tells a user's hook whether its client is ending only to be resumed."""

import os
from pathlib import Path

from ccswitch_io.client import environment
from ccswitch_io.ipc import mailbox


def is_moving() -> bool:
    if not (launch := os.environ.get(environment.LAUNCH)):
        return False
    if mailbox.MOVING.exists(launch):
        return True
    headless = mailbox.RECORD.read(launch).get("headless", False)
    return headless and _will_go_on(Path(launch))


def _will_go_on(folder: Path) -> bool:
    """True if the core will resume this headless client.

    At a wall such a client ends by itself, and runs its hooks before any move has begun.
    """
    from ccswitch_core.rules import order  # slow to import, and a SessionEnd hook has 1.5 s
    from ccswitch_io.loop.step import peek
    from ccswitch_io.store import launches

    if (record := launches.record(folder)) is None:
        return False
    name = mailbox.ids_of(str(folder))["session"]
    state = peek(launches.home_of(folder, record), only=name).state
    return name in state.sessions and order.ending(state, state.sessions[name]).goes_on
