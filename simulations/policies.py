"""The rows of the comparison, by name."""

from collections.abc import Callable
from functools import partial

from ccswitch_core.policy import Policy
from simulations.baselines import simple
from simulations.shell.driver import Shell
from simulations.world.fleet import World
from simulations.world.manager import Manager
from simulations.world.script import Script

OURS, UNPARKED, POLLING, SWAP = "ccswitch", "ccswitch-no-park", "polling", "claude-swap"

MANAGERS: dict[str, Callable[[World], Manager]] = {
    OURS: Shell,
    UNPARKED: partial(Shell, policy=Policy(park=False)),
    "stop-only": simple.StopOnly,
    "reactive": simple.Reactive,
    POLLING: simple.Polling,
    "polling-80": simple.PollingAt80,
    "headroom": simple.Headroom,
}
POLICIES = (*MANAGERS, SWAP)
BASELINES = tuple(name for name in POLICIES if name not in (OURS, UNPARKED))


def play(script: Script, policy: str) -> World:
    world = World(script)
    MANAGERS[policy](world)
    world.run()
    return world
