"""Moves and heals with the real client, judged by what reached the stand-in. No tick runs."""

import statistics
import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import psutil

from ccswitch_io.drill.rig import Rig, gate
from ccswitch_io.drill.sandbox.pane import Pane
from simulations.benchmarks.figure import Figure

CALLS = 14
BURN = 0.03


class Run(NamedTuple):
    peak: float
    walls: int
    each_call_once: bool


def bursts(runs: int) -> Iterator[Figure]:
    # Three points a request, from starts that cross the hard line at 90, 91 and 92%.
    for what, tail in (("0.7 s tool calls", "; sleep 0.7"), ("instant tool calls", "")):
        made = [_burst(0.69 + n % 3 / 100, tail) for n in range(runs)]
        yield _judged(f"A burst of {what}, 3 points a request", made, most=0.94)


def heals(runs: int) -> Iterator[Figure]:
    for what, stale in (("fresh", False), ("stale", True)):
        delays = [_heal(stale) for _ in range(runs)]
        median = statistics.median(delays)
        yield Figure(
            f"From the wall to the first request on another account, its reading {what}",
            f"median {median:.2f} s, worst {max(delays):.2f} s, {runs} runs",
            "median 1.5 s",
            median <= 1.5,
        )


def fleet(runs: int) -> Iterator[Figure]:
    fleets = [_fleet() for _ in range(max(runs // 4, 1))]
    yield _judged("Six sessions on three accounts, with subagents and a burst", fleets, most=None)


def keeper(runs: int) -> Iterator[Figure]:
    """Over `runs` seconds of waiting, after a move."""
    with Rig() as rig:
        alpha, _ = rig.add_accounts("alpha", "beta")
        pane = _start(rig, "alpha")
        alpha.use_5h = 1.0
        pane.submit("drill say healed")
        rig.wait(rig.api.finished, "the heal")
        process = psutil.Process(rig.status()["sessions"][0]["pid"])
        before = process.num_ctx_switches()
        time.sleep(runs)
        woken, megabytes = (
            sum(process.num_ctx_switches()) - sum(before),
            process.memory_info().rss / 1e6,
        )
    yield Figure("The keeper's resident memory", f"{megabytes:.1f} MB", "15 MB", megabytes <= 15)
    yield Figure(f"The times that it ran in {runs} s of waiting", str(woken), "0", not woken)


def _judged(what: str, runs: list[Run], most: float | None) -> Figure:
    clean = sum(
        each.each_call_once and not each.walls and round(each.peak, 4) <= (most or each.peak + 1)
        for each in runs
    )
    peaks = f"peak {min(r.peak for r in runs):.0%} to {max(r.peak for r in runs):.0%}"
    target = f"{f'{most:.0%} or less, ' if most else ''}no 429, each call once"
    return Figure(what, f"{clean} of {len(runs)} runs; {peaks}", target, clean == len(runs))


def _start(rig: Rig, account: str) -> Pane:
    pane = rig.open(*gate(account=account))
    pane.wait_ready()
    return pane


def _walls(rig: Rig) -> int:
    return sum(request.kind != "probe" for request in rig.api.requests(status=429))


def _ran_once(rig: Rig, name: str, calls: int) -> bool:
    return (rig.work / name).read_text().split() == [str(n + 1) for n in range(calls)]


def _burst(start: float, tail: str) -> Run:
    with Rig() as rig:
        alpha = rig.add_account("alpha", use_5h=start, burn_5h=BURN)
        rig.add_account("beta", burn_5h=BURN)
        _start(rig, "alpha").submit(f"drill repeat {CALLS} echo {{i}} >>ran{tail}")
        rig.wait(rig.api.finished, "the task")
        return Run(alpha.peak_5h, _walls(rig), _ran_once(rig, "ran", CALLS))


def _heal(stale: bool) -> float:
    """A destination with a stale reading is probed first, which is part of the time."""
    with Rig() as rig:
        alpha, _ = rig.add_accounts("alpha", "beta")
        if not stale:
            _start(rig, "beta").close()
        pane = _start(rig, "alpha")
        alpha.use_5h = 1.0
        pane.submit("drill say healed")
        healed = rig.wait(lambda: rig.api.requests(kind="main", account="beta"), "the heal")
        return healed[0].time - rig.api.requests(kind="main", status=429)[0].time


def _fleet() -> Run:
    with Rig() as rig:
        return six_sessions(rig, CALLS)


def six_sessions(rig: Rig, calls: int) -> Run:
    accounts = [
        rig.add_account("alpha", use_5h=0.70, burn_5h=0.02),
        rig.add_account("beta", use_5h=0.70, burn_5h=0.01),
        rig.add_account("gamma", burn_5h=0.002),
    ]
    panes = [_start(rig, name) for name in ("alpha",) * 3 + ("beta",) * 2 + ("gamma",)]
    conversations = [pane.conversation for pane in panes]
    for n, pane in enumerate(panes):
        fan_out = ["agents 2 repeat 3 sleep 0.5"] if n % 3 == 0 else []
        work = f"repeat {calls} echo {{i}} >>ran{n}; sleep 0.5"
        pane.submit(rig.api.script(f"task{n}", *fan_out, work))
    for conversation in conversations:
        rig.wait(partial(rig.api.finished, conversation=conversation), "a task", 180)
    once = all(_ran_once(rig, f"ran{n}", calls) for n in range(len(panes)))
    return Run(max(account.peak_5h for account in accounts), _walls(rig), once)
