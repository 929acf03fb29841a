"""Where probes go when the config does not say.

A probe carries a token, and every account is probed. So one shell's `ANTHROPIC_BASE_URL`, set for
some gateway, must not redirect them: the address that first gave a reading is kept, and only the
tick's own environment replaces it.
"""

import contextlib
import os
from collections.abc import Mapping

from ccswitch_io.store import files
from ccswitch_io.store.config import Config
from ccswitch_io.store.home import Home

PUBLIC_API = "https://api.anthropic.com"


def named_by(env: Mapping[str, str]) -> str:
    return (env.get("ANTHROPIC_BASE_URL") or PUBLIC_API).rstrip("/")


def _kept(home: Home) -> str | None:
    with contextlib.suppress(OSError):
        return home.endpoint.read_text(errors="replace") or None
    return None


def of(home: Home, config: Config) -> str:
    return config.api_base_url or _kept(home) or named_by(os.environ)


def keep(home: Home, config: Config, url: str) -> None:
    if not (config.api_base_url or _kept(home)):
        with contextlib.suppress(OSError):
            files.replace(home.endpoint, url.encode())


def follow_environment(home: Home) -> None:
    if _kept(home) not in (None, named_by(os.environ)):
        home.endpoint.unlink(missing_ok=True)
