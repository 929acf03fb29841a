"""The last part of the gate, the same for a first launch and a relaunch."""

import json
import os
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from ccswitch_io.client import environment, settings
from ccswitch_io.client.route import Route
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Exit, Problem, describe
from ccswitch_io.store.launches import Record


def write_settings(folder: Path, record: Record, route: Route, config: Config) -> str:
    """The value for `--settings`."""
    program, own = record.command[0], json.loads(record.settings)
    return str(settings.write(folder, program, own, route, config.auto_continue_at_limit))


def restore_signals() -> None:
    """Python ignores these two, and an ignored signal stays ignored across exec."""
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)


def become(argv: Sequence[str], env: Mapping[str, str], token: str | None = None) -> NoReturn:
    """Exec, in the same pid. The token travels in the environment and nowhere else."""
    restore_signals()
    try:
        os.execvpe(argv[0], list(argv), {**env, environment.TOKEN: token} if token else env)
    except FileNotFoundError:
        raise Problem(f"{argv[0]}: command not found", Exit.NOT_FOUND) from None
    except OSError as error:
        raise Problem(f"cannot run {argv[0]}: {describe(error)}", Exit.CANNOT_RUN) from None
