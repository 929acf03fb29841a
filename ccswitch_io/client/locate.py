"""Finds the client's own files for a launch."""

from pathlib import Path

from ccswitch_core.state import Session
from ccswitch_io.base.files import read_object
from ccswitch_io.client import environment, registry, transcript
from ccswitch_io.ipc import mailbox
from ccswitch_io.store import launches
from ccswitch_io.store.launches import Record


def transcript_of(folder: Path, record: Record, conversation: str) -> Path | None:
    told = read_object(folder / mailbox.CLIENT).get("transcript")
    config_dir = environment.config_dir(record.env, record.folder)
    return transcript.find(config_dir, record.folder, conversation, told)


def registry_entry(session: Session, folder: Path, record: Record) -> registry.Entry | None:
    config_dir = environment.config_dir(record.env, record.folder)
    pid = launches.client_pid(folder, session.launch, record)
    return registry.read(config_dir, pid, session.launch.at_ms)
