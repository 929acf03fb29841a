"""The rows of the comparison, by name."""

from collections.abc import Callable
from functools import partial

from simulations.ablation import ABLATIONS
from simulations.baselines import reference, simple
from simulations.shell.driver import Shell
from simulations.world.fleet import World
from simulations.world.manager import Manager
from simulations.world.script import Script

OURS, REACTIVE, SWAP, REFERENCE = "ccswitch", "reactive", "claude-swap", "reference"

_SIMPLE: dict[str, Callable[[World], Manager]] = {
    REACTIVE: simple.Reactive,
    "stop-only": simple.StopOnly,
    "polling": simple.Polling,
    "polling-80": simple.PollingAt80,
    "headroom": simple.Headroom,
    "soonest": simple.Soonest,
}
BASELINES = (*_SIMPLE, SWAP)
POLICIES = (OURS, *BASELINES, REFERENCE)
_SHELL = partial(Shell, skips_quiet_ticks=True)
MANAGERS: dict[str, Callable[[World], Manager]] = {
    OURS: _SHELL,
    **_SIMPLE,
    REFERENCE: reference.Reference,
}
_ABLATED = {name: partial(_SHELL, policy=policy) for name, policy in ABLATIONS.items()}


def play(script: Script, policy: str) -> World:
    """`policy` may also name an ablation."""
    world = World(reference.freed(script) if policy == REFERENCE else script)
    (MANAGERS | _ABLATED)[policy](world)
    world.run()
    return world
