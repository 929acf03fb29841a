"""Each account's token: that it can be read, is private, is its own, and is still good."""

import stat
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from ccswitch_core.assess import token_age
from ccswitch_core.state import State
from ccswitch_io.base.clock import now_ms
from ccswitch_io.config import tokens
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Problem
from ccswitch_io.operate.doctor.findings import Finding, Level, ok, problem, warning
from ccswitch_io.operate.doctor.storage import quoted
from ccswitch_io.store.home import Home
from ccswitch_io.ui.output import counted


def of_accounts(home: Home, settings: Config, state: State) -> Iterator[Finding]:
    enabled = [name for name, own in settings.policy.accounts.items() if own.enabled]
    found = [*_number(settings, enabled), *_modes(home), *_tokens(home, settings, state, enabled)]
    for name in settings.tokenless:
        fix = f"ccswitch account add {name} (or: ccswitch account remove {name})"
        found.append(warning(f"{name} has a table in the config, but no token", fix))
    for name, text in token_age.expiring(settings.tokens_added_ms(home), now_ms()).items():
        found.append(warning(text, token_age.renewal(name)))
    if all(finding.level is not Level.PROBLEM for finding in found):
        yield ok(f"{counted(len(enabled), 'account')} with a token: {', '.join(enabled)}")
    yield from found


def _number(settings: Config, enabled: list[str]) -> Iterator[Finding]:
    disabled = [name for name in settings.policy.accounts if name not in enabled]
    fix = f"ccswitch account enable {disabled[0]}" if disabled else "ccswitch account add NAME"
    if not enabled:
        yield problem("every account is disabled" if disabled else "there are none yet", fix)
    elif len(enabled) == 1:
        yield warning("with one account, a session has nowhere to move to", fix)


def _modes(home: Home) -> Iterator[Finding]:
    files = [home.tokens / name for name in tokens.stored(home)]
    for path, wanted in ((home.tokens, 0o700), *((file, 0o600) for file in files)):
        if path.exists() and (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
            text = f"{path} is open to other users (mode {mode:04o})"
            yield problem(text, f"chmod {wanted:o} {quoted(path)}")


def _tokens(home: Home, settings: Config, state: State, names: list[str]) -> Iterator[Finding]:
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
