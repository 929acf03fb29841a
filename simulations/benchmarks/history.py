"""`why` and `report` on a month's log, against `status` on the same home."""

import json
import shutil
import statistics
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

from ccswitch_core.facts import Process
from ccswitch_core.units import DAY
from ccswitch_io.adapters import processes
from ccswitch_io.base.clock import now_ms, rfc3339
from ccswitch_io.config import config_file
from ccswitch_io.drill.rig import Rig
from ccswitch_io.store import archive, index, log, snapshot
from ccswitch_io.store.home import Home
from simulations.benchmarks import month
from simulations.benchmarks.cost import MB, SCRIPTS
from simulations.benchmarks.figure import Figure
from simulations.benchmarks.timing import Cost, medians, once

CCSWITCH = str(SCRIPTS / "ccswitch")
UNKNOWN = "nobody"
Cases = dict[str, tuple[str, ...]]


def figures(runs: int) -> Iterator[Figure]:
    """Simulating the month takes about seven minutes."""
    with Rig() as rig:
        home = rig.own_home
        rig.add_accounts(*month.ACCOUNTS)
        pids = [rig.spawn("sleep", "86400").pid for _ in range(month.SEATS)]
        keepers = [Process(pid=pid, birth=processes.birth(pid) or 0) for pid in pids]
        month.write(home, config_file.load(home).policy, keepers)
        cases = _cases(home)
        yield Figure("The log", _size(home.log))
        yield from _measured(rig, home, cases, "rotated", runs, max(runs // 6, 1))
        _join(home)
        yield from _measured(rig, home, cases, "one file", runs // 4 or 1, 1)


def _cases(home: Home) -> Cases:
    archives, live = archive.archives(home.log), snapshot.load(home)[0].sessions
    moves = _moves(_lines(home.log))
    lately = next(move["session"] for move in reversed(moves) if move["session"] in live)
    ended = next(move["session"] for move in moves if move["session"] not in live)
    last_ts = {move["session"]: move["ts"] for move in moves}
    if month.SETTLED in last_ts or last_ts[month.MOVED_EARLY] > rfc3339(now_ms() - 21 * DAY):
        raise RuntimeError("the sessions that were meant to stay have moved")
    # The end of an archive is as far as a point can be from its checkpoint.
    with log.opened(archives[len(archives) // 2]) as file:
        late = _moves(file)[-1]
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


def _measured(
    rig: Rig, home: Home, cases: Cases, layout: str, runs: int, cold_runs: int
) -> Iterator[Figure]:
    status = partial(once, rig, (CCSWITCH, "status"))
    for what, arguments in cases.items():
        most = 10 if arguments[0] == "report" else 3
        command = partial(once, rig, (CCSWITCH, *arguments), exits=2 * (UNKNOWN in arguments))
        first_runs: list[Cost] = []
        for _ in range(cold_runs):
            shutil.rmtree(index.folder_of(home.log), ignore_errors=True)
            first_runs.append(command())
        costs = medians(runs, {"status": status, "command": command})
        cold_s, base_s = statistics.median(run.cpu_s for run in first_runs), costs["status"].cpu_s
        for how, cpu_s in (("no index", cold_s), ("indexed", costs["command"].cpu_s)):
            ratio = cpu_s / base_s
            measured = f"{ratio:.1f} × ({cpu_s * 1000:.0f} ms against {base_s * 1000:.0f})"
            yield Figure(f"{what}; {layout}, {how}", measured, f"{most} ×", ratio <= most)


def _lines(path: Path) -> Iterator[bytes]:
    for each in (*archive.archives(path), path):
        with log.opened(each) as file:
            yield from file


def _size(path: Path) -> str:
    size = sum(map(len, _lines(path)))
    return f"{size / MB:.0f} MB, with {len(archive.archives(path))} archives"


def _join(home: Home) -> None:
    """The same month as if it had never been rotated: one file, and no checkpoint."""
    state, joined, seqs = snapshot.load(home)[0], home.state / "joined", count(1)
    end = log.Position()
    with joined.open("wb") as file:
        for line in _lines(home.log):
            if b'"event":"checkpoint"' not in line:
                seq = next(seqs)
                renumbered = b'{"seq":%d,%b' % (seq, line.partition(b",")[2])
                end = log.Position(end.offset + file.write(renumbered), seq, renumbered)
    for path in archive.archives(home.log):
        path.unlink()
    joined.replace(home.log)
    snapshot.save(home, state, end)
