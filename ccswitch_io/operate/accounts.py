"""Adds, lists and removes accounts. Each check comes before any change."""

import contextlib
import os
import sys
import termios
import tty
from collections.abc import Callable
from typing import Literal, TypedDict

from ccswitch_core.assess import token_age
from ccswitch_core.events import TokenChecked
from ccswitch_io.base import files
from ccswitch_io.base.clock import now_ms, rfc3339
from ccswitch_io.client import endpoint
from ccswitch_io.config import config_file, config_keys, tokens
from ccswitch_io.errors import Problem, say
from ccswitch_io.ipc import spawn
from ccswitch_io.store import spool
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output
from ccswitch_io.ui.status import NO_ACCOUNTS

# A paste is over once nothing has come for this many tenths of a second.
PASTE_GAP_DS = 3


class Listed(TypedDict):
    name: str
    enabled: bool
    size: float
    token: Literal["file", "command", "missing"]
    added_at: str | None
    # At the latest: a token may be older than its file.
    expires_by: str | None
    expiring: bool


def ask_for_token(name: str, indent: str = "") -> bytes:
    if not sys.stdin.isatty():
        return sys.stdin.buffer.read(tokens.LIMIT_BYTES + 1)
    return _hidden_paste(sys.stdin.fileno(), f"{indent}Token for {name} (hidden): ")


def _hidden_paste(terminal: int, prompt: str) -> bytes:
    """Read a whole paste with no echo. `getpass` would keep only a wrapped token's first line."""
    before, mode = termios.tcgetattr(terminal), termios.tcgetattr(terminal)
    mode[tty.LFLAG] &= ~termios.ECHO
    try:
        termios.tcsetattr(terminal, termios.TCSAFLUSH, mode)
        print(prompt, end="", file=sys.stderr, flush=True)
        pasted = os.read(terminal, tokens.LIMIT_BYTES)
        mode[tty.LFLAG] &= ~termios.ICANON
        mode[tty.CC][termios.VMIN], mode[tty.CC][termios.VTIME] = 0, PASTE_GAP_DS
        termios.tcsetattr(terminal, termios.TCSANOW, mode)
        while len(pasted) <= tokens.LIMIT_BYTES and (more := os.read(terminal, tokens.LIMIT_BYTES)):
            pasted += more
        return pasted
    finally:
        termios.tcsetattr(terminal, termios.TCSAFLUSH, before)
        print(file=sys.stderr)


def add(home: Home, name: str, ask: Callable[[str], bytes], *, replace: bool) -> bool:
    """Store the token that `ask` gives. Returns whether it replaced an older token."""
    tokens.check_name(name)
    if name in config_file.load(home).token_commands:
        raise Problem(f"{name} gets its token from token_command in {home.config}")
    others = [other for other in tokens.stored(home) if other != name]
    # Two such names would be one file on macOS.
    if twin := next((other for other in others if other.lower() == name.lower()), None):
        raise Problem(f"there is already an account named {twin}")
    token = tokens.clean(ask(name))
    _check_unique(home, token, dict.fromkeys(others))
    old = _stored_token(home, name)
    if old == token:
        return False
    if old and not replace:
        raise Problem(f"{name} already has a token; to replace it, add --replace")
    tokens.store(home, name, token)
    if not token.startswith(tokens.PREFIX):
        say(f"a token from `claude setup-token` starts with {tokens.PREFIX}, and this one does not")
    endpoint.note_if_keyless(home)
    _vouch_for(home, name)
    return old is not None


def add_command(home: Home, name: str, command: str, *, replace: bool) -> None:
    """Add an account whose token a command prints. The command is tried first."""
    tokens.check_name(name)
    if "sk-ant-" in command:
        raise Problem(f"the command for {name} holds a token, which never goes in the config")
    settings = config_file.load(home)
    if name in tokens.stored(home) and name not in settings.token_commands:
        raise Problem(f"{name} has a stored token; first run: ccswitch account remove {name}")
    if settings.token_commands.get(name, command) != command and not replace:
        raise Problem(f"{name} already has a token_command; to replace it, add --replace")
    try:
        token = tokens.read(home, name, command)
    except Problem as problem:
        raise Problem(f"{name}: {problem}") from None
    others = [other for other in settings.policy.accounts if other != name]
    _check_unique(home, token, {other: settings.token_commands.get(other) for other in others})
    config_keys.edit(home, ["accounts", name, "token_command"], command)
    endpoint.note_if_keyless(home)
    _vouch_for(home, name)


def _check_unique(home: Home, token: str, others: dict[str, str | None]) -> None:
    """Raises if another account has the token. `others` has each one's `token_command`, if any."""
    for other, command in others.items():
        if _stored_token(home, other, command) == token:
            raise Problem(f"that is the token of {other}; each account needs a token of its own")


def _stored_token(home: Home, name: str, command: str | None = None) -> str | None:
    with contextlib.suppress(Problem):
        return tokens.read(home, name, command)
    return None


def listing(home: Home) -> list[Listed]:
    settings = config_file.load(home)
    listed = []
    for name in sorted([*settings.policy.accounts, *settings.tokenless]):
        own, by_command = settings.policy.of(name), name in settings.token_commands
        added_ms = None if by_command else files.changed_ms(home.tokens / name)
        listed.append(
            Listed(
                name=name,
                enabled=own.enabled,
                size=own.size_pct / 100,
                token="command" if by_command else "missing" if added_ms is None else "file",
                added_at=None if added_ms is None else rfc3339(added_ms),
                expires_by=None if added_ms is None else rfc3339(token_age.expires_ms(added_ms)),
                expiring=added_ms is not None and token_age.is_expiring(added_ms, now_ms()),
            )
        )
    return listed


def as_text(listed: list[Listed]) -> list[str]:
    rows = [
        (
            each["name"],
            "enabled" if each["enabled"] else "disabled",
            f"size {each['size']:g}",
            _token_note(each),
        )
        for each in listed
    ]
    return output.table(rows, indent="") or [NO_ACCOUNTS]


def _token_note(account: Listed) -> str:
    if account["added_at"] and account["expires_by"]:
        added, end = f"token added {account['added_at'][:10]}", account["expires_by"][:10]
        fix = token_age.renewal(account["name"])
        return f"{added}, so its year is up by {end}; {fix}" if account["expiring"] else added
    if account["token"] == "command":
        return "token from token_command"
    return f"no token (ccswitch account add {account['name']})"


def remove(home: Home, name: str) -> None:
    settings = config_file.load(home)
    if name not in settings.tokenless:
        settings.check_account(name)
    config_keys.edit(home, ["accounts", name], None)
    (home.tokens / name).unlink(missing_ok=True)
    nudge(home)


def set_enabled(home: Home, name: str, enabled: bool) -> None:
    settings = config_file.load(home)
    settings.check_account(name)
    if settings.policy.of(name).enabled != enabled:
        config_keys.edit(home, ["accounts", name, "enabled"], enabled)
    if enabled:
        _vouch_for(home, name)
    else:
        nudge(home)


def _vouch_for(home: Home, name: str) -> None:
    """Have the core forget that the account's token was refused or unreadable."""
    if home.log.exists():
        spool.put(home, TokenChecked(account=name))
        nudge(home)


def nudge(home: Home) -> None:
    """Let running sessions feel a change now, not at the next tick."""
    if home.launches.is_dir() and any(home.launches.iterdir()):
        spawn.step(str(home.state), str(home.config_dir))
