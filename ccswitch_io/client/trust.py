"""The folders that the user has told the client to trust."""

import os
from collections.abc import Mapping
from pathlib import Path

from ccswitch_io.base.files import read_object
from ccswitch_io.base.objects import as_object
from ccswitch_io.client import environment
from ccswitch_io.hook.settings_files import project_root


def is_saved(env: Mapping[str, str], folder: str) -> bool:
    root = Path(project_root(folder, str(environment.home(env))))
    within = [Path(folder), *Path(folder).parents]
    # Trust in a parent folder does not reach into a repository below it.
    if os.path.exists(root / ".git"):
        within = [root, *(path for path in within if path.is_relative_to(root)), within[0]]
    return not _saved(env, folder).isdisjoint(map(str, within))


def covers_added(name: str, env: Mapping[str, str], folder: str) -> bool:
    """The launch folder is trusted before the session starts, or it never starts."""
    path = Path(folder, name).resolve()
    return not {*_saved(env, folder), folder}.isdisjoint(map(str, (path, *path.parents)))


def _saved(env: Mapping[str, str], folder: str) -> set[str]:
    projects = as_object(read_object(environment.state_file(env, folder)).get("projects"))
    return {path for path, own in projects.items() if as_object(own).get("hasTrustDialogAccepted")}
