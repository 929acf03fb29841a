"""What the relay costs a program, beside the plain client in the same run."""

import json
import statistics
import sys
import time
from collections.abc import Iterator

import psutil

from ccswitch_io.drill.rig import Rig, gate
from simulations.benchmarks.figure import Figure
from simulations.programs import crossing
from simulations.programs.driver import FLAGS, Driver

_MB = 1_000_000
# A client that answers each line with as many frames, of such a size, as that line asks for.
_POURS = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    text = json.dumps({"type": "stream_event", "event": {"text": "x" * asked["bytes"]}})
    for _ in range(asked["count"]):
        print(text)
    sys.stdout.flush()
"""


def figures(runs: int) -> Iterator[Figure]:
    heals, by_hand = zip(*(_from_the_wall() for _ in range(runs)), strict=True)
    median = statistics.median(heals)
    plain = f"a plain client resumed at once by the program: {statistics.median(by_hand):.2f} s"
    measured = f"median {median:.2f} s, worst {max(heals):.2f} s; {plain}"
    yield Figure("A stream, from the wall to work", measured, "median 1.5 s", median <= 1.5)
    yield from _real_client(runs)
    yield from _pouring()


def crossings(runs: int) -> Iterator[Figure]:
    for language in filter(crossing.is_installed, crossing.COMMANDS):
        whole = sum(not _crossed(language) for _ in range(runs))
        what = f"A {language} SDK program with subagents, across a hard move and a wall"
        yield Figure(what, f"{whole} of {runs} runs", "each call once", whole == runs)


def _crossed(language: str) -> list[str]:
    with Rig() as rig:
        try:
            faults = crossing.cross(rig, language)
        except AssertionError as stuck:
            faults = [str(stuck)]
        print(*faults, sep="\n", end="\n" * bool(faults), file=sys.stderr)
        return faults


def _plain(rig: Rig, account: str, *words: str) -> Driver:
    return Driver(rig, "claude", *words, env={"CLAUDE_CODE_OAUTH_TOKEN": rig.api[account].token})


def _from_the_wall() -> tuple[float, float]:
    """From the refused request to the next, on another account."""

    def gap_s() -> float:
        refused, served = rig.api.requests(kind="main")[-2:]
        assert (refused.status, served.account) == (429, "beta")
        return served.time - refused.time

    with Rig() as rig:
        alpha, _ = rig.add_accounts("alpha", "beta")
        rig.tick("--full")
        ours, plain = Driver(rig, *gate(account="alpha")), _plain(rig, "alpha")
        for each in (ours, plain):
            each.turn("drill say before")
        alpha.use_5h = 1.0
        ours.turn("drill say healed")
        healed_s = gap_s()
        ours.close()
        conversation = plain.turn("drill say healed")["session_id"]
        plain.close()
        _plain(rig, "beta", "--resume", conversation).turn("continue")
        return healed_s, gap_s()


def _real_client(runs: int) -> Iterator[Figure]:
    """A request and its answer cross the relay once each. A turn runs the hooks too."""
    with Rig() as rig:
        rig.add_accounts("alpha")
        rig.tick("--full")
        pair = Driver(rig, *gate()), _plain(rig, "alpha")
        turns = [[each.timed("user") for each in pair] for _ in range(runs + 1)][1:]
        lines = [[each.timed("control_request") for each in pair] for _ in range(runs * 25)]
    for what, rounds in (("A request and its answer", lines), ("A turn with no tool", turns)):
        ours, plain = (1000 * statistics.median(each) for each in zip(*rounds, strict=True))
        yield Figure(f"{what}, in a stream", f"{ours:.2f} ms; the plain client {plain:.2f} ms")


def _pouring() -> Iterator[Figure]:
    with Rig() as rig:
        rig.add_accounts("alpha")
        rig.program("claude", f"#!{sys.executable}\n{_POURS}")
        ours, plain = rig.spawn(*gate(*FLAGS)), rig.spawn(str(rig.bin / "claude"))

        def pour(count: int, size: int) -> list[float]:
            spent = []
            for each in (ours, plain):
                assert each.stdout
                began_s = time.perf_counter()
                print(json.dumps({"count": count, "bytes": size}), file=each.stdin, flush=True)
                for _ in range(count):
                    each.stdout.readline()
                spent.append(time.perf_counter() - began_s)
            return spent

        def megabytes() -> float:
            return psutil.Process(ours.pid).memory_info().rss / _MB

        rounds = [pour(1, 200) for _ in range(2000)]
        relayed_s, direct_s = (statistics.median(each) for each in zip(*rounds, strict=True))
        added = f"{(relayed_s - direct_s) / 2 * 1000:.3f} ms"
        yield Figure("The delay that the relay adds to a line, with a fake client", added)
        pour(10_000, 1000)
        first_mb = megabytes()
        for count, size in ((100_000, 1000), (100, _MB)):
            relayed_s, direct_s = pour(count, size)
            what = f"The keeper's memory after 100 MB more, in lines of {size // 1000} KB"
            speed = f"passed in {relayed_s:.1f} s, and with no relay in {direct_s:.1f} s"
            measured = f"{megabytes():.1f} MB, from {first_mb:.1f} MB after 10 MB; {speed}"
            # A few copies of one line are alive at once.
            yield Figure(what, measured, "no growth", megabytes() - first_mb < 1 + 8 * size / _MB)
