"""The address in force: where the probes go, and so where every token goes.

One shell's `ANTHROPIC_BASE_URL`, set for some gateway, must not redirect them. So the address that
first gave a reading is kept, and only the config or `service install` replaces it.
"""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from ccswitch_io.base import files
from ccswitch_io.client import route, sources
from ccswitch_io.client.environment import PUBLIC_API
from ccswitch_io.client.sources import Scope, Source
from ccswitch_io.config.config_file import Config
from ccswitch_io.store.home import Home

_LIMIT_BYTES = 4096


def of(home: Home, config: Config, among: Sequence[Source] = ()) -> str:
    """The address in force. If a launch asks, `among` has the sources of its settings."""
    kept = config.api_base_url or _read(home.endpoint)
    return kept or _first(home, among or sources.of_here())


def _first(home: Home, among: Sequence[Source]) -> str:
    """The shell's address, unless it has a key of its own and so is another service."""
    address = route.address_in(among[:1])
    if address == _read(home.keyless_endpoint):
        # Only these two were seen to have no key for it. Any project may still hold one.
        among = [each for each in among if each.scope not in (Scope.SHELL, Scope.USER)]
    return PUBLIC_API if any(route.keys(among, address)) else address


def of_this_shell() -> str:
    return route.address_in(sources.of_user(os.environ)[:1])


def note_if_keyless(home: Home) -> None:
    """Notes the shell's address if it has no key, so that a later key is not taken for its own."""
    address = _first(home, sources.of_here())
    if address != PUBLIC_API and not home.endpoint.exists():
        files.replace(home.keyless_endpoint, os.fsencode(address))


def for_service(home: Home) -> str:
    """The address that `service install` puts in force: this shell's, unless it has a key."""
    address = of_this_shell()
    keyed = address != PUBLIC_API and any(route.keys(sources.of_here(), address))
    return of(home, Config()) if keyed else address


def keep(home: Home, config: Config, address: str) -> None:
    """Puts an address in force that has just given a reading, unless there is one already."""
    if not (config.api_base_url or _read(home.endpoint)):
        with contextlib.suppress(OSError):
            replace(home, address)


def replace(home: Home, address: str) -> None:
    home.make()
    files.replace(home.endpoint, os.fsencode(address))


def _read(path: Path) -> str | None:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return os.fsdecode(file.read(_LIMIT_BYTES)).strip() or None
    return None
