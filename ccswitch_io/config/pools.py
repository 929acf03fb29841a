"""The `[pools.NAME]` tables, once each of their keys has been read."""

import os
from collections.abc import Mapping
from itertools import permutations
from pathlib import Path
from unicodedata import normalize

from attrs import evolve as replace

from ccswitch_core.policy import Pool
from ccswitch_io.config import tokens
from ccswitch_io.errors import Problem


def checked(pools: Mapping[str, Pool], user: Path) -> dict[str, Pool]:
    """With each folder by its real path, which is how the gate sees a launch's."""
    real = {}
    for name, pool in sorted(pools.items()):
        tokens.check_form(name, "a pool")
        folders = tuple(_real(folder, user) for folder in pool.folders)
        real[name] = replace(pool, folders=folders, loose=any(map(_is_loose, folders)))
    for (name, pool), (other, others) in permutations(real.items(), 2):
        if both := [folder for folder in pool.folders if folder in others.folders]:
            raise Problem(f"the folder {both[0]} is in both pool {name} and pool {other}")
        if pool.exclusive and (both := [each for each in pool.accounts if each in others.accounts]):
            raise Problem(f"pool {name} is exclusive, but its {both[0]} is in pool {other} too")
    return real


def _real(folder: str, user: Path) -> str:
    in_home = folder.partition("/")[0] == "~"
    return os.path.realpath(f"{user}{folder[1:]}" if in_home else os.path.expanduser(folder))


def _is_loose(folder: str) -> bool:
    """True if the file system takes another spelling of its name for the same folder.

    For a folder that does not exist yet, the nearest one above it answers.
    """
    for path in (Path(folder), *Path(folder).parents):
        spellings = {path.name.swapcase(), *(normalize(form, path.name) for form in ("NFC", "NFD"))}
        others = [path.with_name(name) for name in spellings - {path.name}]
        if others and os.path.exists(path):
            return any(os.path.exists(other) and path.samefile(other) for other in others)
    return False
