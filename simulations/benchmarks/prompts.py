"""Moves at a prompt, with the real client: what one adds, and from which idle states it is made."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from ccswitch_io.base.files import read_object
from ccswitch_io.drill.rig import Rig
from ccswitch_io.drill.standin.request import Request
from simulations.benchmarks.figure import Figure
from simulations.twins import runs
from simulations.twins.catalogue import Input, Press, Send, Type
from simulations.twins.managed import ACCOUNTS, Managed

# What a person does after a turn. The twins' steps are there by name.
STATES: dict[str, list[Input]] = {
    "nothing": [],
    "a change of window": [Type("\x1b[O\x1b[I")],
    "a turn stopped with Esc": [Send("drill sh sleep 60"), Press("Escape")],
    "a key that was deleted": [Type("x"), Press("BSpace")],
    "scrolling": [Press("PPage"), Press("NPage")],
    **{
        act: runs.inputs(act)
        for act in (
            *("draft", "pasted draft", "?", "↑", "shift+tab", "ctrl+o", "ctrl+r", "ctrl+z"),
            *("ctrl+g", "ctrl+s", "esc twice", "! command", "read outside", "cron job"),
            *("background shell", "/compact", "/clear", "/model opus", "/help", "/context"),
        )
    },
}


def added(runs: int) -> Iterator[Figure]:
    """From Enter to the prompt's first request, against the same with no move."""
    plain, moved, made = [], [], 0
    for _ in range(runs):
        with Rig() as rig:
            twin = _start(rig)
            plain.append(_timed(twin))
            twin.give(STATES["a key that was deleted"], 0)
            _warm(twin)
            moved.append(_timed(twin))
            made += twin.moves.count("deferred-restart at a prompt")
    median = statistics.median(moved) - statistics.median(plain)
    yield Figure(
        "What a move at a prompt adds to the wait for its first request",
        f"median {median:.2f} s, worst {max(moved) - min(plain):.2f} s, {made} of {runs} moved",
        "median 1.5 s",
        median <= 1.5 and made == runs,
    )


def idle_states(_runs: int) -> Iterator[Figure]:
    with ThreadPoolExecutor(4) as pool:
        left = pool.map(_leaves_after, STATES.values())
        stayed = [name for name, has_left in zip(STATES, left, strict=True) if not has_left]
    yield Figure(
        "Idle states whose next prompt goes to the better account",
        f"{len(STATES) - len(stayed)} of {len(STATES)}; not: {', '.join(stayed) or 'none'}",
        "all",
        not stayed,
    )


def _start(rig: Rig) -> Managed:
    twin = Managed(rig)
    twin.start([])
    _prompt(twin)
    # A dialog would keep that reply's figures back, and they would later pass for new ones.
    meters = rig.ccswitch_home / "launches"
    rig.wait(lambda: any("reading" in read_object(p) for p in meters.glob("*/meter.json")), "them")
    return twin


def _warm(twin: Managed) -> None:
    for account in twin.rig.api.accounts.values():
        account.use_5h = 0.0
    twin.fill(0.85, tick=True)
    twin.settle()


def _prompt(twin: Managed) -> Request:
    before = len(twin.rig.api.requests(kind="main"))
    twin.give([Send("drill say reply")], 0)
    return twin.rig.wait(lambda: twin.rig.api.requests(kind="main")[before:], "a request")[0]


def _timed(twin: Managed) -> float:
    rig, before = twin.rig, len(twin.rig.api.requests(kind="main"))
    twin.give([Type("drill say reply")], 0)
    sent = time.time()
    twin.pane.keys("Enter")
    request = rig.wait(lambda: rig.api.requests(kind="main")[before:], "a request")[0]
    twin.settle()
    return request.time - sent


def _leaves_after(inputs: list[Input]) -> bool:
    with Rig() as rig:
        twin = _start(rig)
        twin.give(inputs, 0, in_a_turn=True)
        twin.settle()
        twin.answer("Enter" if "Do you want" in twin.pane.screen() else "")
        _warm(twin)
        twin.clear_the_way()
        return _prompt(twin).account != ACCOUNTS[0]
