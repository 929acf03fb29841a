"""Tells a session that was lost from one that was quit or closed, and sees when it runs again."""

import contextlib
from pathlib import Path

import psutil
from attrs import evolve as replace

from ccswitch_core.events import Gone
from ccswitch_core.facts import Launch, Loss
from ccswitch_core.state import Ended
from ccswitch_io.adapters import processes
from ccswitch_io.client import environment, transcript
from ccswitch_io.client.locate import Clients, transcript_of
from ccswitch_io.ipc import mailbox
from ccswitch_io.keeper import ending
from ccswitch_io.store import launches
from ccswitch_io.store.launches import Record

# A client that has lost its keeper may go on writing for this long, as it ends.
_ENDING_MS = 15_000


def explained(gone: Gone, folder: Path, launch: Launch, record: Record) -> Gone:
    """The event, with whether the session was lost or only signalled, by its keeper's last word."""
    how = mailbox.END.read(folder).get("how")
    if how in (ending.QUIT, ending.CLOSED):
        return gone
    if has_rebooted(launch):
        return replace(gone, lost=Loss.REBOOT)
    if launch.pane and (how == ending.WITH_TMUX or (not how and _server_is_gone(launch, record))):
        return replace(gone, lost=Loss.TMUX)
    return replace(gone, signalled=True)


def has_rebooted(launch: Launch) -> bool:
    return psutil.boot_time() * 1000 > launch.at_ms


def _server_is_gone(launch: Launch, record: Record) -> bool:
    if (pid := environment.tmux_server(record.env)) is None:
        return False
    born = processes.birth(pid)
    return born is None or born > launch.birth


def was_resumed(folder: Path, known: Ended, record: Record, clients: Clients) -> bool:
    """True if someone has resumed this conversation outside ccswitch."""
    session, conversation = known.session, known.session.conversation or ""
    old = launches.client_pid(folder, session.launch, record)
    if clients.having(conversation, record, besides=old):
        return True
    with contextlib.suppress(OSError):
        path, since_ms = transcript_of(folder, record, conversation), _silent_from(folder, known)
        if path and path.stat().st_mtime * 1000 > since_ms:
            return transcript.last_turn_ms(path) > since_ms
    return False


def _silent_from(folder: Path, known: Ended) -> float:
    """The time after which a row in the transcript cannot be the lost client's."""
    with contextlib.suppress(FileNotFoundError):
        return (folder / mailbox.END).stat().st_mtime * 1000
    # The boot is known only to the second, and moves when the clock is set.
    seen_ms = psutil.boot_time() * 1000 if known.cause is Loss.REBOOT else known.at_ms
    return seen_ms + _ENDING_MS
