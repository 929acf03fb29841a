"""What a keeper runs when its client has failed: `ccswitch_io.landing LAUNCH_FOLDER STATUS`.

A headless job may yet go on. Otherwise the end is reported, and a resume that failed is explained.
Where a move has replaced a pane's shell, this runs at every exit and gives one back.
"""

import contextlib
import os
import sys
import time
from pathlib import Path

from ccswitch_core.assess.activity import stoppage
from ccswitch_core.events import ErrorPrinted, Gone
from ccswitch_core.rules import order
from ccswitch_core.rules.plan import Wait
from ccswitch_io.base.clock import now_ms
from ccswitch_io.client import printed, resume_command, start
from ccswitch_io.errors import Problem, say
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.loop import effects
from ccswitch_io.loop.step import peek
from ccswitch_io.move import look
from ccswitch_io.store import launches, spool
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Handover, Record

_MOVE_POLL_S = 0.05
_ROOM_POLL_S = 1


def main() -> int:
    folder, status = Path(sys.argv[1]), int(sys.argv[2])
    if (record := launches.record(folder)) is None:
        # Release 0.1's script has left its pane to us.
        if os.getsid(0) == os.getpid():
            _shell(None)
        return status
    if record.headless and _is_continued(folder, record, killed=status > 128):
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


def _is_continued(folder: Path, record: Record, *, killed: bool) -> bool:
    """Returns once a successor has taken over, or the core has given the job up."""
    home, ids = launches.home_of(folder, record), mailbox.ids_of(str(folder))
    name, wall, told = ids["session"], printed.wall(sys.stdin.buffer.read(), now_ms()), False
    with contextlib.suppress(Problem, OSError):
        known = peek(home, only=name).state.sessions.get(name)
        unseen = wall and known and not known.run.turn.error
        news = [ErrorPrinted(**ids, row=wall)] if wall and unseen else []
        effects.submit(home, news)
        while not (killed or (folder / mailbox.MOVING).exists()):
            if (waits_for := _awaited(home, name, record)) is None:
                break
            if waits_for and not told:
                say(f"{waits_for}; waiting")
                told = True
            time.sleep(_ROOM_POLL_S if waits_for else _MOVE_POLL_S)
    return (folder / mailbox.MOVING).exists()


def _awaited(home: Home, name: str, record: Record) -> str | None:
    """None if the job has ended. Otherwise why there is no room, if that is what it waits for."""
    state = peek(home, only=name).state
    session = state.sessions.get(name)
    if session is None:
        return None
    if not order.goes_on(state, session, waits=record.waits):
        plan = order.plan(state, session)
        foreseen = session.launch.fixed or plan.wait in (Wait.NONE, Wait.FOR_ROOM)
        if stoppage(state, session) and not foreseen:
            say(
                f"this job cannot be continued: {session.failure if session.failures else plan.why}"
            )
        return None
    return "" if order.goes_on(state, session, waits=False) else order.plan(state, session).why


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
