"""What a keeper runs when its client has failed: `ccswitch_io.landing LAUNCH_FOLDER STATUS`.

The end is reported, and a resume that failed is explained.
Where a move has replaced a pane's shell, this runs at every exit and gives one back.
"""

import contextlib
import os
import sys
from pathlib import Path

from ccswitch_core.events import Gone
from ccswitch_io.client import resume_command, start
from ccswitch_io.errors import Problem, say
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.move import look
from ccswitch_io.store import launches, spool
from ccswitch_io.store.launches import Handover, Record


def main() -> int:
    folder, status = Path(sys.argv[1]), int(sys.argv[2])
    if (record := launches.record(folder)) is None:
        # Release 0.1's script has left its pane to us.
        if os.getsid(0) == os.getpid():
            _shell(None)
        return status
    # The handover goes when the move is confirmed, and a hook shows the start before that.
    unstarted = None if (folder / mailbox.CLIENT).exists() else launches.handover(folder)
    with contextlib.suppress(OSError):
        gone = Gone(**mailbox.ids_of(str(folder)), status=status)
        spool.put(launches.home_of(folder, record), gone)
        spawn.step_for(str(folder))
    if unstarted:
        _explain(folder, record, unstarted, status)
    if record.shell or (unstarted and _pane_would_close(record, unstarted)):
        _shell(record)
    return status


def _explain(folder: Path, record: Record, unstarted: Handover, status: int) -> None:
    say(f"the session did not start again on {unstarted.account} (exit status {status})")
    settings = launches.own_settings(folder, record)
    say(f"to resume it: {resume_command.by_hand(record, unstarted.conversation, settings)}")


def _pane_would_close(record: Record, unstarted: Handover) -> bool:
    """With the explanation on it."""
    tmux, pane = look.server(record), unstarted.old.pane
    with contextlib.suppress(Problem, OSError):
        info = tmux.pane(pane) if tmux and pane and not record.headless else None
        return info is not None and info.pid in (os.getpid(), os.getppid())
    return False


def _shell(record: Record | None) -> None:
    env = record.env if record else dict(os.environ)
    program = env.get("SHELL") or "/bin/sh"
    login = record is not None and (record.shell or "").startswith("-")
    start.restore_signals()
    if record:
        with contextlib.suppress(OSError):
            os.chdir(record.folder)
    os.execve(program, [("-" if login else "") + os.path.basename(program)], env)
