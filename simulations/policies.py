"""The rows of the comparison, by name."""

from collections.abc import Callable
from functools import partial

from simulations.ablation import ABLATIONS
from simulations.baselines import ideal, simple
from simulations.shell.driver import Shell
from simulations.world.fleet import World
from simulations.world.manager import Manager
from simulations.world.script import Script

OURS, REACTIVE, SWAP, IDEAL = "ccswitch", "reactive", "claude-swap", "ideal"

_SIMPLE: dict[str, Callable[[World], Manager]] = {
    REACTIVE: simple.Reactive,
    "stop-only": simple.StopOnly,
    "polling": simple.Polling,
    "polling-80": simple.PollingAt80,
    "headroom": simple.Headroom,
}
BASELINES = (*_SIMPLE, SWAP)
POLICIES = (OURS, *BASELINES, IDEAL)
MANAGERS = {OURS: Shell, **_SIMPLE, IDEAL: ideal.Ideal}
_ABLATED = {name: partial(Shell, policy=policy) for name, policy in ABLATIONS.items()}


def play(script: Script, policy: str) -> World:
    """`policy` may also name an ablation."""
    world = World(ideal.freed(script) if policy == IDEAL else script)
    (MANAGERS | _ABLATED)[policy](world)
    world.run()
    return world
