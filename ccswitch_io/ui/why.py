"""`ccswitch why`."""

from argparse import Namespace

from ccswitch_core.evolve import fold
from ccswitch_core.state import State
from ccswitch_io.errors import Exit
from ccswitch_io.history import naming, times, why
from ccswitch_io.ipc import losses
from ccswitch_io.loop.step import peek
from ccswitch_io.move import look
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output, why_text


def run(args: Namespace) -> int:
    home = Home.locate()
    if (at_ms := times.parse(args.at, end=True)) is None:
        now = _looked_at(home, args.subject)
        found = why.explanation(home.log, args.subject, now.now_ms, now)
        if session := now.sessions.get(found["session"]):
            launch = launches.folder_of(home, session.launch)
            found["losses"] = losses.of(str(launch))
    else:
        found = why.explanation(home.log, args.subject, at_ms, None)
    if args.json:
        output.print_json(found)
    else:
        print("\n".join(why_text.lines(found, now=at_ms is None)))
    return Exit.OK


def _looked_at(home: Home, word: str) -> State:
    """The state now, with a fresh look at the terminal of the session that is meant."""
    state = peek(home).state
    if len(meant := naming.candidates(state.sessions.values(), word)) != 1:
        return state
    return fold(state, look.inspect(home, meant[0], writes=False))
