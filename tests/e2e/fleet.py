"""What the end-to-end tests share: starting a session, and judging by what reached the API."""

import shlex
import shutil
from functools import partial

from ccswitch_core.actions import MoveKind
from ccswitch_io.drill.rig import gate as rig_gate
from ccswitch_io.drill.sandbox.pane import Pane
from ccswitch_io.drill.sandbox.reaper import family, running

MOVES = [kind.value for kind in MoveKind]
WAIT = "until [ -e go ]; do sleep 0.1; done"

gate = partial(rig_gate, account="alpha")


def start(rig, *words, account="alpha", **options):
    pane = rig.open(*gate(*words, account=account), **options)
    pane.wait_ready()
    return pane


def silence_hooks(rig):
    rig.client.settings(disableAllHooks=True)


def moves(rig):
    return [line["event"] for line in rig.log(*MOVES)]


def turn(rig, pane, prompt="drill say done"):
    """Runs a turn to its end, and returns its last request."""
    before = len(rig.api.finished())
    pane.submit(prompt)
    return rig.wait(lambda: rig.api.finished()[before:], f"the end of {prompt!r}")[0]


def idle_turn(rig, pane, prompt="drill say done"):
    request = turn(rig, pane, prompt)
    pane.wait_status("idle")
    return request


def metered_turn(rig, pane, prompt="drill say done"):
    """And waits for the status line, whose figure would otherwise come after the test's own."""
    request = idle_turn(rig, pane, prompt)
    meters = partial(rig.ccswitch_home.glob, "launches/*/meter.json")
    rig.wait(lambda: any("reading" in path.read_text() for path in meters()), "the status line")
    return request


def finished_on(rig, account, conversation):
    return rig.wait(
        lambda: rig.api.finished(account=account, conversation=conversation),
        f"the task to be finished on {account}",
    )[-1]


def moved(rig, pane, count=1):
    """Waits until the pane's session has started again for the `count`th time."""
    rig.wait(lambda: len(rig.log("move-confirmed")) >= count, f"move number {count}")
    pane.wait_ready()


def stays(rig, reason):
    return rig.wait(lambda: rig.log("stay", reason=reason), f"a stay for {reason}")[-1]


def heat(rig, account, use=0.85):
    """Usage from outside the fleet, and the tick that reads it."""
    rig.api[account].use_5h = use
    rig.tick("--full")


def verified(rig):
    return "Verified" in rig.ccswitch("replay", "--verify").stdout


def ran(rig, name="ran"):
    path = rig.work / name
    return path.read_text().split() if path.exists() else []


def one_to(count):
    return [str(n) for n in range(1, count + 1)]


def wrap(rig, script):
    """The rig's `claude` is this script, in which REAL stands for the pinned client."""
    real = shlex.quote(shutil.which("claude"))
    rig.program("claude", f"#!/bin/sh\n{script.replace('REAL', real)}\n")


def wrap_client(rig, first):
    """The rig's `claude` runs a line of shell, and then becomes the pinned client."""
    wrap(rig, f'{first}\nexec REAL "$@"')


def wrap_client_with_no_exec(rig):
    wrap(rig, 'REAL "$@"\nexit $?')


def client_of(pane):
    return pane.wait_ready()["pid"]


def end_tmux(rig, number=None):
    """With `kill-server`, or by sending the signal to it and all under it."""
    everyone = family(int(rig.tmux("display-message", "-p", "#{pid}")))
    rig.reaper.track(everyone[0].pid)
    if number is None:
        rig.tmux("kill-server")
    for process in everyone if number else ():
        if running(process):
            process.send_signal(number)
    rig.wait(lambda: not any(map(running, everyone)), "tmux and its panes to end")


def pane_of(rig, target):
    rig.tmux.start()
    pane = Pane(rig, rig.tmux("display-message", "-p", "-t", target, "#{pane_id}"), rig.work)
    rig.panes.append(pane)
    return pane
