"""Reads an account's meter with the smallest request there is."""

import math
from collections.abc import Mapping

import httpx

from ccswitch_core.events import Probed
from ccswitch_core.facts import Reading, Window
from ccswitch_core.units import FULL, SECOND
from ccswitch_io import __version__
from ccswitch_io.clock import now_ms
from ccswitch_io.store import values

TIMEOUT_S = 6
_PREFIX = "anthropic-ratelimit-unified-"
# Anything beyond these is not a share of a window, or not a time in seconds.
_MOST_USE = 10
_LATEST_S = 10**10
_CLAIMS = (
    "five_hour",
    "seven_day",
    "seven_day_opus",
    "seven_day_sonnet",
    "seven_day_overage_included",
    "overage",
)


def probe(url: str, model: str, account: str, token: str) -> Probed:
    try:
        base = values.base_url(url)
    except ValueError as expected:
        return Probed(account=account, error=f"ANTHROPIC_BASE_URL must be {expected}")
    asked_ms = now_ms()
    try:
        with httpx.stream(
            "POST",
            f"{base}/v1/messages",
            headers={
                "authorization": f"Bearer {token}",
                "anthropic-version": "2023-06-01",
                "anthropic-beta": "oauth-2025-04-20",
                "user-agent": f"ccswitch/{__version__}",
            },
            json={
                "model": model,
                "max_tokens": 1,
                "messages": [{"role": "user", "content": "."}],
            },
            timeout=TIMEOUT_S,
            follow_redirects=False,
            # A proxy must not see a request that has no TLS, and such a one needs no certificates.
            trust_env=not values.is_loopback(base),
            verify=base.startswith("https:"),
        ) as response:
            status, headers = response.status_code, response.headers
    # The last three come from a proxy or a certificate file that the environment names.
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
        # Only the kind: the text of some of these quotes what was sent or received.
        return Probed(account=account, error=f"the request failed ({type(error).__name__})")
    figures = reading(headers, asked_ms) if status in (200, 429) else None
    return Probed(account=account, status=status, reading=figures)


def reading(headers: Mapping[str, str], at_ms: int) -> Reading | None:
    """None unless the figures make sense. A bad figure must not pass for a missing window."""
    unified = {k.removeprefix(_PREFIX): v for k, v in headers.items() if k.startswith(_PREFIX)}
    try:
        five_hour, week = _window(unified, "5h"), _window(unified, "7d")
    except ValueError:
        return None
    overage = unified.get("overage-in-use") == "true"
    rejected = unified.get("status") == "rejected" and not overage
    if not (five_hour or week or rejected):
        return None
    claim = unified.get("representative-claim")
    return Reading(
        at_ms=at_ms,
        five_hour=five_hour,
        week=week,
        overage=overage,
        rejected=(claim if claim in _CLAIMS else "unknown") if rejected else None,
        rejected_until_ms=_epoch_ms(unified.get("reset")) if rejected else None,
    )


def _window(unified: Mapping[str, str], name: str) -> Window | None:
    resets_ms = _epoch_ms(unified.get(f"{name}-reset"))
    if f"{name}-utilization" not in unified:
        full = unified.get(f"{name}-status") == "rejected"
        return Window(used_bp=FULL, resets_ms=resets_ms) if full else None
    fraction = float(unified[f"{name}-utilization"])
    if not 0 <= fraction <= _MOST_USE:
        raise ValueError(name)
    return Window(used_bp=round(fraction * FULL), resets_ms=resets_ms)


def _epoch_ms(text: str | None) -> int | None:
    try:
        seconds = float(text or "")
    except ValueError:
        return None
    return math.ceil(seconds) * SECOND if 0 < seconds < _LATEST_S else None
