"""What a live drill borrows from the operator's home and environment. It only ever reads them."""

import contextlib
import shlex
import socketserver
import sys
import threading
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ccswitch_io.client import endpoint, environment, sources
from ccswitch_io.config import config_file, values
from ccswitch_io.config.config_file import Config
from ccswitch_io.drill.rig import Rig
from ccswitch_io.drill.sandbox.files import Json
from ccswitch_io.errors import Problem
from ccswitch_io.store.home import Home

# The operator's lines hold in the drill too. It notifies nobody, and spends no paid overage.
KEYS = (*config_file.POLICY_KEYS, "probe_model", "api_base_url")
ACCOUNT_KEYS = config_file.ACCOUNT_KEYS.keys() - {"token_command", "allow_overage"}
VARIABLES = (
    *environment.PROXIES,
    *environment.NO_PROXY,
    *environment.CERTIFICATE_PATHS,
    environment.CERTIFICATE_STORE,
    environment.KEY_PASSPHRASE,
    # Other drills set this. It hides feature flags, and those may decide how a resume goes.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
)
SHUTDOWN_POLL_S = 0.05
_ASK = (
    "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); "
    "print(sys.argv[2], file=s.makefile('w'), flush=True); print(s.makefile().read())"
)


def too_few(usable: int, unusable: list[str]) -> Problem:
    notes = "; ".join(unusable) or "add one with: ccswitch account add NAME"
    return Problem(f"--live needs two usable accounts, and found {usable}: {notes}")


@dataclass(frozen=True)
class OperatorHome:
    home: Home
    settings: Config
    tokens: dict[str, str] = field(repr=False)  # of the accounts that may be used

    @classmethod
    def read(cls) -> Self:
        home = Home.locate()
        settings = config_file.load(home)
        found, unusable = {}, []
        for name, own in settings.policy.accounts.items():
            if not own.enabled:
                unusable.append(f"{name} is disabled")
                continue
            try:
                found[name] = settings.token(home, name)
            except Problem as problem:
                unusable.append(f"{name}: {problem}")
        if len(found) < 2:
            raise too_few(len(found), unusable)
        return cls(home, settings, found)

    def base_url(self) -> str:
        """The address in force, since every token is lent to the drill."""
        url = endpoint.of(self.home, self.settings)
        try:
            return values.base_url(url)
        except ValueError as expected:
            raise Problem(f"ANTHROPIC_BASE_URL must be {expected}") from None

    def environment(self) -> dict[str, str | None]:
        own = sources.user_variables()
        return {name: own.get(name) for name in VARIABLES}

    def account_of(self, token: str | None) -> str | None:
        return next((name for name, own in self.tokens.items() if own == token), None)

    def lines_of(self, name: str, keys: Iterable[str]) -> Json:
        """The account's own lines, with None for each that it lacks."""
        own = self._table().get("accounts", {}).get(name, {})
        return {key: own.get(key) for key in keys}

    def _table(self) -> Json:
        return tomllib.loads(config_file.read_text(self.home.config))

    @contextlib.contextmanager
    def lent_to(self, rig: Rig) -> Iterator[None]:
        """Gives the rig these accounts, with no copy of a token on disk."""
        table = self._table()
        socket, links = rig.root / "tokens.sock", rig.own_home.tokens
        links.mkdir(mode=0o700)
        accounts: dict[str, Json] = {}
        for name in self.tokens:
            own = table.get("accounts", {}).get(name, {})
            accounts[name] = {key: own[key] for key in own if key in ACCOUNT_KEYS}
            if name in self.settings.token_commands:
                accounts[name]["token_command"] = _token_command(socket, name)
            else:
                (links / name).symlink_to(self.home.tokens / name)
        rig.configure(accounts=accounts, **{key: table[key] for key in table if key in KEYS})
        with _lending(socket, self.tokens):
            yield


def _token_command(socket: Path, name: str) -> str:
    return shlex.join([sys.executable, "-I", "-S", "-X", "utf8", "-c", _ASK, str(socket), name])


@contextlib.contextmanager
def _lending(socket: Path, tokens: Mapping[str, str]) -> Iterator[None]:
    """Serves tokens from memory to the drill's own ccswitch, over a socket in its private folder.

    An operator's `token_command` needs their HOME and environment, which a drill's panes must not
    have. So the drill runs it once, and never writes down its output or that environment.
    """

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            with contextlib.suppress(ConnectionError):
                name = self.rfile.readline().decode().strip()
                self.wfile.write(tokens.get(name, "").encode())

    with socketserver.ThreadingUnixStreamServer(str(socket), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[SHUTDOWN_POLL_S], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
