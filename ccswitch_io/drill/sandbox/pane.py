"""One pane of a drill, driven as a person at the keyboard would."""

import contextlib
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from ccswitch_io.adapters.tmux import literal
from ccswitch_io.drill.sandbox.client import ClientFiles
from ccswitch_io.drill.sandbox.files import Json
from ccswitch_io.drill.sandbox.reaper import Reaper, family
from ccswitch_io.drill.sandbox.tmux import Tmux, TmuxError
from ccswitch_io.drill.sandbox.waiting import TIMEOUT_S, TimedOut, poll

T = TypeVar("T")
INPUT_BOX = re.compile(r"^─{3}.*\n[❯!](?:\xa0|$)((?:.*\n)+?)─{3}", re.MULTILINE)
ENTER_PATIENCE_S = 2
ENTER_TRIES = 10


def launch_arguments(argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[str]:
    """Through env(1), which keeps the pid: tmux would hand a lone word to a shell."""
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
        """Empty once the pane is closed."""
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
        entries = self._rig.client.registry()
        with contextlib.suppress(TmuxError, ValueError):
            for process in family(self.pid):
                if process.pid in entries:
                    self._rig.reaper.track(process.pid)
                    return entries[process.pid]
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
        """Spaces aside, because the box wraps long lines."""
        return "".join(prompt.split()) in (self.draft() or "").replace(" ", "")
