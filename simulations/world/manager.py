"""The base of every policy: it watches the sessions of one world."""

from simulations.world.fleet import World
from simulations.world.session import Watcher


class Manager(Watcher):
    def __init__(self, world: World) -> None:
        self.world, self.time = world, world.time
        world.manager = self
