"""The one `--settings` value that carries ccswitch's hooks. No file of the user's is changed."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ccswitch_core.activity import PARKED_HOLD_MS
from ccswitch_core.units import SECOND
from ccswitch_io.client import environment
from ccswitch_io.client.arguments import Arguments
from ccswitch_io.errors import Problem, describe
from ccswitch_io.hook import lifecycle, mailbox, spawn, statusline
from ccswitch_io.store import files, launches
from ccswitch_io.store.files import as_object

Settings = dict[str, Any]

HOOK_TIMEOUT_S = 10
# The client must not give up on a boundary before the hold's own deadline.
BOUNDARY_TIMEOUT_S = PARKED_HOLD_MS // SECOND + 600
_ANCHORED_RULE = re.compile(r"^(Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep)\(/(?!/)")


def given(value: str | None, folder: str) -> Settings:
    """The user's own `--settings`: JSON, or the name of a file."""
    if value is None:
        return {}
    inline = value.lstrip().startswith("{")
    path = Path(folder, "" if inline else value)
    try:
        settings = json.loads(value) if inline else files.read_json(path)
    except OSError as error:
        raise Problem(f"--settings: {describe(error)}") from None
    except (ValueError, RecursionError) as error:
        raise Problem(f"--settings is not valid JSON: {error}") from None
    if not isinstance(settings, dict):
        raise Problem("--settings must be a JSON object")
    hooks = settings.get("hooks", {})
    if not isinstance(hooks, dict) or not all(isinstance(each, list) for each in hooks.values()):
        raise Problem("--settings must have a list for each of its hooks")
    if "env" in settings:
        settings["env"] = environment.without_credentials(as_object(settings["env"]))
    return _anchored(settings, path if inline else path.parent)


def _anchored(settings: Settings, root: Path) -> Settings:
    """`Read(/x)` means x beside the settings file. In our copy it must still mean the same file."""
    permissions = as_object(settings.get("permissions"))
    literal = re.sub(r"[\[\]*?\\]", r"\\\g<0>", str(root).rstrip("/"))
    for kind in ("allow", "ask", "deny"):
        if isinstance(permissions.get(kind), list):
            permissions[kind] = [
                _ANCHORED_RULE.sub(lambda found: f"{found[1]}(/{literal}/", str(rule))
                for rule in permissions[kind]
            ]
    return settings


def on_disk(
    env: Mapping[str, str], folder: str, sources: str | None = None
) -> dict[Path, Settings]:
    """The settings files that the client will load, weakest first."""
    paths = {
        "user": environment.config_dir(env, folder) / "settings.json",
        "project": Path(folder, ".claude/settings.json"),
        "local": Path(folder, ".claude/settings.local.json"),
    }
    wanted = paths if sources is None else [source.strip() for source in sources.split(",")]
    return {path: files.read_object(path) for name, path in paths.items() if name in wanted}


def _strongest(key: str, layers: list[Settings]) -> Any:
    return next((layer[key] for layer in reversed(layers) if key in layer), None)


def write(launch: Path, own: Settings, disk: Mapping[Path, Settings], auto_continue: bool) -> Path:
    """Merge our hooks into the user's `--settings`, in a private file of the launch."""
    # If ccswitch is uninstalled under a running session, exit status 2 would block its turns.
    # The trap keeps the client from reporting a hook that was held for a move as failed.
    command = f"trap 'exit 0' TERM HUP; {shlex.join(spawn.command(str(launch)))} || true"
    hooks = dict(own.get("hooks", {}))
    for name in (*lifecycle.HOOKS, "PostToolBatch"):
        timeout_s = BOUNDARY_TIMEOUT_S if name == "PostToolBatch" else HOOK_TIMEOUT_S
        ours = {"hooks": [{"type": "command", "command": command, "timeout": timeout_s}]}
        hooks[name] = [*hooks.get(name, []), ours]
    layers = [*disk.values(), own]
    merged = {
        "autoContinueAtUsageLimit": auto_continue,
        **own,
        "hooks": hooks,
        "statusLine": _status_line(launch, as_object(_strongest("statusLine", layers)), command),
    }
    if _strongest("apiKeyHelper", layers):
        merged["apiKeyHelper"] = ""
    set_on_disk = {name for layer in layers for name in as_object(layer.get("env"))}
    if blanked := {name: "" for name in environment.OUTRANKING if name in set_on_disk}:
        merged["env"] = {**own.get("env", {}), **blanked}
    path = launches.settings_of(launch)
    files.replace(path, json.dumps(merged).encode())
    return path


def _status_line(launch: Path, theirs: Settings, command: str) -> Settings:
    """Ours replaces theirs, so ours runs theirs."""
    every_s = theirs.get("refreshInterval")
    every_s = every_s if isinstance(every_s, int | float) and every_s > 0 else None
    if files.as_text(theirs.get("command")):
        own = {"command": theirs["command"], "refreshInterval": every_s}
        files.replace(launch / mailbox.OWN_STATUS_LINE, json.dumps(own).encode())
    refresh_s = min(every_s or statusline.REFRESH_S, statusline.REFRESH_S)
    return {**theirs, "type": "command", "command": command, "refreshInterval": refresh_s}


def warnings(own: Settings, disk: Mapping[Path, Settings]) -> Iterator[str]:
    for path, layer in disk.items():
        if as_object(layer.get("env")).get(environment.TOKEN):
            yield (
                f"{path} sets {environment.TOKEN}, which outranks the account that ccswitch "
                "chooses; remove it from that file"
            )
    if _strongest("disableAllHooks", [*disk.values(), own]):
        yield "disableAllHooks silences ccswitch's hooks, so only the tick can move this session"


def resume_dialog(arguments: Arguments, env: Mapping[str, str], folder: str) -> str | None:
    """The dialog that every resume of this launch would stop at."""
    if not (added := arguments.values("--add-dir")):
        return None
    projects = as_object(files.read_object(environment.state_file(env, folder)).get("projects"))
    trusted = {
        path for path, own in projects.items() if as_object(own).get("hasTrustDialogAccepted")
    }
    # The launch folder is trusted before the session starts, or it never starts.
    trusted.add(folder)
    for name in added:
        path = Path(folder, name).resolve()
        if trusted.isdisjoint(map(str, (path, *path.parents))):
            return f"--add-dir {name} is not a trusted folder"
    return None
