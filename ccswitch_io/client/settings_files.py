"""Where the client finds the user's and a project's settings files.

The client reads them again as they change, so the hooks need this too. It loads no costly module.
"""

from __future__ import annotations

import os

from ccswitch_io.base import files, objects
from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

SOURCES = ("user", "project", "local")
_PATH_BYTES = 4096
_SWITCHES = ("CLAUDE_CODE_USE_", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")


def paths(config_dir: str, home: str, folder: str, sources: list[str]) -> dict[str, str]:
    """Each file and its source, weakest first. `sources` is as in `--setting-sources`."""
    found = [
        (f"{config_dir}/settings.json", "user"),
        (f"{folder}/.claude/settings.json", "project"),
        (f"{folder}/.claude/settings.local.json", "local"),
        (f"{project_root(folder, home)}/.claude/settings.local.json", "local"),
    ]
    wanted: dict[str, str] = {}
    for path, source in found:
        if source in sources:
            # In the home folder, the project's file is the user's.
            wanted.setdefault(path, source)
    return wanted


def project_root(folder: str, home: str) -> str:
    """The main checkout of the folder's repository, unless that is home or someone else's."""
    root = folder
    while not os.path.exists(f"{root}/.git"):
        if root == (root := os.path.dirname(root)):
            return folder
    try:
        root = main_checkout(root)
        entries = filter(os.path.lexists, (root, f"{root}/.git", f"{root}/.claude"))
        own = all(os.lstat(entry).st_uid == os.getuid() for entry in entries)
    except OSError:
        return folder
    return root if own and root != os.path.realpath(home) else folder


def main_checkout(root: str) -> str:
    """The repository that a git worktree belongs to. Any other checkout is its own."""
    if os.path.isfile(f"{root}/.git"):
        own = os.path.join(root, _line(f"{root}/.git").removeprefix("gitdir: "))
        if os.path.isfile(f"{own}/commondir"):
            common = os.path.realpath(os.path.join(own, _line(f"{own}/commondir")))
            return common.removesuffix("/.git")
    return root


def names_of(path: str) -> list[str]:
    """The names by which a place may be in a pool, the one that counts most first.

    In a git worktree that is the same place in its repository. Then come its real path, and its
    path through each link that leads to it.
    """
    real, path = os.path.realpath(path), os.path.normpath(path)
    names = [real]
    for root in _upwards(real):
        try:
            if (main := main_checkout(root)) != root:
                names.insert(0, main + real.removeprefix(root))
                break
        except OSError:
            continue
    names += [
        os.path.normpath(os.path.join(os.path.realpath(above), os.path.relpath(path, above)))
        for above in _upwards(path)
    ]
    return list(dict.fromkeys(names))


def _upwards(path: str) -> list[str]:
    above = os.path.dirname(path)
    return [path] if above == path else [path, *_upwards(above)]


def _line(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(_PATH_BYTES).strip())


def is_set(env: Object, name: str) -> bool:
    """True if the variable has a value, which for a switch must mean "on"."""
    value = "" if env.get(name) is None else str(env[name]).strip().lower()
    return value in ("1", "true", "yes", "on") if name.startswith(_SWITCHES) else bool(value)


class Watched:
    """A running launch's settings files, as they are now."""

    def __init__(self, launch: str, folder: str | None) -> None:
        """Reads the files. `folder` is where the client says that it works, which follows `/cd`."""
        watch = mailbox.WATCH.read(launch)
        self._guarded = watch.get("guarded", ())
        self._files: dict[str, Object] = {}
        if watch:  # the launch's folder may have been deleted
            folder = folder or watch["folder"]
            found = paths(watch["config_dir"], watch["home"], folder, watch["sources"])
            self._files = {path: files.read_object(path) for path in found}

    def status_line(self) -> Object:
        lines = [each["statusLine"] for each in self._files.values() if "statusLine" in each]
        return objects.as_object(lines[-1]) if lines else {}

    def new_route(self) -> str | None:
        """Names a key or an address that a settings file has gained, and that would take effect."""
        for path, settings in self._files.items():
            env = objects.as_object(settings.get("env"))
            for name in self._guarded:
                if is_set(env, name):
                    return f"{path!a} now sets {name}"
        return None
