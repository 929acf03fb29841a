"""What the tests of status, watch, report and metrics share."""

from attrs import evolve as replace
from rich.cells import cell_len

from ccswitch_core.events import RegistrySeen
from ccswitch_core.evolve import fold
from ccswitch_core.facts import Priority, TmuxWindow
from ccswitch_core.policy import Pool
from ccswitch_core.state import State
from ccswitch_core.units import MINUTE
from ccswitch_io.history import timeline
from ccswitch_io.store import archive, log
from ccswitch_io.ui import layout, status, status_text
from ccswitch_io.ui.output import ENDLESS
from ccswitch_io.ui.watch import frame, overview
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


def seen(fleet, home=None):
    """What `watch` knows. With a home, the decisions too."""
    if home is None:
        return overview.of(fleet.state, [])
    write(home, fleet)
    latest = timeline.labelled(timeline.latest(home.log, 40), home.log, fleet.state)
    return overview.of(fleet.state, latest)


def fitting(lines, width):
    assert [line for line in lines if cell_len(line) > width or not line.isprintable()] == []
    return "\n".join(lines)


def drawn(view, width=80, height=24):
    lines = frame.draw(view, [frame.headline(view, width)], width, height)
    assert len(lines) <= height
    return fitting(list(map(layout.finished, lines)), width)


def screens(fleet, width, home=None):
    """What `status` and `watch --once` print."""
    lines = status_text.text(status.as_json(fleet.state), width).splitlines()
    return fitting(lines, width), drawn(seen(fleet, home), width, ENDLESS)


def unwrapped(text):
    return "".join(text.split())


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


WORK = {"work": Pool(accounts=("work", "team"), folders=("/work",), exclusive=True)}
NAMES = [
    ("fix-login", "api", "/work/app"),
    ("docs-14", "docs", "/home/blog"),
    ("仕事のテスト", "試験", "/work/日本語"),
    ("refactor-the-authentication-middleware-and-its-tests", "auth", "/work/app"),
    (None, "misc", "/home/dotfiles"),
    *((f"task-{n}", f"w{n}", f"/{'work' if n % 3 else 'home'}/repo-{n}") for n in range(15)),
]


def named(fleet, name, window, folder, account=None, **launch):
    """A session with a name in the client and a tmux window."""
    n = len(fleet.clients)
    window = TmuxWindow(session="main", name=window, index=n)
    fields = {"session": f"{n + 1:02}8d9ca8", "pane": f"%{n}", "window": window} | launch
    client = fleet.start(account, folder=folder, **fields)
    plain = client.observations
    client.observations = lambda: [
        replace(event, name=name) if isinstance(event, RegistrySeen) else event for event in plain()
    ]
    fleet.step()
    return client


def office(count, pools=WORK):
    """Work and home sessions. Both work accounts are warm and burning, so their sessions stay."""
    fleet = Fleet({"work": 71, "team": 72, "personal": 12, "spare": 3}, pools=pools)
    fleet.week |= {"work": 41, "team": 17, "personal": 8, "spare": 1}
    priorities = {0: Priority.HIGH, 1: Priority.LOW}
    clients = [
        named(fleet, *names, priority=priorities.get(n, Priority.NORMAL))
        for n, names in enumerate(NAMES[:count])
    ]
    for client in clients[::4]:
        client.prompt()
    fleet.wait(10 * MINUTE)
    fleet.use("work", 84)
    fleet.set("team", 83)
    return fleet
