"""Lets go of the environments that are kept for lost and ended sessions. No tick will do it now."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from ccswitch_core.events import Forgotten
from ccswitch_core.state import Session
from ccswitch_io.base import files
from ccswitch_io.client import resume_command
from ccswitch_io.loop import effects
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home


def way_back(home: Home, lost: Session, *, settings_stay: bool) -> str | None:
    """A command that resumes it with no ccswitch. None rather than one with fewer restrictions."""
    folder = launches.folder_of(home, lost.launch)
    if (record := launches.record(folder)) is None:
        return None
    settings = launches.own_settings(folder, record)
    if settings and not settings_stay:
        return None
    return resume_command.by_hand(record, lost.conversation, settings, gated=False)


def forget(home: Home, lost: Sequence[Session]) -> None:
    if lost:
        effects.submit(home, [Forgotten(session=each.id) for each in lost])


def delete(folder: Path) -> None:
    """The client's own "resume with" line names its settings, so those stay, without our hooks."""
    record, settings = launches.record(folder), launches.settings_of(folder)
    try:
        if record and settings.exists():
            files.replace(settings, record.settings.encode())
    finally:
        # A step may be removing it too.
        shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():
            shutil.rmtree(folder)
