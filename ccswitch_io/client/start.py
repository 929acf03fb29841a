"""Starts a client, in the same way for a first launch and a relaunch."""

import json
import os
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from ccswitch_io.client import arguments, environment, program
from ccswitch_io.errors import Exit, Problem, describe
from ccswitch_io.ipc import mailbox
from ccswitch_io.ipc.spawn import IGNORED_BY_PYTHON
from ccswitch_io.store.launches import Record


def variables(folder: Path, record: Record, account: str, token: str) -> dict[str, str]:
    """The token travels in the client's environment and nowhere else."""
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
    """Exec, in the same pid."""
    path: str | None = argv[0]
    if arguments.is_client(argv[0]) and (path := program.find(argv[0], env)):
        env = program.noting(path, env)
    restore_signals()
    try:
        if path is None:
            raise FileNotFoundError
        os.execvpe(path, list(argv), env)
    except FileNotFoundError:
        raise Problem(f"{argv[0]}: command not found", Exit.NOT_FOUND) from None
    except OSError as error:
        raise Problem(f"cannot run {argv[0]}: {describe(error)}", Exit.CANNOT_RUN) from None
