"""Finds the client's own files for a launch."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

import psutil

from ccswitch_core.state import Phase, Session
from ccswitch_io.base.objects import as_text
from ccswitch_io.client import arguments, environment, registry, transcript
from ccswitch_io.ipc import mailbox
from ccswitch_io.store import launches
from ccswitch_io.store.launches import Record


def transcript_of(folder: Path, record: Record, conversation: str) -> Path | None:
    told = mailbox.CLIENT.read(folder).get("transcript")
    config_dir = environment.config_dir(record.env, record.folder)
    return transcript.find(config_dir, record.folder, conversation, told)


def own_rows(
    folder: Path, record: Record, conversation: str, since_ms: int
) -> transcript.Own | None:
    """The launch's part of the transcript. It took up the conversation at `since_ms`."""
    path = transcript_of(folder, record, conversation)
    return transcript.Own(path, record.own_rows_from(conversation), since_ms) if path else None


def is_unwritten_fork(record: Record, path: Path | None) -> bool:
    """True for a fork before its first prompt, which has a history but no transcript yet."""
    return path is None and arguments.parse(record.command[1:]).has("--fork-session")


def is_unwritten_cut(session: Session, record: Record) -> bool:
    """True if `--resume-session-at` has dropped turns that are still the latest on disk."""
    is_cut = arguments.parse(record.command[1:]).has("--resume-session-at")
    return is_cut and session.run.turn.phase is Phase.NONE


def registry_entry(session: Session, folder: Path, record: Record) -> registry.Entry | None:
    config_dir = environment.config_dir(record.env, record.folder)
    pid = launches.client_pid(folder, session.launch, record)
    entry = registry.read(config_dir, pid, session.launch.at_ms)
    return entry and entry._replace(conversation=_conversation(folder, record, entry.conversation))


def _conversation(folder: Path, record: Record, registered: str) -> str:
    """The registry's conversation or the hooks', whichever was in use last. Either can be stale."""
    told = as_text(mailbox.CLIENT.read(folder).get("transcript"))
    if not told or (hooked := Path(told).stem) == registered:
        return registered

    def written_s(conversation: str) -> float:
        path = transcript_of(folder, record, conversation)
        return path.stat().st_mtime if path else 0

    hooked_s = max((folder / mailbox.CLIENT).stat().st_mtime, written_s(hooked))
    return registered if written_s(registered) > hooked_s else hooked


class Clients:
    """The pids in the client's registry, by conversation. Each folder is read once."""

    def __init__(self) -> None:
        self._known: dict[Path, dict[str, list[int]]] = {}

    def others(self, session: Session, folder: Path, record: Record, managed: set[int]) -> bool:
        """Whether another live client has the session's conversation.

        The `managed` clients are known to have it, whatever the registry says.
        """
        # A client under a wrapper may be there by a pid that no hook has named.
        own = launches.client_pid(folder, session.launch, record)
        others = self.having(session.conversation or "", record, managed, besides=own)
        return len(others) > (session.run.registry is None and not session.run.hook_ms)

    def having(
        self, conversation: str, record: Record, managed: Iterable[int] = (), besides: int = 0
    ) -> list[int]:
        """The live clients that have the conversation."""
        config_dir = environment.config_dir(record.env, record.folder)
        if config_dir not in self._known:
            self._known[config_dir] = {}
            for pid in registry.pids(config_dir):
                if entry := registry.read(config_dir, pid, 0):
                    self._known[config_dir].setdefault(entry.conversation, []).append(pid)
        pids = {*managed, *self._known[config_dir].get(conversation, [])}
        return [pid for pid in pids if pid != besides and _is_alive(config_dir, pid)]


def _is_alive(config_dir: Path, pid: int) -> bool:
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        entry = registry.read(config_dir, pid, round(process.create_time() * 1000))
        return entry is not None and process.status() != psutil.STATUS_ZOMBIE
    return False
