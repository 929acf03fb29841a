"""What the tests of watch, report and metrics share."""

from ccswitch_core.evolve import fold
from ccswitch_core.state import State
from ccswitch_io.store import archive, log
from tests.core import rows
from tests.core.fleet import Fleet

HOSTILE = [
    "\x1b[2J\x1b]0;owned\x07",
    "[/bold][red]x",
    "<script>alert(1)</script>",
    "a\"b\\c'd",
    "two\nlines\r",
    "$\\frac{$",
    "仕事のアカウント仕事のアカウント",
    "\u202eturned\x9b",
    "undecodable\udcff",
]


def write(home, fleet):
    """As steps would have written the fleet's batches."""
    home.make()
    state, end = State(), log.Position()
    for events, actions in fleet.batches:
        state = fold(state, [*events, *actions])
        end = log.append(home.log, end, state.now_ms, [*events, *actions])
        end = archive.rotate_if_full(home, state, end)


def hostile_fleet():
    """Every account and folder has a hostile name, and the first session is healed twice."""
    fleet = Fleet(dict.fromkeys(HOSTILE, 10))
    clients = [fleet.start(name, folder=f"/{name.replace('/', '')}") for name in HOSTILE]
    clients[0].hit_wall()
    clients[0].hit_wall()
    return fleet


def crowded_fleet():
    """20 accounts and 50 sessions, of which the last three need a person."""
    fleet = Fleet({f"account-{n}": n * 4 for n in range(20)})
    clients = [
        fleet.start(f"account-{n % 15}", folder=f"/project-{n}", pane=f"%{n}") for n in range(50)
    ]
    for client in clients[:47:4]:
        client.prompt()
    for client in clients[47:]:
        client.fail(rows.TOO_LONG)
    fleet.set("account-18", 108)
    return fleet
