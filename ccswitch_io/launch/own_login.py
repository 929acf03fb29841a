"""Launches that are meant for the user's own login, or for another service."""

import os
from collections.abc import Sequence
from pathlib import Path

from ccswitch_io.base import commands
from ccswitch_io.base.files import read_object
from ccswitch_io.client import environment, program
from ccswitch_io.client.arguments import Arguments
from ccswitch_io.config import tokens
from ccswitch_io.errors import Problem
from ccswitch_io.store.home import OF_THE_SHIM, Home

# Each names a login other than the usual one.
_CHOOSERS = ("CLAUDE_SECURESTORAGE_CONFIG_DIR", "ANTHROPIC_PROFILE")
_HELP_S = 30


def chosen(home: Home) -> str | None:
    """How this shell has chosen an account, as a clause."""
    env, folder = os.environ, os.getcwd()
    if name := next(filter(env.get, _CHOOSERS), None):
        return f"{name} chooses a login"
    # A gate further up leaves an account's name beside its token.
    if env.get(environment.TOKEN) and environment.ACCOUNT not in env:
        return f"this shell sets {environment.TOKEN}"
    profile = environment.config_dir(env, folder)
    usual = read_object(home.shim_note).get("profile") or environment.home(env) / ".claude"
    # The credential itself is never read.
    signed_in = (profile / ".credentials.json").exists
    if profile.resolve() != Path(usual).resolve() and (
        signed_in() or "oauthAccount" in read_object(environment.state_file(env, folder))
    ):
        return f"the profile {profile} has a login of its own"
    return None


def is_kept(home: Home) -> bool:
    """True for a launch through the shim, where nobody has asked for one of ccswitch's accounts.

    A token that ccswitch holds too is one of those.
    """
    token = os.fsencode(os.environ.get(environment.TOKEN, ""))
    stored = ((home.tokens / name).read_bytes().split() for name in tokens.stored(home))
    return OF_THE_SHIM in os.environ and not (token and any(token in words for words in stored))


def check_subcommand(command: Sequence[str], given: Arguments) -> None:
    """Raises a Problem if this client lacks the subcommand, and would take it for a prompt."""
    if given.subcommand and (path := program.find(command[0], os.environ)):
        env = program.noting(path, os.environ)
        asked = commands.run([path, given.plain[0], "--help"], timeout_s=_HELP_S, env=env)
        if asked.stdout.lstrip().startswith(b"Usage: claude [options]"):
            raise Problem(
                f"this client takes `{given.plain[0]}` for a prompt, which would run on your own "
                "login and in no pool; to send it as one, put -- before it"
            )
