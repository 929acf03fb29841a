"""A month of a simulated fleet that ends now, as the log that its steps would have written."""

from collections.abc import Sequence
from random import Random

from attrs import evolve as replace

from ccswitch_core.events import MoveRequested, Pinned
from ccswitch_core.facts import Process as Keeper
from ccswitch_core.facts import Request, TmuxWindow
from ccswitch_core.policy import Policy
from ccswitch_io.base.clock import now_ms
from ccswitch_io.store import archive, log, snapshot
from ccswitch_io.store.home import Home
from simulations.shell.driver import Batch, Shell
from simulations.shell.process import Process
from simulations.world import demand
from simulations.world.fleet import World
from simulations.world.provider import Provider
from simulations.world.script import AccountScript, Script, SessionScript
from simulations.world.session import Session
from simulations.world.timeline import DAY, HOUR, MINUTE, START_MS

ACCOUNTS = ("alpha", "beta", "gamma", "delta", "epsilon", "zeta")
PROJECTS = ("shop", "billing", "site", "etl", "mobile")
SEATS = 20
# Each lasts the month. The first never moves, and the second not after day 6. Both work for only an
# hour, since even a pinned session is restarted after a wall.
SETTLED, MOVED_EARLY = "5e771ed0", "ea41ea00"
_HABITS = demand.Habits(think_ms=demand.Spread(3 * MINUTE, 1.3, 4 * HOUR))
_WORKING_HOURS = 10


class _Backdated(Provider):
    def __init__(self, accounts: Sequence[AccountScript]) -> None:
        super().__init__(accounts)
        self.time.now = 0


class _World(World, _Backdated):
    """One whose script may begin before `START_MS`."""


class _Shell(Shell):
    """Its sessions have places of their own, and the pids of processes that really run."""

    seats: dict[str, int]
    keepers: Sequence[Keeper]

    def spawn(self, session: Session, number: int) -> Process:
        process, seat = super().spawn(session, number), self.seats[session.name]
        process.launch = replace(
            process.launch,
            pid=self.keepers[seat].pid,
            birth=self.keepers[seat].birth,
            folder=f"/home/dev/{PROJECTS[seat % len(PROJECTS)]}",
            pane=f"%{[*self.seats].index(session.name)}",
            window=TmuxWindow(session="main", name=f"seat{seat}", index=seat),
            pinned=session.name == SETTLED,
        )
        return process


def write(home: Home, policy: Policy, keepers: Sequence[Keeper], days: int = 30) -> None:
    """Through the real encoder and rotation. Only the sync of each batch is left out."""
    end_ms = now_ms() - START_MS
    begin_ms = end_ms - days * DAY
    seated = [(seat, each) for seat in range(SEATS) for each in _seat(seat, begin_ms, end_ms)]
    accounts = tuple(
        AccountScript(name=name, week_resets_ms=begin_ms + (n + 1) * DAY)
        for n, name in enumerate(ACCOUNTS)
    )
    sessions = tuple(each for _, each in seated)
    world = _World(Script(accounts=accounts, sessions=sessions, length_ms=end_ms))
    world.time.now = START_MS + begin_ms
    end = log.Position()

    def append(batch: Batch) -> None:
        nonlocal end
        lines = log.encode(end.seq, shell.state.now_ms, [*batch.events, *batch.actions])
        with home.log.open("ab") as file:
            offset = end.offset + file.write(b"".join(lines))
        end = log.Position(offset, end.seq + len(lines), lines[-1])
        end = archive.rotate_if_full(home, shell.state, end)

    shell = _Shell(world, policy, on_batch=append)
    shell.seats, shell.keepers = {each.name: seat for seat, each in seated}, keepers
    home.log.unlink(missing_ok=True)
    world.time.run_until(START_MS + begin_ms + days * DAY // 5)
    shell.step([MoveRequested(session=MOVED_EARLY, request=Request(at_once=True))])
    world.time.run_until(world.time.now + HOUR)
    shell.step([Pinned(session=MOVED_EARLY, pinned=True)])
    world.time.run_until(START_MS + end_ms)
    snapshot.save(home, shell.state, end)


def _seat(seat: int, begin_ms: int, end_ms: int) -> list[SessionScript]:
    """One session after another. Each lasts some days, and is worked in by day."""
    rng, found = Random(seat), []
    opens_ms = begin_ms + seat * MINUTE
    while opens_ms < end_ms:
        name = (SETTLED, MOVED_EARLY)[seat] if seat < 2 else f"{rng.getrandbits(32):08x}"
        closes_ms = end_ms + DAY if seat < 2 else opens_ms + rng.randint(2, 9) * DAY
        turns, rest_ms, hours = [], 0, 1 if seat < 2 else _WORKING_HOURS
        for day_ms in range(opens_ms, begin_ms + DAY if seat < 2 else min(closes_ms, end_ms), DAY):
            day = demand.session(name, str(day_ms - begin_ms), _HABITS, 0, hours * HOUR)
            if day.turns:
                first, *others = day.turns
                turns += [first._replace(think_ms=first.think_ms + rest_ms), *others]
            rest_ms = DAY - hours * HOUR
        found.append(
            SessionScript(name=name, turns=tuple(turns), opens_ms=opens_ms, closes_ms=closes_ms)
        )
        opens_ms = closes_ms
    return found
