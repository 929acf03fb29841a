"""What a moved pane does when its client ends: `ccswitch_io.landing LAUNCH_FOLDER STATUS`.

After an ordinary exit the user gets back the shell that the move replaced. After a relaunch that
failed, the pane stays open with the reason and the command to resume by hand.
"""

import contextlib
import os
import signal
import sys
from pathlib import Path

from ccswitch_core.events import Gone
from ccswitch_io.base.files import as_text, read_object
from ccswitch_io.client import resume_command, start
from ccswitch_io.errors import say
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.move import resume
from ccswitch_io.store import launches, spool
from ccswitch_io.store.launches import Handover, Record

TRIES = 3


def main() -> int:
    folder, status = Path(sys.argv[1]), int(sys.argv[2])
    record = launches.record(folder)
    # The handover goes when the move is confirmed, and a hook shows the start before that.
    unstarted = None if (folder / mailbox.CLIENT).exists() else launches.handover(folder)
    if unstarted and status == 128 + signal.SIGKILL and _may_try_again(folder):
        command = resume.pane_command(folder, unstarted.conversation)
        os.execv(command[0], command)
    if record:
        with contextlib.suppress(OSError):
            _report(folder, record, status)
        if unstarted or status:
            _explain(folder, record, unstarted, status)
    if record is None or record.shell or unstarted or status:
        _shell(record)
    return status


def _may_try_again(folder: Path) -> bool:
    try:
        with (folder / "tries").open("ab") as tries:
            tries.write(b".")
            return tries.tell() < TRIES
    except OSError:
        return False


def _report(folder: Path, record: Record, status: int) -> None:
    gone = Gone(**mailbox.ids_of(str(folder)), status=status)
    spool.put(launches.home_of(folder, record), gone)
    spawn.step_for(str(folder))


def _explain(folder: Path, record: Record, unstarted: Handover | None, status: int) -> None:
    if unstarted:
        say(f"the session did not start again on {unstarted.account} (exit status {status})")
        conversation: str | None = unstarted.conversation
    else:
        say(f"the session ended with exit status {status}")
        transcript = as_text(read_object(folder / mailbox.CLIENT).get("transcript"))
        conversation = Path(transcript).stem if transcript else record.resumed
    own = launches.settings_of(folder)
    if not own.exists() and unstarted:
        own = own.with_name(f"{unstarted.old.session}.{unstarted.old.number}.json")
    command = resume_command.by_hand(record, conversation, None if record.settings == "{}" else own)
    say(f"to resume it: {command}")


def _shell(record: Record | None) -> None:
    env = record.env if record else dict(os.environ)
    program = env.get("SHELL") or "/bin/sh"
    login = record is not None and (record.shell or "").startswith("-")
    start.restore_signals()
    if record:
        with contextlib.suppress(OSError):
            os.chdir(record.folder)
    os.execve(program, [("-" if login else "") + os.path.basename(program)], env)
