"""Eight subagents across a move. The stand-in model continues those that it is told to."""

import sys
from collections.abc import Iterator
from functools import partial

from ccswitch_io.drill.evidence import Calls
from ccswitch_io.drill.rig import Rig, gate
from simulations.benchmarks.figure import Figure

AGENTS, CALLS = 8, 6
# Where the account jumps to, and the move that must follow.
CROSSINGS = {"a hard move": (0.92, "hard-switch"), "a wall": (1.08, "walled-heal")}


def cross(what: str) -> list[str]:
    """The faults of one run."""
    use, kind = CROSSINGS[what]
    with Rig() as rig:
        alpha, _ = rig.add_accounts("alpha", "beta")
        pane = rig.open(*gate(account="alpha"))
        every = [Calls(rig.work, f"agent{n + 1}", CALLS) for n in range(AGENTS)]
        # Tools of unlike lengths, so that some are running when others meet the wall.
        step = Calls(rig.work, "agent{n}", CALLS).step(0.5).replace("sleep 0.5", "sleep 1.{n}")
        pane.submit(rig.api.script("fan-out", f"agents {AGENTS} {step}"))
        # A side request follows the main turn. If that met the wall first, it would be a warning.
        rig.wait(lambda: all(calls.marks("begun")[1:] for calls in every), "every second tool")
        alpha.use_5h = use
        if kind == "hard-switch":
            rig.tick("--full")
        finished = partial(rig.api.requests, kind="subagent", final=True, delivered=True)
        rig.wait(lambda: len({r.agent for r in finished(account="beta")}) == AGENTS, "all on beta")
        faults = [f"{calls.name}: {fault}" for calls in every if (fault := calls.fault())]
        if use > 1 and not rig.api.requests(kind="subagent", status=429):
            faults.append("no subagent met the wall")
        return faults + ([] if rig.log(kind) else [f"there was no {kind}"])


def figures(runs: int) -> Iterator[Figure]:
    for what in CROSSINGS:
        clean = 0
        for _ in range(runs):
            try:
                faults = cross(what)
            except AssertionError as error:
                faults = [str(error)]
            clean += not faults
            for fault in faults:
                print(f"across {what}: {fault}", file=sys.stderr)
        yield Figure(
            f"Eight subagents across {what}",
            f"{clean} of {runs} runs",
            "each call once",
            clean == runs,
        )
