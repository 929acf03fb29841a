"""What decides a new session's pool: where its folder really is, and what started it."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from attrs import evolve as replace

from ccswitch_io.client import arguments, environment, transcript
from ccswitch_io.hook.settings_files import main_checkout
from ccswitch_io.ipc import objects
from ccswitch_io.store.launches import Record


def noted(record: Record, pool: str | None, env: Mapping[str, str]) -> Record:
    """A folder that is in no pool does not free work that began in one.

    So a resumed conversation's folder counts next, and then that of a session that started this.
    """
    above = objects.loads(os.fsencode(env.get(environment.ORIGINS, ""))).get("folders", [])
    origins = [*_of_folder(record.folder), *_of_conversation(record), *above]
    pool = pool or env.get(environment.POOL) or None
    return replace(record, pool=pool, origins=list(dict.fromkeys(origins)))


def _of_conversation(record: Record) -> list[str]:
    conversation = arguments.parse(record.command[1:]).resumed
    config_dir = environment.config_dir(record.env, record.folder)
    with contextlib.suppress(OSError):
        path = transcript.find(config_dir, record.folder, conversation) if conversation else None
        if folder := transcript.first_folder(path) if path else None:
            return _of_folder(folder)
    return []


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
