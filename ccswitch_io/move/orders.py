"""Has a program run where a session runs: by its keeper or, if it has none, by its tmux server."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from ccswitch_core.facts import Launch
from ccswitch_io.base import clock, files
from ccswitch_io.errors import Problem
from ccswitch_io.ipc import mailbox
from ccswitch_io.keeper import signals
from ccswitch_io.move import look
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Record
from ccswitch_io.store.lock import locked

BEGIN_S = 4


class NotTaken(Problem):
    """The order was not carried out, which says nothing of how it would have gone."""


@contextlib.contextmanager
def alone(folder: Path, wait_s: float) -> Iterator[None]:
    """Holds the right to give orders to the keeper, which would drop one order for the next."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locked(folder / mailbox.ORDER_LOCK, wait_s))
        except Problem:
            raise NotTaken("its keeper is busy with another order") from None
        yield


def give(home: Home, keeper: int, order: Mapping[str, object]) -> Path:
    """Gives the keeper an order. Returns its file, which the keeper removes as it takes it."""
    path = home.state / mailbox.order_for(keeper)
    files.write_object(path, order)
    signals.send(keeper, signals.NUDGE)
    return path


def run(
    home: Home, launch: Launch, record: Record, argv: list[str], has_begun: Callable[[], bool]
) -> None:
    """Starts a program other than a successor where the session runs, and waits until it begins."""
    if launch.kept:
        folder = launches.folder_of(home, launch)
        path = give(home, launch.pid, {"argv": argv, "launch": str(folder), "mark": ""})
        clock.until(has_begun, BEGIN_S)
        path.unlink(missing_ok=True)
    elif server := look.server(record):
        server.succeeds(argv, BEGIN_S)
    if not has_begun():
        raise NotTaken(f"{'its keeper' if launch.kept else 'tmux'} does not answer")
