"""When a token expires, and from when the operator is warned. A token lasts a year."""

from collections.abc import Mapping
from datetime import UTC, datetime

from ccswitch_core.tuning import Tuning
from ccswitch_core.units import SECOND

_TUNING = Tuning()


def expires_ms(added_ms: int) -> int:
    """The latest that a token can expire, since it may have been made before it was stored."""
    return added_ms + _TUNING.token_life_ms


def is_expiring(added_ms: int, now_ms: int) -> bool:
    return now_ms >= expires_ms(added_ms) - _TUNING.token_notice_ms


def expiring(added_ms: Mapping[str, int], now_ms: int) -> dict[str, str]:
    """A warning for each account whose token is near the end of its year, or past it."""
    found = {}
    for name, at_ms in added_ms.items():
        if is_expiring(at_ms, now_ms):
            day = datetime.fromtimestamp(expires_ms(at_ms) // SECOND, UTC).date()
            verb = "expires" if now_ms < expires_ms(at_ms) else "expired"
            found[name] = f"the token of {name} {verb} by {day}, a year after it was added here"
    return found


def renewal(name: str) -> str:
    return f"run `claude setup-token`, then: ccswitch account add {name} --replace"
