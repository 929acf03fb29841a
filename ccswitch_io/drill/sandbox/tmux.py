"""A tmux server of the drill's own, on a private socket and with no config."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from ccswitch_io.drill.sandbox.reaper import Reaper

TIMEOUT_S = 30


class TmuxError(RuntimeError):
    pass


class Tmux:
    def __init__(self, socket: Path, env: Mapping[str, str], reaper: Reaper) -> None:
        self.socket = socket
        self.argv = ["tmux", "-u", "-S", str(socket), "-f", "/dev/null"]
        self._env = env
        self._reaper = reaper

    def __call__(self, *arguments: str) -> str:
        """Runs a tmux command, and returns what it printed."""
        done = subprocess.run(
            [*self.argv, *arguments],
            env=self._env,
            cwd=self.socket.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_S,
            check=False,
            start_new_session=True,  # Ctrl-C is for the drill, which must learn its server's pid
        )
        if done.returncode:
            raise TmuxError(f"tmux {arguments[0]}: {done.stderr.strip()}")
        return done.stdout.removesuffix("\n")

    def start(self) -> None:
        """Does nothing if the server runs. It then outlives its last pane."""
        keep = ("set-option", "-g", "exit-empty", "off")
        pid = self("start-server", ";", *keep, ";", "display-message", "-p", "#{pid}")
        self._reaper.track(int(pid))
