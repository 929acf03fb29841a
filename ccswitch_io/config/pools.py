"""The `[pools.NAME]` tables, once each of their keys has been read."""

import os
from collections.abc import Mapping
from itertools import permutations

from attrs import evolve as replace

from ccswitch_core.policy import Pool
from ccswitch_io.config import tokens
from ccswitch_io.errors import Problem


def checked(pools: Mapping[str, Pool]) -> dict[str, Pool]:
    """With each folder by its real path, which is how the gate sees a launch's."""
    for name in pools:
        tokens.check_form(name, "a pool")
    real = {
        name: replace(pool, folders=tuple(map(real_folder, pool.folders)))
        for name, pool in sorted(pools.items())
    }
    for (name, pool), (other, others) in permutations(real.items(), 2):
        if both := [folder for folder in pool.folders if folder in others.folders]:
            raise Problem(f"the folder {both[0]} is in both pool {name} and pool {other}")
        if pool.exclusive and (both := [each for each in pool.accounts if each in others.accounts]):
            raise Problem(f"pool {name} is exclusive, but its {both[0]} is in pool {other} too")
    return real


def real_folder(folder: str) -> str:
    return os.path.realpath(os.path.expanduser(folder))
