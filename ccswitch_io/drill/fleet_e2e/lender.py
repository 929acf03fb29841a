"""Hands tokens from memory to a drill's own ccswitch, over a socket in its private folder.

An operator's `token_command` needs their HOME and environment, which a drill's panes must not
have. So the drill runs it once, and neither its output nor that environment is ever written down.
"""

import contextlib
import shlex
import socketserver
import sys
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

SHUTDOWN_POLL_S = 0.05
_ASK = (
    "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); "
    "print(sys.argv[2], file=s.makefile('w'), flush=True); print(s.makefile().read())"
)


def token_command(socket: Path, name: str) -> str:
    return shlex.join([sys.executable, "-I", "-S", "-X", "utf8", "-c", _ASK, str(socket), name])


@contextlib.contextmanager
def lending(socket: Path, tokens: Mapping[str, str]) -> Iterator[None]:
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
