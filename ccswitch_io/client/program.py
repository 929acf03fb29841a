"""Finds the real `claude`, past any shim that would only lead back to the gate."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping

from ccswitch_io.base import objects

# Our own shim has the first of these. A user's, as a rule, has the second.
SHIM = r"^# ccswitch shim|^[^#]*ccswitch(_io)?[\"']? +exec( .*)? claude( |$)"
# Lists the scripts that a launch has been handed to, for a shim that only shows itself by
# calling the gate again.
_PASSED = "CCSWITCH_PASSED"
# The client sets these for all that it starts, so they tell a new launch from that call.
_SET_BY_CLIENT = ("CLAUDE_PID", "CLAUDE_CODE_SESSION_ID", "CLAUDECODE")
_SCRIPT_BYTES = 8192
# No client is as small as this.
_WRAPPER_BYTES = 8 * 1024 * 1024


def find(name: str, env: Mapping[str, str], folder: str = ".") -> str | None:
    given = os.path.join(folder, name) if "/" in name else None
    if given and not _is_runnable(given):
        return None
    skipped = passed(env)
    paths = (os.path.abspath(path) for path in (given, *on_path(env, folder)) if path)
    return next((path for path in paths if path not in skipped and not is_shim(path)), None)


def on_path(env: Mapping[str, str], folder: str = ".") -> Iterator[str]:
    paths = (os.path.join(folder, each, "claude") for each in os.get_exec_path(env))
    return filter(_is_runnable, paths)


def _is_runnable(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def script(path: str | None) -> str | None:
    """The start of its text, if it is a script."""
    with contextlib.suppress(OSError), open(path or "", "rb") as file:
        start = file.read(_SCRIPT_BYTES)
        return os.fsdecode(start) if start.startswith(b"#!") else None
    return None


def may_wrap(path: str | None) -> bool:
    """True for a script or a small program, which may start the real client with more flags."""
    return path is not None and (script(path) is not None or os.path.getsize(path) < _WRAPPER_BYTES)


def is_shim(path: str) -> bool:
    return any(re.search(SHIM, line) for line in (script(path) or "").splitlines())


def passed(env: Mapping[str, str]) -> list[str]:
    """Empty unless this very launch has been through a gate already."""
    noted = objects.loads(os.fsencode(env.get(_PASSED, "")))
    is_same = noted.get("under") == [env.get(name) for name in _SET_BY_CLIENT]
    return list(noted["scripts"]) if is_same else []


def noting(path: str, env: Mapping[str, str]) -> dict[str, str]:
    """The environment to run that program in."""
    rest = {name: value for name, value in env.items() if name != _PASSED}
    if script(path) is None:
        return rest
    under = [env.get(name) for name in _SET_BY_CLIENT]
    return {**rest, _PASSED: json.dumps({"under": under, "scripts": [*passed(env), path]})}
