"""What ccswitch costs the machine, as ratios measured in one run."""

import json
import sys
import sysconfig
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ccswitch_core.decide import decide
from ccswitch_core.events import Clock, Event, Probed, Tick
from ccswitch_core.evolve import fold
from ccswitch_io.drill.rig import Rig
from ccswitch_io.ipc import mailbox
from ccswitch_io.store import archive, log, snapshot
from simulations.benchmarks.crowd import Crowd
from simulations.benchmarks.figure import Figure, ratio
from simulations.benchmarks.timing import Cost, medians, once

SCRIPTS = Path(sysconfig.get_path("scripts"))
CCSWITCH = str(SCRIPTS / "ccswitch")
TICK = str(SCRIPTS / "ccswitch-tick")
GATE = (CCSWITCH, "exec", "--", "claude")
MB = 1_000_000


def hooks(runs: int) -> Iterator[Figure]:
    """Times the hooks against a bare interpreter, in a fleet of 20 sessions on 6 accounts."""
    with Rig() as rig:
        crowd = Crowd(rig, 20, 6)
        crowd.work()
        rig.tick()
        session = next(iter(crowd.transcripts))
        settings = json.loads((rig.ccswitch_home / "settings" / f"{session}.1.json").read_text())
        hook = ("/bin/sh", "-c", settings["statusLine"]["command"])
        common = {"transcript_path": str(crowd.transcripts[session]), **crowd.status_line(session)}

        def event(name: str) -> Callable[[], Cost]:
            return partial(once, rig, hook, json.dumps({**common, "hook_event_name": name}))

        calls = {
            "The status line, with a new reading": lambda: once(
                rig, hook, json.dumps(crowd.status_line(session))
            ),
            "The hook after each batch of tools": event("PostToolBatch"),
            "The hook at a stop": event("Stop"),
        }
        bare = {"bare": partial(once, rig, (sys.executable, "-I", "-S", "-c", "pass"))}
        costs = medians(runs, {**bare, **calls})
        if failures := list(rig.ccswitch_home.glob(f"launches/*/{mailbox.FAILURE}")):
            raise RuntimeError(f"a hook failed, and so ended early: {failures[0].read_text()}")
    base_s = costs.pop("bare").wall_s
    for name, cost in costs.items():
        yield ratio(f"{name}, against bare Python", cost.wall_s, base_s, 3)


def _after_work(crowd: Crowd, argv: tuple[str, ...]) -> Cost:
    crowd.work()
    return once(crowd.rig, argv)


def growth(runs: int) -> Iterator[Figure]:
    with Rig() as one, Rig() as two, Rig() as three:
        crowds = {"usual": Crowd(one, 4, 2), "log": Crowd(two, 4, 2), "talk": Crowd(three, 4, 2)}
        for name, crowd in crowds.items():
            _grow_log(crowd.rig, 7 * MB if name == "log" else 7 * MB // 10)
        crowds["talk"].grow_transcripts(500 * MB)
        for what, argv in (("A tick", (TICK,)), ("The gate", GATE)):
            costs = medians(runs, {k: partial(_after_work, c, argv) for k, c in crowds.items()})
            for name, how in (("log", "ten times the log"), ("talk", "500 MB transcripts")):
                yield ratio(f"{what} with {how}", costs[name].wall_s, costs["usual"].wall_s, 1.2)


def replay(runs: int) -> Iterator[Figure]:
    with Rig() as one, Rig() as other:
        for rig, size in ((one, 3 * MB), (other, 30 * MB)):
            Crowd(rig, 4, 2)
            _grow_log(rig, size)
        verify = (CCSWITCH, "replay", "--verify")
        costs = medians(
            max(runs // 10, 1),
            {"short": partial(once, one, verify), "long": partial(once, other, verify)},
        )
    short, long = costs["short"], costs["long"]
    yield ratio("`replay --verify` of 30 MB, against 3 MB", long.cpu_s, short.cpu_s, 11)
    memory = f"{long.peak_mb:.0f} MB against {short.peak_mb:.0f}"
    yield Figure("Its peak memory", memory, "1.1 ×", long.peak_mb <= 1.1 * short.peak_mb)


def _grow_log(rig: Rig, size: int) -> None:
    """Adds that many bytes of real batches from the real core, through the real rotation."""
    home = rig.own_home
    rig.tick("--full")
    state, end = snapshot.load(home)
    while size > 0:
        events: list[Event] = [Clock(now_ms=state.now_ms), Tick()]
        events += [Probed(account=k, reading=v.reading) for k, v in state.accounts.items()]
        entries = [*events, *decide(state, events)]
        lines = log.encode(end.seq, state.now_ms, entries)
        state = fold(state, entries)
        with home.log.open("ab") as file:
            written = file.write(b"".join(lines))
        size -= written
        end = log.Position(end.offset + written, end.seq + len(lines), lines[-1])
        end = archive.rotate_if_full(home, state, end)
    snapshot.save(home, state, end)
