"""Each way to start a session, against a polite move, a hard move and a heal.

All is judged from outside: by what reached the stand-in, and by the marks that the shell, script or
launcher around the client has left.
"""

import json
import shlex
import shutil
import sys
from collections.abc import Iterator
from typing import NamedTuple

import psutil

from ccswitch_io.drill.evidence import Calls, How, hops
from ccswitch_io.drill.fleet_e2e.switch import ACCOUNTS, Drill
from ccswitch_io.drill.rig import Rig, gate
from ccswitch_io.drill.sandbox.reaper import running
from ccswitch_io.drill.stage import Session, require
from simulations.benchmarks.figure import Figure

GATE = shlex.join(gate(account=ACCOUNTS[0]))
PYTHON = shlex.quote(sys.executable)
PTY = f"{PYTHON} -c 'import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) >> 8)'"
SCRIPT = f"trap 'echo cleaned >>after' EXIT; {GATE}"
MOVES = ("polite move", "hard move", "heal")


class Way(NamedTuple):
    line: str
    shell: tuple[str, ...] = ("bash", "--norc")
    # What the marks must be once the user has quit. Until then there must be none.
    after: str = "0"
    needs: str = "sh"


WAYS = {
    "bash": Way(GATE),
    "zsh": Way(GATE, ("zsh", "-f"), needs="zsh"),
    "fish": Way(GATE, ("fish", "--no-config"), needs="fish"),
    "a script": Way(f"bash -c {shlex.quote(SCRIPT)}", after="cleaned 0"),
    "a loop": Way(
        f'for task in {shlex.quote(GATE)} "echo second >>after"; do eval "$task"; done',
        after="second 0",
    ),
    "a Python launcher": Way(
        f"{PYTHON} -c 'import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))' {GATE}"
    ),
    "timeout": Way(f"timeout 600 {GATE}", needs="timeout"),
    "a pty wrapper": Way(f"{PTY} {GATE}"),
    "no tmux": Way(f"env -u TMUX -u TMUX_PANE {PTY} {GATE}"),
    "screen": Way(f"env SCREENDIR=$TMPDIR/screen screen -U -c /dev/null {GATE}", needs="screen"),
}


def interactive(way: Way) -> Iterator[str]:
    """Yields the name of each move once it has passed. Raises at the first fault."""
    with Rig() as rig:
        rig.add_accounts(*ACCOUNTS)
        pane, after = rig.open(*way.shell), rig.work / "after"
        last_job, status = ("$last_pid", "$status") if way.shell[0] == "fish" else ("$!", "$?")
        pane.run(f"umask 027; ulimit -n 999; ulimit -Hn 999; sleep 600 & echo {last_job} >job")
        pane.run(f"{way.line}; echo {status} >>after")
        drill = Drill(rig, lambda _: None, Session(rig, pane=pane))
        job = psutil.Process(int((rig.work / "job").read_text()))
        (before,) = rig.status()["sessions"]
        drill.first_turn()
        for name, move in zip(
            MOVES, (drill.polite_move, drill.hard_move, drill.wall_heal), strict=True
        ):
            move()
            (now,) = rig.status()["sessions"]
            require(now["pid"] == before["pid"], "the session's pid has changed")
            require(running(job), "the shell's other job was ended")
            require(not after.exists(), "what follows the client ran under the live session")
            if name != MOVES[-1]:
                yield name
        pane.submit("drill sh echo $(umask) $(ulimit -Hn) >limits -> say Checked.")
        rig.wait(lambda: rig.api.finished(step="say Checked."), "a last turn")
        require((rig.work / "limits").read_text() == "0027 999\n", "its limits have changed")
        pane.wait_status("idle")
        pane.submit("/exit")
        rig.wait(
            lambda: after.exists() and after.read_text().split() == way.after.split(), way.after
        )
        require(running(job), "the shell's other job was ended")
        yield MOVES[-1]


def headless(move: str) -> str:
    """A headless job is never idle, so past the polite line it is left to finish."""
    with Rig() as rig:
        alpha, _ = rig.add_accounts(*ACCOUNTS[:2])
        calls = Calls(rig.work, "calls", 3)
        prompt = rig.api.script("job", "sh true", "gate g", "sh true", calls.step(0), "say Done.")
        job = rig.spawn("bash", "-c", f"{SCRIPT} -p --output-format json '{prompt}' </dev/null")
        rig.wait(lambda: rig.api.reached("g"), "the job to be at work")
        alpha.use_5h = dict(zip(MOVES, (0.85, 0.92, 1.08), strict=True))[move]
        if move != "heal":
            rig.tick("--full")
        rig.api.release("g")
        result = json.loads(job.communicate(timeout=60)[0])
        require((job.returncode, result["result"]) == (0, "Done."), f"its result is {result}")
        require(not calls.fault(), str(calls.fault()))
        require((rig.work / "after").read_text() == "cleaned\n", "its script did not end once")
        made = [hop.how for hop in hops(rig.api, result["session_id"])]
        due = {"hard move": [How.MID_TURN], "heal": [How.FROM_THE_WALL]}.get(move, [])
        require(made == due, f"it moved {made}")
        return move if made else "left to finish"


def table(_runs: int) -> Iterator[Figure]:
    target = ", ".join(MOVES)
    for name, way in {**WAYS, "-p": None}.items():
        passed: list[str] = []
        try:
            if way is None:
                passed.extend(map(headless, MOVES))
            elif shutil.which(way.needs):
                passed.extend(interactive(way))
            else:
                raise AssertionError(f"{way.needs} is not installed")
        except AssertionError as fault:
            yield Figure(f"Started by: {name}", str(fault).splitlines()[0], target, False)
        else:
            yield Figure(f"Started by: {name}", ", ".join(passed), target, True)
