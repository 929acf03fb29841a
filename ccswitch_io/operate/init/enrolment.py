"""The accounts that `init` adds: those that its flags name, and those typed at its prompts."""

import os
from collections.abc import Sequence
from pathlib import Path

from ccswitch_core.assess import token_age
from ccswitch_io.base.clock import now_ms
from ccswitch_io.config import config_file, tokens
from ccswitch_io.errors import Problem, describe
from ccswitch_io.operate import accounts
from ccswitch_io.operate.init.dialogue import INDENT, ask, confirm, tell
from ccswitch_io.store.home import Home


def pairs(flag: str, what: str, values: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for value in values:
        name, _, source = value.partition("=")
        if "sk-ant-" in value:
            raise Problem(f"{flag} takes NAME={what}, never a token: others can read arguments")
        if not source:
            raise Problem(f"{flag} takes NAME={what}")
        if tokens.check_name(name) in found:
            raise Problem(f"{flag} names {name} twice")
        found[name] = source
    return found


def read_tokens(files: dict[str, str]) -> dict[str, bytes]:
    """All of them, before any is stored, so that a slip in one changes nothing."""
    if list(files.values()).count("-") > 1:
        raise Problem("only one token can come from standard input")
    found: dict[str, bytes] = {}
    for name, file in files.items():
        try:
            token = tokens.clean(_read(name, file)).encode()
        except (OSError, Problem) as error:
            raise Problem(f"{name}: {describe(error)}") from None
        if twin := next((other for other in found if found[other] == token), None):
            raise Problem(f"{name} has the token of {twin}; each account needs a token of its own")
        found[name] = token
    return found


def _read(name: str, file: str) -> bytes:
    if file == "-":
        return accounts.ask_for_token(name)
    # A shell leaves the `~` in `work=~/token` alone.
    return tokens.from_file(Path(os.path.expanduser(file)))


def names(home: Home) -> list[str]:
    return list(config_file.load(home).policy.accounts)


def review(home: Home) -> None:
    known = names(home)
    tell(f"You have: {', '.join(known)}." if known else "You have none yet.")
    added_ms = config_file.load(home).tokens_added_ms(home)
    for name, warning in token_age.expiring(added_ms, now_ms()).items():
        tell(f"Note: {warning}; {token_age.renewal(name)}")


def prompt_for_more(home: Home) -> None:
    tell(
        "For each account, sign in to it in your browser and run `claude setup-token` in "
        "another terminal. Moves need two accounts or more."
    )
    while name := ask("Name of an account to add (Enter when done):"):
        try:
            _prompt_for(home, tokens.check_name(name))
        except Problem as problem:
            tell(f"Not added: {problem}.")


def _prompt_for(home: Home, name: str) -> None:
    known = name in tokens.stored(home)
    if known and not confirm(f"Replace the token of {name}?", default=False):
        return
    if accounts.add(home, name, _paste, replace=True):
        tell(f"Replaced the token of {name}.")
    else:
        tell(f"Kept {name}, with that token." if known else f"Added {name}.")


def _paste(name: str) -> bytes:
    """A bad paste is asked for again. An empty one gives up on this account."""
    while (pasted := accounts.ask_for_token(name, INDENT)).strip():
        try:
            return tokens.clean(pasted).encode()
        except Problem as problem:
            tell(f"Not taken: {problem}. Paste it again, or press Enter to skip {name}.")
    return pasted
