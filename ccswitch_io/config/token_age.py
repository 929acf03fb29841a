"""A token lasts a year. Its file's date is all that ccswitch knows of its age."""

import contextlib

from ccswitch_core.units import DAY
from ccswitch_io.base import files
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.config import config_file, tokens
from ccswitch_io.errors import Problem
from ccswitch_io.store.home import Home

TOKEN_LIFE_MS = 365 * DAY
EXPIRY_NOTICE_MS = 30 * DAY


def is_expiring(added_ms: int, now_ms: int) -> bool:
    return now_ms >= added_ms + TOKEN_LIFE_MS - EXPIRY_NOTICE_MS


def expiring(home: Home, now_ms: int) -> dict[str, str]:
    """A message for each token in use whose year is nearly up, or over. No token is read."""
    return {name: f"{text}; {renewal(name)}" for name, text in aged(home, now_ms).items()}


def aged(home: Home, now_ms: int) -> dict[str, str]:
    """`expiring`, without the fix. It gives dates and no countdown, so that it is news once."""
    found = {}
    for name in tokens.stored(home):
        added_ms = files.changed_ms(home.tokens / name)
        if added_ms is not None and is_expiring(added_ms, now_ms) and _is_in_use(home, name):
            end_ms = added_ms + TOKEN_LIFE_MS
            found[name] = (
                f"the token of {name} {'expires' if now_ms < end_ms else 'expired'} by "
                f"{rfc3339(end_ms)[:10]}, a year after it was added here"
            )
    return found


def _is_in_use(home: Home, name: str) -> bool:
    with contextlib.suppress(Problem):
        settings, _ = config_file.in_force(home)
        return settings.policy.of(name).enabled and name not in settings.token_commands
    return True


def renewal(name: str) -> str:
    return f"run `claude setup-token`, then: ccswitch account add {name} --replace"
