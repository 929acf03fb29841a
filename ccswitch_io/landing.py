"""What a keeper runs when its client has failed: `-m ccswitch_io.landing LAUNCH_FOLDER STATUS`.

It reports the end, and explains a resume that failed. Where a move has replaced a pane's shell, it
runs at every exit and gives a shell back. Running keepers name it, so it must never move.
"""

import contextlib
import os
import sys
from pathlib import Path

import ccswitch_io.base.startup  # noqa: F401
from ccswitch_core.events import Gone
from ccswitch_io.client import program, resume_command
from ccswitch_io.errors import Problem, reported, say
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.move import look
from ccswitch_io.store import launches, spool
from ccswitch_io.store.launches import Handover, Record


def main() -> int:
    folder, status = Path(sys.argv[1]), int(sys.argv[2])
    if (record := launches.record(folder)) is None:
        return status
    # The handover goes when the move is confirmed, and a hook shows the start before that.
    unstarted = None if mailbox.CLIENT.exists(folder) else launches.handover(folder)
    with contextlib.suppress(OSError):
        gone = Gone(**mailbox.ids_of(folder), status=status)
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
    """True if the pane ends with the keeper, so that nobody would see the explanation."""
    tmux, pane = look.server(record), unstarted.old.pane
    with contextlib.suppress(Problem, OSError):
        info = tmux.pane(pane) if tmux and pane and not record.headless else None
        return info is not None and info.pid in (os.getpid(), os.getppid())
    return False


def _shell(record: Record) -> None:
    shell, is_login = record.env.get("SHELL") or "/bin/sh", (record.shell or "").startswith("-")
    program.restore_signals()
    with contextlib.suppress(OSError):
        os.chdir(record.folder)
    os.execve(shell, [("-" if is_login else "") + os.path.basename(shell)], record.env)


if __name__ == "__main__":
    sys.exit(reported(main))
