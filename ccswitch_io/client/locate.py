"""Finds the client's own files for a launch."""

from pathlib import Path

from ccswitch_core.state import Session
from ccswitch_io.base.files import read_object
from ccswitch_io.client import environment, registry, transcript
from ccswitch_io.ipc import mailbox
from ccswitch_io.ipc.objects import as_text
from ccswitch_io.store import launches
from ccswitch_io.store.launches import Record


def transcript_of(folder: Path, record: Record, conversation: str) -> Path | None:
    told = read_object(folder / mailbox.CLIENT).get("transcript")
    config_dir = environment.config_dir(record.env, record.folder)
    return transcript.find(config_dir, record.folder, conversation, told)


def registry_entry(session: Session, folder: Path, record: Record) -> registry.Entry | None:
    config_dir = environment.config_dir(record.env, record.folder)
    pid = launches.client_pid(folder, session.launch, record)
    entry = registry.read(config_dir, pid, session.launch.at_ms)
    return entry and entry._replace(conversation=_conversation(folder, record, entry.conversation))


def _conversation(folder: Path, record: Record, registered: str) -> str:
    """The registry can keep a wrong id and hooks can die, so the one in use last is believed."""
    told = as_text(read_object(folder / mailbox.CLIENT).get("transcript"))
    if not told or (hooked := Path(told).stem) == registered:
        return registered

    def written_s(conversation: str) -> float:
        path = transcript_of(folder, record, conversation)
        return path.stat().st_mtime if path else 0

    hooked_s = max((folder / mailbox.CLIENT).stat().st_mtime, written_s(hooked))
    return registered if written_s(registered) > hooked_s else hooked
