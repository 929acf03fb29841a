"""A private tmux server, and its panes, which are driven as a person at the keyboard would."""

import contextlib
import re
import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from ccswitch_io.adapters.tmux import literal
from ccswitch_io.drill.sandbox.files import ClientFiles, Json
from ccswitch_io.drill.sandbox.reaper import Reaper, lineage
from ccswitch_io.drill.sandbox.waiting import TIMEOUT_S, TimedOut, poll

T = TypeVar("T")
INPUT_BOX = re.compile(r"^─{3}.*\n[❯!](?:\xa0|$)((?:.*\n)+?)─{3}", re.MULTILINE)
ENTER_PATIENCE_S = 2
ENTER_TRIES = 10
TMUX_S = 30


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
            timeout=TMUX_S,
            check=False,
            start_new_session=True,  # Ctrl-C is for the drill, which must learn its server's pid
        )
        if done.returncode:
            raise TmuxError(f"tmux {arguments[0]}: {done.stderr.strip()}")
        return done.stdout.removesuffix("\n")

    def start(self) -> None:
        """Starts the server unless it runs, and makes it outlive its last pane."""
        keep = ("set-option", "-g", "exit-empty", "off")
        pid = self("start-server", ";", *keep, ";", "display-message", "-p", "#{pid}")
        self._reaper.track(int(pid))


def launch_arguments(argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[str]:
    """tmux's arguments to run a command. env(1) keeps tmux from giving one word to a shell."""
    command = ["env", *(f"{name}={value}" for name, value in env.items()), *argv]
    return [literal(word) for word in ("-c", str(cwd).replace("#", "##"), *command)]


class Host(Protocol):
    """What a pane needs of the rig that opened it."""

    tmux: Tmux
    reaper: Reaper
    client: ClientFiles

    def wait(self, condition: Callable[[], T | None], what: str, timeout: float = ...) -> T: ...

    def report(self) -> str: ...


class Pane:
    def __init__(self, rig: Host, pane_id: str, cwd: Path) -> None:
        self.id = pane_id
        self.cwd = cwd
        self._rig = rig

    @property
    def pid(self) -> int:
        return int(self.show("#{pane_pid}"))

    @property
    def alive(self) -> bool:
        with contextlib.suppress(TmuxError):
            return self.show("#{pane_dead}") == "0"
        return False

    def show(self, template: str) -> str:
        """Expands a tmux format, such as `#{pane_start_command}`."""
        return self._rig.tmux("display-message", "-p", "-t", self.id, template)

    def screen(self, *, history: bool = False) -> str:
        """The pane's text, which is empty once the pane is closed."""
        start = ("-S", "-") if history else ()
        try:
            text = self._rig.tmux("capture-pane", "-p", "-J", *start, "-t", self.id)
        except TmuxError:
            return ""
        return "\n".join(line.rstrip(" ") for line in text.split("\n")).strip("\n")

    def keys(self, *keys: str) -> None:
        self._rig.tmux("send-keys", "-t", self.id, *keys)

    def type(self, text: str) -> None:
        self.keys("-l", "--", literal(text))

    def run(self, command: str | Sequence[str]) -> None:
        """Types a command line into the pane's shell."""
        self.type(command if isinstance(command, str) else shlex.join(command))
        self.keys("Enter")

    def respawn(self, *argv: str, env: Mapping[str, str] | None = None) -> None:
        self._rig.reaper.track(self.pid)
        arguments = launch_arguments(argv, self.cwd, env or {})
        self._rig.tmux("respawn-pane", "-k", "-t", self.id, *arguments)

    def close(self) -> None:
        self._rig.reaper.track(self.pid)
        self._rig.tmux("kill-pane", "-t", self.id)

    def registry(self) -> Json:
        """The registry entry of the client that runs here now; empty if there is none."""
        with contextlib.suppress(TmuxError, ValueError):
            entries = self._rig.client.registry()
            root = self.pid if entries else 0
            # If one client has started another, the one nearest to the pane's process counts.
            found = [(line.index(root), pid) for pid in entries if root in (line := lineage(pid))]
            if found:
                self._rig.reaper.track(pid := min(found)[1])
                return entries[pid]
        return {}

    @property
    def conversation(self) -> str:
        return str(self._rig.wait(self.registry, f"a client in pane {self.id}")["sessionId"])

    def draft(self) -> str | None:
        """What the client's input box holds; None if no box shows."""
        boxes = INPUT_BOX.findall(self.screen())
        return " ".join(boxes[-1].split()) if boxes else None

    def wait_for(self, text: str, timeout: float = TIMEOUT_S) -> None:
        self._rig.wait(lambda: text in self.screen(), f"{text!r} in pane {self.id}", timeout)

    def wait_ready(self, timeout: float = TIMEOUT_S) -> Json:
        """Waits until a client takes input here, and returns its registry entry."""
        return self._rig.wait(
            lambda: self.registry() if self.draft() is not None else None,
            f"the client's input box in pane {self.id}",
            timeout,
        )

    def wait_status(self, status: str, timeout: float = TIMEOUT_S) -> None:
        self._rig.wait(
            lambda: self.registry().get("status") == status,
            f"the client in pane {self.id} to be {status}",
            timeout,
        )

    def submit(self, prompt: str) -> None:
        """Returns once the client has taken the prompt out of its input box."""
        self.wait_ready()
        self.type(prompt)
        self._rig.wait(lambda: self._holds(prompt), f"{prompt!r} to show in pane {self.id}")
        # An Enter that comes soon after a burst of keys is taken as part of a paste.
        for _ in range(ENTER_TRIES):
            self.keys("Enter")
            if poll(lambda: not self._holds(prompt), ENTER_PATIENCE_S):
                return
        raise TimedOut(f"pane {self.id} did not take {prompt!r}\n{self._rig.report()}")

    def _holds(self, prompt: str) -> bool:
        """True if the input box holds the prompt. Spaces are ignored, since the box wraps."""
        return "".join(prompt.split()) in (self.draft() or "").replace(" ", "")
