"""The CPU time of `why` and `report` on a month's log."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from ccswitch_core.facts import Process
from ccswitch_core.units import DAY
from ccswitch_io.adapters import processes
from ccswitch_io.base.clock import now_ms, rfc3339
from ccswitch_io.config import config_file
from ccswitch_io.drill.rig import Rig
from ccswitch_io.store import archive, log, snapshot
from ccswitch_io.store.home import Home
from simulations.benchmarks import month
from simulations.benchmarks.cost import MB, SCRIPTS
from simulations.benchmarks.figure import Figure
from simulations.benchmarks.timing import medians, once

CCSWITCH = str(SCRIPTS / "ccswitch")
UNKNOWN = "nobody"
Cases = dict[str, tuple[str, ...]]


def figures(runs: int) -> Iterator[Figure]:
    """Simulating the month takes a few minutes."""
    with Rig() as rig:
        home = rig.own_home
        rig.add_accounts(*month.ACCOUNTS)
        pids = [rig.spawn("sleep", "86400").pid for _ in range(month.SEATS)]
        keepers = [Process(pid=pid, birth=processes.birth(pid) or 0) for pid in pids]
        month.write(home, config_file.load(home).policy, keepers)
        cases = _cases(home)
        yield Figure("The log", _size(home.log))
        for what, arguments in cases.items():
            most_s = 3 if arguments[0] == "report" else 1
            command = partial(once, rig, (CCSWITCH, *arguments), exits=2 * (UNKNOWN in arguments))
            cpu_s = medians(runs, {what: command})[what].cpu_s
            yield Figure(what, f"{cpu_s:.2f} s of CPU", f"{most_s} s", cpu_s <= most_s)


def _cases(home: Home) -> Cases:
    archives, live = archive.archives(home.log), snapshot.load(home)[0].sessions
    moves = _moves(_lines(home.log))
    lately = next(move["session"] for move in reversed(moves) if move["session"] in live)
    ended = next(move["session"] for move in moves if move["session"] not in live)
    last_ts = {move["session"]: move["ts"] for move in moves}
    if month.SETTLED in last_ts or last_ts[month.MOVED_EARLY] > rfc3339(now_ms() - 21 * DAY):
        raise RuntimeError("the sessions that were meant to stay have moved")
    # The end of an archive is as far as a point can be from its checkpoint.
    late = max(_last_moves(archives), key=lambda found: found[0])[1]
    return {
        "`why`, the session that moved last": ("why", lately),
        "`why`, a session that last moved 24 days ago": ("why", month.MOVED_EARLY),
        "`why`, a session that has not moved in 30 days": ("why", month.SETTLED),
        "`why`, an account": ("why", month.ACCOUNTS[0]),
        "`why`, a session that ended weeks ago": ("why", ended),
        "`why`, an unknown name": ("why", UNKNOWN),
        "`why --at`, late in an archive": ("why", late["session"], "--at", late["ts"]),
        "`report`, 7 days": ("report",),
    }


def _moves(lines: Iterable[bytes]) -> list[dict[str, str]]:
    return [json.loads(line) for line in lines if b'"event":"move-confirmed"' in line]


def _last_moves(archives: Iterable[Path]) -> Iterator[tuple[int, dict[str, str]]]:
    """The last move of each archive that has one, after the number of lines that precede it."""
    for path in archives:
        with log.opened(path) as file:
            lines = list(file)
        for move in _moves(lines)[-1:]:
            yield int(move["seq"]) - json.loads(lines[0])["seq"], move


def _lines(path: Path) -> Iterator[bytes]:
    for each in (*archive.archives(path), path):
        with log.opened(each) as file:
            yield from file


def _size(path: Path) -> str:
    size = sum(map(len, _lines(path)))
    return f"{size / MB:.0f} MB, with {len(archive.archives(path))} archives"
