"""Gathers what decides a session's pool: its conversation's past, and the folders it works in."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from ccswitch_core.assess import pools
from ccswitch_core.assess.pools import Binding
from ccswitch_core.events import Bound
from ccswitch_core.state import Session, State
from ccswitch_io.base import files
from ccswitch_io.base.objects import as_text
from ccswitch_io.client import arguments, conversations, rows
from ccswitch_io.client.locate import transcript_of
from ccswitch_io.client.registry import Entry
from ccswitch_io.client.settings_files import names_of
from ccswitch_io.hook import fence
from ccswitch_io.ipc import mailbox
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Record

# A transcript on a disk that is not mounted may come back.
_GRACE_S = 30 * 24 * 3600


def noted(home: Home, path: Path | None, *, is_a_fork: bool = False) -> Binding | None:
    note = conversations.read(str(home.state), str(path), is_a_fork=is_a_fork) if path else {}
    found = note.get("binding")
    return Binding(found[0], tuple(found[1])) if found else None


def by_first_folder(path: Path | None, before_ms: int) -> Binding:
    """The binding by the folder where a conversation began, if that was before `before_ms`."""
    row = conversations.first_row(str(path)) if path else {}
    is_older = row and (rows.time_ms(row.get("timestamp")) or 0) < before_ms
    return Binding(None, tuple(names_of(row["cwd"]))) if is_older else Binding()


def visits(record: Record, folders: Iterable[str]) -> tuple[tuple[str, ...], ...]:
    """The names of each folder. Under the launch folder, the name in the shell counts too."""
    typed = typed_folder(record)

    def as_typed(folder: str) -> str:
        inside = Path(folder).is_relative_to(record.folder)
        return str(typed / Path(folder).relative_to(record.folder)) if inside else folder

    return tuple(dict.fromkeys(tuple(names_of(as_typed(each))) for each in sorted(folders)))


def typed_folder(record: Record) -> Path:
    """The launch folder as the shell names it, which may be through a link."""
    with contextlib.suppress(OSError):
        if os.path.isabs(named := record.env.get("PWD", "")) and Path(named).samefile(
            record.folder
        ):
            return Path(named)
    return Path(record.folder)


def seen(
    home: Home,
    state: State,
    session: Session,
    record: Record,
    entry: Entry | None,
    place: mailbox.Place,
) -> Bound:
    """The session's binding now, by the `place` that its hooks wrote or else by the registry."""
    folder = launches.folder_of(home, session.launch)
    folders = place.get("folders") or [(entry and entry.folder) or record.folder]
    visited = visits(record, folders)
    own = Binding(record.pool, tuple(record.origins or [record.folder]))
    conversation = session.conversation or session.launch.resumes
    path = transcript_of(folder, record, conversation) if conversation else None
    given = arguments.parse(record.command[1:])
    is_blind = given.has("--fork-session") and not (given.resumed or place.get("resumed"))
    past = (
        noted(home, path, is_a_fork=is_blind) if session.run.started else Binding.of(session.launch)
    )
    if past is None:
        # The transcript does not show the `--pool` that the session's own conversation has had.
        is_its_own = record.pool and conversation == record.resumed
        before_ms = state.now_ms if place.get("resumed") else session.launch.at_ms
        past = by_first_folder(None if is_its_own else path, before_ms)
    binding = pools.bound(state.policy, own, past, visited)
    return Bound(
        session=session.id,
        launch=session.launch.number,
        pool=binding.pool,
        origins=binding.origins,
        visits=visited,
    )


def publish(home: Home, state: State, places: dict[str, mailbox.Place]) -> None:
    """Tells each session's hooks that its place is judged. The hints must be up to date first."""
    for name in places.keys() & state.sessions.keys():
        session = state.sessions[name]
        folder = launches.folder_of(home, session.launch)
        record, conversation = launches.record(folder), session.conversation
        path = transcript_of(folder, record, conversation) if record and conversation else None
        # The hooks note it before each request. This serves where they do not run.
        if path and session.run.turn.reply and pools.pool_of(state.policy, session.launch):
            conversations.note(str(home.state), str(path), Binding.of(session.launch))
        if places[name]:
            fence.note_checked(folder, places[name])


def forget_the_deleted(home: Home) -> None:
    """Removes the old notes of conversations that can no longer be resumed."""
    for path in (home.state / mailbox.CONVERSATIONS).glob("*"):
        if files.is_older(path, _GRACE_S):
            transcript = Path(as_text(files.read_object(path).get("transcript")) or "none")
            if any(transcript.parent.parent.glob(f"*/{transcript.name}")):
                path.touch()
            else:
                path.unlink()
