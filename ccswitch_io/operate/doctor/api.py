"""The way from a probe to the API."""

from collections.abc import Iterator

from ccswitch_io.client import endpoint
from ccswitch_io.client.route import shown
from ccswitch_io.config import values
from ccswitch_io.config.config_file import Config
from ccswitch_io.operate.doctor.findings import Finding, ok, problem
from ccswitch_io.store.home import Home


def of_address(home: Home, settings: Config) -> Iterator[Finding]:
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
