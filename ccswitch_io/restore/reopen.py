"""Opens a lost session's window again. What runs in it is `restoring`."""

import os
import re
import shutil
from functools import partial

from ccswitch_core.actions import Restore
from ccswitch_core.events import Event, Reopened
from ccswitch_core.facts import TmuxWindow
from ccswitch_core.state import State
from ccswitch_io.adapters import windows
from ccswitch_io.adapters.tmux import Refused, Tmux, default_socket
from ccswitch_io.errors import Problem, describe
from ccswitch_io.store import installation, launches
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Record
from ccswitch_io.store.lock import locked

LOCK_S = windows.START_S + 2
# For a session that had no window.
SESSION = "ccswitch"
# A server hands its variables to every later window, so it gets none of one project's secrets.
_FOR_A_SERVER = re.compile(
    r"HOME|USER|LOGNAME|SHELL|PATH|LANG|LC_\w+|TZ|TMPDIR|TMUX_TMPDIR|XDG_\w+_(HOME|DIR)"
    r"|CCSWITCH_HOME|CLAUDE_CONFIG_DIR"
)
# These belong to the present login, so they come from whoever asks.
_OF_THE_LOGIN = ("SSH_AUTH_SOCK", "DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS")


def reopen(home: Home, state: State, intent: Restore) -> list[Event]:
    if (known := state.lost.get(intent.session)) is None:
        return []
    folder, session = launches.numbered(home, intent.session, intent.launch), known.session
    window = session.launch.window or TmuxWindow(session=SESSION, name=session.id, index=0)
    argv = [*installation.python(), "-m", "ccswitch_io.restore.restoring", str(folder)]
    try:
        if (record := launches.record(folder)) is None:
            raise Problem("the record of its launch is gone")
        env = {name: value for name, value in record.env.items() if _FOR_A_SERVER.fullmatch(name)}
        env |= {name: os.environ[name] for name in _OF_THE_LOGIN if name in os.environ}
        theirs = (each.session.launch.window for each in state.lost.values())
        spoken_for = {each.index for each in theirs if each and each.session == window.session}
        # Two at once would each make the tmux session, or start the server.
        with locked(home.state / "restore.lock", LOCK_S):
            attempt = partial(
                windows.reopen, server(record), window, argv, env, spoken_for, record.folder
            )
            try:
                attempt()
            except Refused:
                # A pane that has just ended may have taken its window, or the server, with it.
                attempt()
    except (Problem, OSError) as error:
        return [Reopened(session=intent.session, problem=describe(error))]
    return [Reopened(session=intent.session)]


def server(record: Record) -> Tmux:
    """The tmux server that the session ran in, or else the default one."""
    # An upgrade of tmux may have moved it.
    program = shutil.which(record.tmux or "") or shutil.which("tmux", path=record.env.get("PATH"))
    if program is None:
        raise Problem("tmux is not on its PATH")
    return Tmux(program, record.socket or default_socket(record.env))
