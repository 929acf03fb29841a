"""Finds the real `claude`, past any shim that would only lead back to the gate, and starts it."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from ccswitch_io.base import objects
from ccswitch_io.client import arguments, environment
from ccswitch_io.errors import Exit, Problem, describe
from ccswitch_io.ipc import mailbox
from ccswitch_io.ipc.spawn import IGNORED_BY_PYTHON

if TYPE_CHECKING:
    from ccswitch_io.store.launches import Record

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
    """The start of the program's text, if it is a script."""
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
    """The scripts that a gate has already handed this very launch to."""
    noted = objects.loads(os.fsencode(env.get(_PASSED, "")))
    is_same = noted.get("under") == [env.get(name) for name in _SET_BY_CLIENT]
    return list(noted["scripts"]) if is_same else []


def noting(path: str, env: Mapping[str, str]) -> dict[str, str]:
    """The environment to run that program in. It names a script, so that no gate runs it again."""
    rest = {name: value for name, value in env.items() if name != _PASSED}
    if script(path) is None:
        return rest
    under = [env.get(name) for name in _SET_BY_CLIENT]
    return {**rest, _PASSED: json.dumps({"under": under, "scripts": [*passed(env), path]})}


def variables(folder: Path, record: Record, account: str, token: str) -> dict[str, str]:
    """A client's environment. The token travels there and nowhere else."""
    return {
        **record.env,
        environment.TOKEN: token,
        environment.SESSION: mailbox.ids_of(folder)["session"],
        environment.ACCOUNT: account,
        environment.LAUNCH: str(folder),
        environment.HAS_SETTINGS: str(int(record.has_settings)),
        environment.ORIGINS: json.dumps({"folders": record.origins, "pid": os.getpid()}),
        **({environment.POOL: record.pool} if record.pool else {}),
    }


def restore_signals() -> None:
    for ignored in IGNORED_BY_PYTHON:
        signal.signal(ignored, signal.SIG_DFL)


def become(argv: Sequence[str], env: Mapping[str, str]) -> NoReturn:
    """Runs the command in place of this process."""
    path: str | None = argv[0]
    if arguments.is_client(argv[0]) and (path := find(argv[0], env)):
        env = noting(path, env)
    restore_signals()
    try:
        if path is None:
            raise FileNotFoundError
        os.execvpe(path, list(argv), env)
    except FileNotFoundError:
        raise Problem(f"{argv[0]}: command not found", Exit.NOT_FOUND) from None
    except OSError as error:
        raise Problem(f"cannot run {argv[0]}: {describe(error)}", Exit.CANNOT_RUN) from None
