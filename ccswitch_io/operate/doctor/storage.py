"""Checks what ccswitch keeps: the config, the tokens, the state folder and the log."""

import contextlib
import fcntl
import os
import shlex
import shutil
import stat
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ccswitch_core.assess import token_age
from ccswitch_core.state import State
from ccswitch_io.base.clock import now_ms, until
from ccswitch_io.client import endpoint
from ccswitch_io.client.route import shown
from ccswitch_io.config import config_file, tokens, values
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Problem
from ccswitch_io.operate.doctor.checks import Check, Level, note, ok, problem, warning
from ccswitch_io.store import archive
from ccswitch_io.store.home import Home
from ccswitch_io.ui.output import counted, short_path

# A step holds the lock for milliseconds.
LOCK_S = 3.0
LEAST_FREE_BYTES = 16 * 1024 * 1024
_UPGRADE = "pipx upgrade ccswitch"


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


def of_config(home: Home) -> Iterator[Check]:
    try:
        config_file.load(home)
    except Problem as cause:
        yield problem(str(cause), f"edit {_quoted(home.config)}; until then no new session starts")
        return
    yield ok(short_path(str(home.config)) if home.config.exists() else "no file; the defaults hold")


def of_pools(config: Config) -> Iterator[Check]:
    """Each pool's folders must exist: a misspelt one leaves its sessions outside the pool."""
    for name, pool in config.policy.pools.items():
        missing = [folder for folder in pool.folders if not os.path.isdir(folder)]
        for folder in missing:
            text = f"pool {name} names {short_path(folder)}, and there is no such folder"
            yield warning(text, f"make it, or correct pools.{name}.folders in the config")
        if not missing:
            counts = counted(len(pool.accounts), "account"), counted(len(pool.folders), "folder")
            yield ok(f"{name} has {' and '.join(counts)}")


def of_state(home: Home) -> Iterator[Check]:
    nearest = next(path for path in (home.state, *home.state.parents) if os.path.lexists(path))
    own = [nearest, home.spool, home.launches, home.settings, home.log, home.lock]
    if not nearest.is_dir():
        yield problem(f"{nearest} is not a folder", "move it away, or set CCSWITCH_HOME")
    elif shut := [path for path in own if os.path.exists(path) and not _is_writable(path)]:
        for path in shut:
            fix = f"chmod u+rw{'x' * path.is_dir()} {_quoted(path)} (and check who owns it)"
            yield problem(f"{path} cannot be written, so no session can be moved", fix)
    elif shutil.disk_usage(nearest).free < LEAST_FREE_BYTES:
        yield problem(f"the disk that holds {nearest} is all but full", "free some space")
    elif home.lock.exists() and not until(partial(_is_free, home.lock), LOCK_S):
        text = f"another process has held the lock for {LOCK_S:g} s, and no step can run"
        yield problem(text, f"end the process that this names: lsof {_quoted(home.lock)}")
    else:
        yield ok(short_path(str(home.state)))


def _is_writable(path: Path) -> bool:
    return os.access(path, os.R_OK | os.W_OK | (os.X_OK if path.is_dir() else 0))


def _is_free(lock: Path) -> bool:
    with lock.open("rb") as file, contextlib.suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return True
    return False


def of_log(home: Home) -> Iterator[Check]:
    if not home.log.exists():
        yield ok("nothing is logged yet")
        return
    try:
        whole, damage = archive.check(home.log)
    except Problem as cause:
        yield problem(str(cause), _UPGRADE)
        return
    yield problem(damage.fault, "ccswitch repair") if damage else ok(f"whole, to seq {whole.seq}")
    if aside := sorted(home.state.glob("damaged-*.log")):
        text = f"{counted(len(aside), 'damaged log')} had to be set aside"
        yield note(text, f"when you no longer need them: rm {_quoted(home.state)}/damaged-*.log")


def of_accounts(home: Home, settings: Config, state: State) -> Iterator[Check]:
    """Each token must be readable, private, different from the others, and accepted by the API."""
    enabled = [name for name, own in settings.policy.accounts.items() if own.enabled]
    found = [*_number(settings, enabled), *_modes(home), *_tokens(home, settings, state, enabled)]
    for name in settings.tokenless:
        fix = f"ccswitch account add {name} (or: ccswitch account remove {name})"
        found.append(warning(f"{name} has a table in the config, but no token", fix))
    for name, text in token_age.expiring(settings.tokens_added_ms(home), now_ms()).items():
        found.append(warning(text, token_age.renewal(name)))
    if all(check.level is not Level.PROBLEM for check in found):
        yield ok(f"{counted(len(enabled), 'account')} with a token: {', '.join(enabled)}")
    yield from found


def _number(settings: Config, enabled: list[str]) -> Iterator[Check]:
    disabled = [name for name in settings.policy.accounts if name not in enabled]
    fix = f"ccswitch account enable {disabled[0]}" if disabled else "ccswitch account add NAME"
    if not enabled:
        yield problem("every account is disabled" if disabled else "there are none yet", fix)
    elif len(enabled) == 1:
        yield warning("with one account, a session has nowhere to move to", fix)


def _modes(home: Home) -> Iterator[Check]:
    files = [home.tokens / name for name in tokens.stored(home)]
    for path, wanted in ((home.tokens, 0o700), *((file, 0o600) for file in files)):
        if path.exists() and (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
            text = f"{path} is open to other users (mode {mode:04o})"
            yield problem(text, f"chmod {wanted:o} {_quoted(path)}")


def _tokens(home: Home, settings: Config, state: State, names: list[str]) -> Iterator[Check]:
    owners: dict[str, str] = {}
    # Together, since each command may take seconds.
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(partial(_read, home, settings), names))
    for name, result in zip(names, results, strict=True):
        fix, account = token_age.renewal(name), state.account(name)
        if name in settings.token_commands:
            fix = f"make its token_command print a good token, then: ccswitch account enable {name}"
        if isinstance(result, Problem):
            yield problem(f"{name}: {result}", fix)
        elif (owner := owners.setdefault(result, name)) != name:
            yield problem(f"{name} has the same token as {owner}, so they share one limit", fix)
        elif account.refused_ms is not None:
            yield problem(f"the API refused the token of {name}", fix)
        elif account.token_problem:
            text = f"{name}'s token can be read here, but for the fleet {account.token_problem}"
            yield problem(
                text, f"{fix}; it must work in each session's terminal, and from the service"
            )
        elif account.probe_problem and settings.policy.probe:
            text = f"the last probe of {name} failed: {account.probe_problem}"
            yield warning(text, "check the network and any proxy, then: ccswitch-tick --full")


def _read(home: Home, settings: Config, name: str) -> str | Problem:
    try:
        return settings.token(home, name)
    except Problem as cause:
        return cause


def of_address(home: Home, settings: Config) -> Iterator[Check]:
    if not settings.policy.probe:
        yield ok("probes are off")
        return
    address = endpoint.of(home, settings)
    try:
        values.base_url(address)
    except ValueError as expected:
        text = f"no probe can be sent, since {shown(address)} is not {expected}"
        yield problem(text, "ccswitch config set api_base_url URL")
    else:
        yield ok(f"probes go to {shown(address)}")
