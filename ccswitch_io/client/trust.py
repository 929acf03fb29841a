"""What the client asks about as it starts: above all, any folder that it does not trust yet."""

import os
from collections.abc import Mapping
from pathlib import Path

from ccswitch_io.base.files import read_object
from ccswitch_io.client import environment
from ccswitch_io.client.arguments import Arguments
from ccswitch_io.hook.settings_files import is_set, project_root
from ccswitch_io.ipc.objects import as_object

_NEVER_ASKS = "CLAUDE_CODE_SANDBOXED"


def is_saved(env: Mapping[str, str], folder: str) -> bool:
    root = Path(project_root(folder, str(environment.home(env))))
    within = [Path(folder), *Path(folder).parents]
    # Trust in a parent folder does not reach into a repository below it.
    if os.path.exists(root / ".git"):
        within = [root, *(path for path in within if path.is_relative_to(root)), within[0]]
    return not _saved(env, folder).isdisjoint(map(str, within))


def is_asked_for(env: Mapping[str, str], folder: str) -> bool:
    """By a client that starts there."""
    return not (is_set(dict(env), _NEVER_ASKS) or is_saved(env, os.path.realpath(folder)))


def is_asked_for_each_time(env: Mapping[str, str], folder: str) -> bool:
    """The client never saves a yes for the home folder."""
    return Path(folder).resolve() == environment.home(env).resolve() and is_asked_for(env, folder)


def covers_added(name: str, env: Mapping[str, str], folder: str) -> bool:
    """The launch folder is trusted before the session starts, or it never starts."""
    path = Path(folder, name).resolve()
    return not {*_saved(env, folder), folder}.isdisjoint(map(str, (path, *path.parents)))


def resume_dialog(given: Arguments, env: Mapping[str, str], folder: str) -> str | None:
    """The dialog that every resume of this launch would stop at."""
    if given.has("--dangerously-load-development-channels"):
        return "--dangerously-load-development-channels asks for consent at each start"
    for name in given.values("--add-dir"):
        if not covers_added(name, env, folder):
            return f"--add-dir {name} is not a trusted folder"
    return None


def _saved(env: Mapping[str, str], folder: str) -> set[str]:
    projects = as_object(read_object(environment.state_file(env, folder)).get("projects"))
    return {path for path, own in projects.items() if as_object(own).get("hasTrustDialogAccepted")}
