"""The client's settings and variables that keep a token from a session, or silence its hooks."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ccswitch_core.state import State
from ccswitch_io.base import files
from ccswitch_io.client import arguments, endpoint, route, sources
from ccswitch_io.client.route import Route
from ccswitch_io.client.sources import Scope, Source
from ccswitch_io.config.config_file import Config
from ccswitch_io.operate.doctor.findings import Finding, note, ok, problem, warning
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home

_SAFE_MODE = "CLAUDE_CODE_SAFE_MODE"
_SILENT = "which silences ccswitch's hooks, so only the tick can move a session"
_ADMIN = "ask whoever manages this machine to remove it"


def of_settings(home: Home, config: Config, state: State) -> list[Finding]:
    """As a session started here would find them, and as each live session does."""
    found: list[Finding] = []
    with contextlib.suppress(FileNotFoundError):  # the working folder was deleted
        here = Route.of(os.environ, os.getcwd(), arguments.parse([]), {})
        found += _of_route(home, config, here, "a session started here would get no token")
    for session in state.sessions.values():
        if record := launches.record(launches.folder_of(home, session.launch)):
            its = Route.of_record(record)
            found += _of_route(home, config, its, f"{session.label} can no longer be moved")
    return list(dict.fromkeys(found)) or [ok("nothing outranks the token or silences the hooks")]


def _of_route(home: Home, config: Config, way: Route, outcome: str) -> Iterator[Finding]:
    in_force = endpoint.of(home, config, way.sources)
    if cause := way.no_token(in_force):
        yield problem(f"{outcome}: {cause}", "remove that, unless such sessions are not ccswitch's")
    else:
        for key in way.outranking:
            text = f"{key}, which would outrank the token, so the gate turns it off"
            yield note(text, f"none is needed; to be rid of this note, remove {key.what}")
        for address in way.elsewhere(in_force):
            text = f"{address.source.name} sends a session's token to {route.shown(address.what)}"
            yield warning(text, "remove that or, if it is your API, set api_base_url to it")
    yield from _silencing(way)
    for source in way.sources:
        yield from _syntax(source)


def _silencing(way: Route) -> Iterator[Finding]:
    # A stronger file may turn the hooks on again.
    last_word = [each for each in way.sources if "disableAllHooks" in each.settings][-1:]
    silencing = [
        (each, "disableAllHooks") for each in last_word if each.settings["disableAllHooks"]
    ]
    if source := sources.setter(way.sources, _SAFE_MODE):
        silencing.append((source, _SAFE_MODE))
    for source in (each for each in way.sources if each.scope is Scope.MANAGED):
        if source.settings.get("allowManagedHooksOnly"):
            silencing.append((source, "allowManagedHooksOnly"))
        if source.settings.get("statusLine"):
            text = f"{source.name} sets statusLine in place of ccswitch's"
            yield warning(f"{text}, so only probes read the meter", _ADMIN)
    for source, name in silencing:
        fix = _ADMIN if source.scope is Scope.MANAGED else f"remove {name} from {source.name}"
        yield problem(f"{source.name} sets {name}, {_SILENT}", fix)


def _syntax(source: Source) -> Iterator[Finding]:
    path = Path(source.name)
    if source.settings or path.suffix != ".json":
        return
    try:
        if path.stat().st_size and not isinstance(files.read_json(path), dict):
            raise ValueError
    except (FileNotFoundError, NotADirectoryError):
        return
    except (OSError, ValueError, RecursionError):
        yield warning(f"{path} cannot be read as a JSON object, so it is unchecked", f"mend {path}")
