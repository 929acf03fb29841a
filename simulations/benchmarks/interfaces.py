"""How long a person waits for each command, in a fleet of the usual size and in one ten times it.

Each command is a whole process, and the two sides of a ratio run in turn. The targets against
other programs hold at the usual size.
"""

import contextlib
import json
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

from ccswitch_io.drill.rig import Rig, gate
from ccswitch_io.drill.sandbox.reaper import family, running
from simulations.benchmarks.cost import CCSWITCH, TICK
from simulations.benchmarks.crowd import Crowd
from simulations.benchmarks.figure import Figure, ratio
from simulations.benchmarks.timing import Cost, medians, once

# Sessions and accounts.
SIZES = {"usual": (20, 6), "tenfold": (200, 20)}
# Restored sessions are real clients, so there are fewer of them.
LOST = {"usual": 2, "tenfold": 20}
CHECKOUT = Path(__file__).parents[2]
SWAP = CHECKOUT / ".venv" / "swap" / "bin" / "python"
# Builds of Python differ in speed by a fifth, so ccswitch and claude-swap run on the same one.
OURS = ("/usr/bin/env", f"PYTHONPATH={CHECKOUT}", str(SWAP))
THEIRS = ("/usr/bin/env", str(SWAP))
ONE_REPLY = ("-p", "drill say done")
LOOK_S = 0.01


class Fleet:
    """A crowd of busy sessions, with the real client and a shim for it."""

    def __init__(self, rig: Rig, size: str) -> None:
        self.rig, self.crowd = rig, Crowd(rig, *SIZES[size])
        self.session = next(iter(self.crowd.transcripts))
        (rig.bin / "claude").unlink()
        self.client = str(shutil.which("claude", path=rig.env["PATH"]))
        self.token = f"CLAUDE_CODE_OAUTH_TOKEN={rig.api.add('plain').token}"
        self.shim = str(rig.root / "shim" / "claude")
        rig.ccswitch("shim", "install", "--dir", str(rig.root / "shim"))
        self.crowd.work()
        rig.tick("--full")

    def command(self, *argv: str) -> Cost:
        with self._after_work():
            return once(self.rig, argv)

    def start(self, *argv: str) -> Cost:
        """Times a client from the opening of its pane until it shows its input box."""
        with self._after_work():
            began_s = time.perf_counter()
            pane = self.rig.open(*argv)
            while pane.draft() is None and pane.alive:
                time.sleep(LOOK_S)
            took_s = time.perf_counter() - began_s
            pane.submit("/exit")
            self.rig.wait(lambda: not pane.alive, "the client to end")
            pane.close()
        return Cost(took_s, 0, 0)

    @contextlib.contextmanager
    def _after_work(self) -> Iterator[None]:
        """Every session does new work first. Detached steps end before the next command starts."""
        self.crowd.work()
        before = self.rig.reaper.helpers()
        yield
        self.rig.wait(lambda: self.rig.reaper.helpers() <= before, "the steps to end")


class Bench:
    def __init__(self, stack: contextlib.ExitStack, runs: int, sizes: Sequence[str]) -> None:
        self._stack, self._runs, self._sizes = stack, max(runs // 4, 1), sizes

    @cached_property
    def _fleets(self) -> dict[str, Fleet]:
        return {size: Fleet(self._stack.enter_context(Rig()), size) for size in self._sizes}

    def claude(self) -> Iterator[Figure]:
        yield from self._against(
            "`claude` through the shim, to its input box, against the plain client",
            lambda fleet: fleet.start("env", fleet.shim),
            lambda fleet: fleet.start("env", fleet.token, fleet.client),
        )

    def print(self) -> Iterator[Figure]:
        yield from self._against(
            "`claude -p` through the shim, with one reply, against the plain client",
            lambda fleet: fleet.command("/usr/bin/env", fleet.shim, *ONE_REPLY),
            lambda fleet: fleet.command("/usr/bin/env", fleet.token, fleet.client, *ONE_REPLY),
            most=1.6,
        )

    def status(self) -> Iterator[Figure]:
        yield from self._timed("`status`", lambda fleet: fleet.command(CCSWITCH, "status"))
        what = "`status --json`, against claude-swap's `status` with no accounts"
        if not SWAP.exists():
            yield Figure(what, "claude-swap needs Python 3.12 or newer")
            return
        yield from self._against(
            what,
            lambda fleet: fleet.command(*OURS, "-m", "ccswitch_io", "status", "--json"),
            lambda fleet: fleet.command(*THEIRS, "-m", "claude_swap", "status"),
            most=1,
        )

    def watch(self) -> Iterator[Figure]:
        return self._timed(
            "`watch --once`", lambda fleet: fleet.command(CCSWITCH, "watch", "--once")
        )

    def why(self) -> Iterator[Figure]:
        return self._timed("`why`", lambda fleet: fleet.command(CCSWITCH, "why", fleet.session))

    def report(self) -> Iterator[Figure]:
        return self._timed("`report`", lambda fleet: fleet.command(CCSWITCH, "report"))

    def doctor(self) -> Iterator[Figure]:
        return self._timed("`doctor`", lambda fleet: fleet.command(CCSWITCH, "doctor"))

    def tick(self) -> Iterator[Figure]:
        for what, flags in (("A tick", ()), ("A tick that probes every account", ("--full",))):
            costs = self._costs(partial(_tick, flags))
            yield from _rows(what, costs)
            if large := costs.get("tenfold"):
                yield ratio(
                    "Its CPU time, tenfold against usual", large.cpu_s, costs["usual"].cpu_s, 4
                )
                peak = f"{large.peak_mb:.0f} MB"
                yield Figure("Its peak memory, tenfold", peak, "100 MB", large.peak_mb < 100)

    def restore(self) -> Iterator[Figure]:
        for size in self._sizes:
            took = f"{_restore(LOST[size]).wall_s:.1f} s"
            yield Figure(f"`restore --all` of {LOST[size]} real sessions; {size}", took)

    def _costs(self, run: Callable[[Fleet], Cost]) -> dict[str, Cost]:
        return medians(
            self._runs, {size: partial(run, each) for size, each in self._fleets.items()}
        )

    def _timed(self, what: str, run: Callable[[Fleet], Cost]) -> Iterator[Figure]:
        return _rows(what, self._costs(run))

    def _against(
        self,
        what: str,
        ours: Callable[[Fleet], Cost],
        theirs: Callable[[Fleet], Cost],
        most: float | None = None,
    ) -> Iterator[Figure]:
        for size, fleet in self._fleets.items():
            target = most if size == "usual" else None
            sides = {"ours": partial(ours, fleet), "theirs": partial(theirs, fleet)}
            costs = medians(self._runs * (3 if target else 1), sides)
            yield ratio(f"{what}; {size}", costs["ours"].wall_s, costs["theirs"].wall_s, target)


NAMES = ("claude", "print", "status", "watch", "why", "report", "doctor", "tick", "restore")


def figures(
    runs: int, names: Sequence[str] = NAMES, sizes: Sequence[str] = tuple(SIZES)
) -> Iterator[Figure]:
    with contextlib.ExitStack() as stack:
        bench = Bench(stack, runs, sizes)
        for name in names:
            yield from getattr(bench, name)()


def _tick(flags: Sequence[str], fleet: Fleet) -> Cost:
    return fleet.command(TICK, *flags)


def _rows(what: str, costs: Mapping[str, Cost]) -> Iterator[Figure]:
    for size, cost in costs.items():
        measured = f"{cost.wall_s * 1000:.0f} ms, and {cost.cpu_s * 1000:.0f} ms of CPU"
        yield Figure(f"{what}; {size}", measured)


def _restore(count: int) -> Cost:
    """Starts that many sessions, ends their tmux server, and times their return."""
    with Rig() as rig:
        rig.add_accounts(*(f"account{n}" for n in range(6)))
        for _ in range(count):
            rig.open(*gate("drill say done"), remain=False).wait_ready()
        rig.wait(lambda: len(rig.api.finished()) == count, "each session's first reply")
        everyone = family(int(rig.tmux("display-message", "-p", "#{pid}")))
        rig.tmux("kill-server")
        rig.wait(lambda: not any(map(running, everyone)), "tmux and its panes to end")
        rig.tick("--full")
        lost = json.loads(rig.ccswitch("restore", "--json").stdout)["sessions"]
        if len(lost) != count:
            raise RuntimeError(f"{len(lost)} of {count} sessions count as lost")
        try:
            return once(rig, (CCSWITCH, "restore", "--all"))
        finally:
            rig.tmux.start()  # so that the rig learns of the new server, and ends it
