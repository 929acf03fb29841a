"""The proxy and the certificates that the client would use, from the same variables."""

import contextlib
import re
import ssl
from collections.abc import Mapping
from urllib.parse import urlsplit

import certifi
import truststore

from ccswitch_io.client import environment
from ccswitch_io.config import values
from ccswitch_io.errors import Problem, describe


def proxy_variable(address: str, env: Mapping[str, str]) -> str | None:
    """The variable that names the proxy for this address. None sees a request that has no TLS."""
    name = next(filter(env.get, environment.PROXIES), None)
    if name is None or not address.startswith("https:") or _is_exempt(address, env):
        return None
    # The client ignores a SOCKS proxy, and the far end of a tunnel has another loopback.
    return None if env[name].startswith("socks") and values.is_loopback(address) else name


def _is_exempt(address: str, env: Mapping[str, str]) -> bool:
    """httpx's own reading fails on entries that other programs take, such as ranges."""
    parts = urlsplit(address)
    host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
    own = (f".{parts.hostname}", f".{host}", f".{host}:{parts.port or 443}")
    listed = next(filter(None, map(env.get, environment.NO_PROXY)), "")
    entries = re.findall(r"[^\s,]+", listed.lower())
    return "*" in entries or any(n.endswith("." + e.lstrip("*.")) for e in entries for n in own)


def tls(env: Mapping[str, str]) -> ssl.SSLContext:
    stores = env.get(environment.CERTIFICATE_STORE) or "bundled,system"
    kind = truststore.SSLContext if "system" in stores else ssl.SSLContext
    context: ssl.SSLContext = kind(ssl.PROTOCOL_TLS_CLIENT)
    bundle = certifi.where() if "bundled" in stores else None
    for file in filter(None, (bundle, env.get("NODE_EXTRA_CA_CERTS"), env.get("SSL_CERT_FILE"))):
        # The client, too, goes on without a file that it cannot load.
        with contextlib.suppress(OSError):
            context.load_verify_locations(cafile=file)
    if folder := env.get("SSL_CERT_DIR"):
        context.load_verify_locations(capath=folder)
    if certificate := env.get("CLAUDE_CODE_CLIENT_CERT"):
        key = env.get("CLAUDE_CODE_CLIENT_KEY") or None
        try:
            # With no passphrase at all, OpenSSL would ask for one at the terminal.
            context.load_cert_chain(certificate, key, env.get(environment.KEY_PASSPHRASE, ""))
        except OSError as error:
            raise Problem(f"CLAUDE_CODE_CLIENT_CERT or its key: {describe(error)}") from None
    return context
