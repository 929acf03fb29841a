"""Which sessions still run and which are over, whatever has become of the config and the log."""

import re
from pathlib import Path
from typing import NamedTuple

from ccswitch_core.state import Session
from ccswitch_io.adapters import processes
from ccswitch_io.ipc import mailbox
from ccswitch_io.loop.step import best_known
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home

LAUNCH_NAME = r"[0-9a-f]{8}\.\d+"


class Census(NamedTuple):
    # The label of each session that runs, by its id.
    live: dict[str, str]
    lost: list[Session]
    # The launch folders of all that do not run.
    ended: list[Path]


def take(home: Home) -> Census:
    # These first, so that a session that starts meanwhile is not taken for one that has ended.
    folders = sorted(p for p in home.launches.glob("*") if re.fullmatch(LAUNCH_NAME, p.name))
    state = best_known(home)
    live = {
        session.id: session.label
        for session in state.sessions.values()
        if _may_run(session.launch.pid, session.launch.birth)
    }
    # A log that is damaged or gone does not have them all.
    for folder in folders:
        record, name = launches.record(folder), _session_of(folder)
        if record and record.child and _may_run(record.child.pid, record.child.birth):
            live.setdefault(name, f"{name} (pid {record.child.pid}, in {Path(record.folder).name})")
    lost = [known.session for name, known in state.lost.items() if name not in live]
    return Census(live, lost, [folder for folder in folders if _session_of(folder) not in live])


def _session_of(folder: Path) -> str:
    return str(mailbox.ids_of(str(folder))["session"])


def _may_run(pid: int, birth: int) -> bool:
    try:
        return processes.is_running(pid, birth)
    except processes.Unreadable:
        return True
