"""ccswitch's own files: the config, the state folder, the lock and the log."""

import fcntl
import os
import shlex
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from ccswitch_io.config import config_file
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Problem
from ccswitch_io.operate.doctor.findings import Finding, note, ok, problem, warning
from ccswitch_io.store import archive, log
from ccswitch_io.store.home import Home
from ccswitch_io.ui.output import counted, short_path

# A step holds the lock for milliseconds.
LOCK_S = 3.0
LEAST_FREE_BYTES = 16 * 1024 * 1024
_UPGRADE = "pipx upgrade ccswitch"


def quoted(path: Path) -> str:
    return shlex.quote(str(path))


def of_config(home: Home) -> Iterator[Finding]:
    try:
        config_file.load(home)
    except Problem as cause:
        yield problem(str(cause), f"edit {quoted(home.config)}; until then no new session starts")
        return
    yield ok(short_path(str(home.config)) if home.config.exists() else "no file; the defaults hold")


def of_pools(config: Config) -> Iterator[Finding]:
    """A misspelt folder would leave the sessions that were meant outside their pool."""
    for name, pool in config.policy.pools.items():
        missing = [folder for folder in pool.folders if not os.path.isdir(folder)]
        for folder in missing:
            text = f"pool {name} names {short_path(folder)}, and there is no such folder"
            yield warning(text, f"make it, or correct pools.{name}.folders in the config")
        if not missing:
            counts = counted(len(pool.accounts), "account"), counted(len(pool.folders), "folder")
            yield ok(f"{name} has {' and '.join(counts)}")


def of_state(home: Home) -> Iterator[Finding]:
    nearest = next(path for path in (home.state, *home.state.parents) if os.path.lexists(path))
    own = [nearest, home.spool, home.launches, home.settings, home.log, home.lock]
    if not nearest.is_dir():
        yield problem(f"{nearest} is not a folder", "move it away, or set CCSWITCH_HOME")
    elif shut := [path for path in own if os.path.exists(path) and not _is_writable(path)]:
        for path in shut:
            fix = f"chmod u+rw{'x' * path.is_dir()} {quoted(path)} (and check who owns it)"
            yield problem(f"{path} cannot be written, so no session can be moved", fix)
    elif shutil.disk_usage(nearest).free < LEAST_FREE_BYTES:
        yield problem(f"the disk that holds {nearest} is all but full", "free some space")
    elif _is_held(home.lock):
        text = f"another process has held the lock for {LOCK_S:g} s, and no step can run"
        yield problem(text, f"end the process that this names: lsof {quoted(home.lock)}")
    else:
        yield ok(short_path(str(home.state)))


def _is_writable(path: Path) -> bool:
    return os.access(path, os.R_OK | os.W_OK | (os.X_OK if path.is_dir() else 0))


def _is_held(lock: Path) -> bool:
    if not lock.exists():
        return False
    deadline = time.monotonic() + LOCK_S
    with lock.open("rb") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return False
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    return True
                time.sleep(0.01)


def of_log(home: Home) -> Iterator[Finding]:
    if not home.log.exists():
        yield ok("nothing is logged yet")
        return
    try:
        whole, damage = archive.check(home.log)
    except Problem as cause:
        yield problem(str(cause), _UPGRADE)
        return
    yield problem(damage.fault, "ccswitch repair") if damage else ok(f"whole, to seq {whole.seq}")
    if not damage and any(batch.unread for batch in log.batches(home.log, log.Position())):
        yield warning("a newer ccswitch wrote lines that this one passes over", _UPGRADE)
    if aside := sorted(home.state.glob("damaged-*.log")):
        text = f"{counted(len(aside), 'damaged log')} had to be set aside"
        yield note(text, f"when you no longer need them: rm {quoted(home.state)}/damaged-*.log")
