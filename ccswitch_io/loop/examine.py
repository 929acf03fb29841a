"""What a launch's files say against a restart. Every step looks, so the operator hears early."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ccswitch_core.facts import Activity, Finding, Found
from ccswitch_core.state import Session
from ccswitch_io.base.files import read_object
from ccswitch_io.client import arguments, locate, transcript
from ccswitch_io.client.registry import Entry
from ccswitch_io.ipc import mailbox
from ccswitch_io.store.launches import Record

# The client writes a turn's rows within this long of the hook or the status that goes with them.
_WRITE_MS = 5000
_MARKS: dict[Found, str] = {
    Found.HALTED: mailbox.HALT,
    Found.UNARMED: mailbox.UNARMED,
    Found.UNTOUCHED: mailbox.UNTOUCHED,
}


def own_turns(
    session: Session, folder: Path, path: Path, entry: Entry | None, *, shared: bool, marks: bool
) -> set[str] | None:
    """The ids of this client's turns, once there is a sign that another writes there too.

    Until then every row counts, so that a session whose hooks have died is still healed. With
    `marks` the sign is noted for later steps.
    """
    mark = mailbox.SHARED.of(session.conversation)
    if not mark.exists(folder):
        if not (shared or _written_while_idle(session, path, entry)):
            return None
        if marks:
            mark.write(folder, {})
    with contextlib.suppress(FileNotFoundError):
        return set((folder / mailbox.TURNS).read_text().split())
    return set()


def _written_while_idle(session: Session, path: Path, entry: Entry | None) -> bool:
    if entry is None or entry.activity is Activity.BUSY or not entry.changed_ms:
        return False
    idle_ms, stat = entry.changed_ms + _WRITE_MS, path.stat()
    if stat.st_size == session.run.transcript_size or stat.st_mtime * 1000 < idle_ms:
        return False
    return transcript.last_turn_ms(path) > idle_ms


def findings(
    session: Session, record: Record, path: Path | None, entry: Entry | None
) -> Iterator[Finding]:
    if entry and entry.backgrounded:
        yield Finding(what=Found.BACKGROUNDED)
    elif session.run.started and _is_unsaved(session, record, path, entry):
        yield Finding(what=Found.UNSAVED)
    elif (
        locate.is_unwritten_fork(record, path)
        or locate.is_unwritten_cut(session, record)
        or _is_unwritten(session, path, entry)
    ):
        yield Finding(what=Found.UNWRITTEN)
    folder = (entry and entry.folder) or record.folder
    needed = map(os.path.expanduser, arguments.parse(record.command[1:]).needed_files)
    for name in (folder, *(os.path.join(record.folder, name) for name in needed)):
        try:
            os.stat(name)
        except FileNotFoundError:
            yield Finding(what=Found.FILE_GONE, name=name)
        except OSError:
            continue  # the session may be let in where this process is not


def marks(folder: Path) -> Iterator[Finding]:
    for what, name in _MARKS.items():
        if why := read_object(folder / name).get("why"):
            yield Finding(what=what, name=why)


def _is_unsaved(session: Session, record: Record, path: Path | None, entry: Entry | None) -> bool:
    """True if the session has had a turn that is not on disk, or nothing shows that it has not.

    A prompt alone shows nothing, since the client writes it only once its hooks have let it pass.
    """
    run, said_ms = session.run, session.run.ended_ms
    if entry and not run.hook_ms and entry.activity is not Activity.BUSY:
        said_ms = entry.prompted_ms
    if path is None:
        had_rows = run.transcript_size or record.own_rows_from(session.conversation or "")
        replied = run.reading and 0 < run.prompt_ms <= run.reading.at_ms
        return bool(had_rows or said_ms or replied) or not (entry or run.hook_ms)
    return _written_ms(session, path) < said_ms - _WRITE_MS or not transcript.has_its_start(path)


def _is_unwritten(session: Session, path: Path | None, entry: Entry | None) -> bool:
    """True if the client is at work on a prompt that is not on disk yet."""
    if entry is None or entry.activity is not Activity.BUSY:
        return False
    return path is None or _written_ms(session, path) < session.run.prompt_ms - _WRITE_MS


def _written_ms(session: Session, path: Path) -> float:
    return max(path.stat().st_mtime * 1000, session.run.turn.prompt_ms, session.run.turn.reply_ms)
