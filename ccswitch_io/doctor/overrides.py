"""The client's settings and variables that outrank ccswitch's token or silence its hooks."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from ccswitch_core.state import State
from ccswitch_io.cli.output import short_path
from ccswitch_io.client import arguments, environment, settings
from ccswitch_io.client.settings import Settings
from ccswitch_io.doctor.findings import Finding, note, ok, problem, warning
from ccswitch_io.store import launches
from ccswitch_io.store.files import as_object, read_object
from ccswitch_io.store.home import Home

MANAGED = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)
_SILENCING = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
_SILENT = "which silences ccswitch's hooks, so only the tick can move a session"
_OUTRANKS = "which outranks the token of the account that ccswitch chooses"
_ADMIN = "ask whoever manages this machine to remove it"


def of_settings(home: Home, state: State) -> list[Finding]:
    """As a session started here would find them, and as each live session does."""
    found = [*_variables(), *_managed()]
    with contextlib.suppress(FileNotFoundError):  # the working folder was deleted
        found += _layers(settings.on_disk(os.environ, os.getcwd()))
    for session in state.sessions.values():
        if record := launches.record(launches.folder_of(home, session.id, session.launch.number)):
            sources = arguments.parse(record.command[1:]).last("--setting-sources")
            found += _layers(settings.on_disk(record.env, record.folder, sources))
    return list(dict.fromkeys(found)) or [ok("nothing outranks the token or silences the hooks")]


def _silencing(env: Mapping[str, object]) -> list[str]:
    return [name for name in _SILENCING if str(env.get(name)).lower() in ("1", "true", "yes", "on")]


def _credentials(layer: Settings) -> list[str]:
    names = [name for name in environment.OUTRANKING if as_object(layer.get("env")).get(name)]
    return [*names, "apiKeyHelper"] if layer.get("apiKeyHelper") else names


def _variables() -> Iterator[Finding]:
    for name in _silencing(os.environ):
        yield problem(f"this shell sets {name}, {_SILENT}", f"unset {name}")
    for name in filter(os.environ.get, environment.OUTRANKING):
        text = f"this shell sets {name}, which would outrank the token, so the gate clears it"
        yield note(text, f"none is needed; to be rid of this note: unset {name}")


def _layers(disk: Mapping[Path, Settings]) -> Iterator[Finding]:
    # A stronger file may turn the hooks on again.
    last_word = [path for path, layer in disk.items() if "disableAllHooks" in layer][-1:]
    for path, layer in disk.items():
        file, env = short_path(str(path)), as_object(layer.get("env"))
        yield from _syntax(path)
        if env.get(environment.TOKEN):
            fix = f"remove {environment.TOKEN} from {file}"
            yield problem(f"{file} sets {environment.TOKEN}, {_OUTRANKS}", fix)
        disabled = ["disableAllHooks"] if path in last_word and layer["disableAllHooks"] else []
        for name in [*disabled, *_silencing(env)]:
            yield problem(f"{file} sets {name}, {_SILENT}", f"remove {name} from {file}")
        for name in _credentials(layer):
            text = f"{file} sets {name}, which would outrank the token, so the gate turns it off"
            yield note(text, f"none is needed; to be rid of this note, remove {name}")


def _syntax(path: Path) -> Iterator[Finding]:
    try:
        if (data := path.read_bytes()).strip() and not isinstance(json.loads(data), dict):
            raise ValueError
    except (FileNotFoundError, NotADirectoryError):
        return
    except (OSError, ValueError, RecursionError):
        file = short_path(str(path))
        yield warning(f"{file} cannot be read as a JSON object, so it is unchecked", f"mend {file}")


def _managed() -> Iterator[Finding]:
    """These outrank `--settings`, so the gate can undo none of them."""
    extras = sorted(MANAGED.glob("managed-settings.d/*.json"))
    for path in (MANAGED / "managed-settings.json", *extras):
        layer = read_object(path)
        env = as_object(layer.get("env"))
        for name in [*_credentials(layer), *filter(env.get, [environment.TOKEN])]:
            yield problem(f"{path} sets {name}, {_OUTRANKS}", _ADMIN)
        keys = filter(layer.get, ("disableAllHooks", "allowManagedHooksOnly"))
        for name in [*keys, *_silencing(env)]:
            yield problem(f"{path} sets {name}, {_SILENT}", _ADMIN)
        if layer.get("statusLine"):
            text = f"{path} sets statusLine in place of ccswitch's, so only probes read the meter"
            yield warning(text, _ADMIN)
