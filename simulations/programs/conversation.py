"""Gives commands to `agent.py`, which holds one session of the real Python SDK."""

import json
import threading
from typing import Any

from ccswitch_io.drill.rig import Env, Rig
from simulations.programs.crossing import COMMANDS

_PATIENCE_S = 240


class Conversation:
    def __init__(self, rig: Rig, client: str, env: Env | None = None) -> None:
        self.rig, self.events = rig, list[dict[str, Any]]()
        self.process = rig.spawn(*COMMANDS["python"], client, env=env)
        self._turns = 0
        threading.Thread(target=self._read, daemon=True).start()

    @classmethod
    def through_the_shim(cls, rig: Rig) -> "Conversation":
        rig.ccswitch("shim", "install", "--dir", str(rig.bin))
        return cls(rig, str(rig.bin / "claude"))

    def _read(self) -> None:
        for line in self.process.stdout or ():
            self.events.append(json.loads(line))

    def of(self, *kinds: str) -> list[dict[str, Any]]:
        return [each for each in self.events if each["event"] in kinds]

    def call(self, method: str, *arguments: object) -> None:
        """A method of `ClaudeSDKClient`. Returns once it has."""
        before = len(self.of("answered"))
        print(json.dumps([method, *arguments]), file=self.process.stdin, flush=True)
        self.rig.wait(lambda: self.of("answered")[before:], f"the answer to {method}")

    def begin(self, prompt: str) -> None:
        self._turns += 1
        print(json.dumps(["query", prompt]), file=self.process.stdin, flush=True)

    @property
    def is_idle(self) -> bool:
        return len(self.of("done")) == self._turns

    def finish(self) -> None:
        self.rig.wait(lambda: self.is_idle, "the end of the turn", _PATIENCE_S)

    def turn(self, prompt: str) -> None:
        self.begin(prompt)
        self.finish()
