"""What decides a new session's pool: where its folder really is, and what started it."""

import os
from collections.abc import Mapping
from pathlib import Path

from attrs import evolve as replace

from ccswitch_io.client import environment
from ccswitch_io.hook.settings_files import main_checkout
from ccswitch_io.store import launches
from ccswitch_io.store.launches import Record


def noted(record: Record, pool: str | None, env: Mapping[str, str]) -> Record:
    """A launch from a session's tool is that session's work, even in a scratch folder."""
    above = env.get(environment.LAUNCH) if "CLAUDECODE" in env else None
    parent = launches.record(Path(above)) if above else None
    origins = [*_of_folder(record.folder), *(parent.origins if parent else ())]
    pool = pool or (parent.pool if parent else None)
    return replace(record, pool=pool, origins=list(dict.fromkeys(origins)))


def _of_folder(folder: str) -> list[str]:
    """In a git worktree, the same place in its repository comes first."""
    real = Path(os.path.realpath(folder))
    for root in (real, *real.parents):
        try:
            main = main_checkout(str(root))
        except OSError:
            continue
        if main != str(root):
            return [str(main / real.relative_to(root)), str(real)]
    return [str(real)]
