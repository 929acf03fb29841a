"""Speaks the client's stream-json protocol directly, for the timing that no SDK lets one choose."""

import json
import queue
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

from ccswitch_io.drill.rig import Env, Rig
from ccswitch_io.drill.sandbox.waiting import TIMEOUT_S

Frame = dict[str, Any]
FLAGS = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")


class Driver:
    """`argv` is the client's command without `FLAGS`. It is initialised as by an SDK."""

    def __init__(self, rig: Rig, *argv: str, env: Env | None = None, **initialize: object) -> None:
        self.rig, self.frames = rig, list[Frame]()
        states = {"CLAUDE_CODE_SDK_READS_SESSION_STATE": "1"}
        self.process = rig.spawn(*argv, *FLAGS, env={**states, **(env or {})})
        self._arrived = queue.SimpleQueue[str]()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        self.answer_to(self.request("initialize", **initialize))

    def _read(self) -> None:
        for line in self.process.stdout or ():
            self.frames.append(frame := json.loads(line))
            self._arrived.put(frame["type"])

    def send(self, frame: Frame) -> None:
        print(json.dumps(frame), file=self.process.stdin, flush=True)

    def prompt(self, text: object, *, named: bool = True, **fields: object) -> str:
        """Its uuid, which the client is told only if it is `named`."""
        name, message = str(uuid.uuid4()), {"role": "user", "content": text}
        self.send(
            {"type": "user", "message": message, **fields} | ({"uuid": name} if named else {})
        )
        return name

    def request(self, subtype: str, **fields: object) -> str:
        name, request = uuid.uuid4().hex, {"subtype": subtype, **fields}
        self.send({"type": "control_request", "request_id": name, "request": request})
        return name

    def reply(self, request: Frame, **fields: object) -> None:
        answer = {"subtype": "success", "request_id": request["request_id"], "response": fields}
        self.send({"type": "control_response", "response": answer})

    def of(self, kind: str) -> list[Frame]:
        """The frames so far of this type, or of this subtype of `system`."""
        return [each for each in self.frames if kind in (each["type"], each.get("subtype"))]

    def await_frames(self, kind: str, count: int = 1) -> list[Frame]:
        return self._await(lambda: self.of(kind)[count - 1 :] and self.of(kind), f"{count} {kind}")

    def answer_to(self, name: str) -> Frame:
        return self._await(
            lambda: [
                each["response"]
                for each in self.of("control_response")
                if each["response"]["request_id"] == name
            ],
            "the answer to a request",
        )[0]

    def turn(self, text: str) -> Frame:
        count = len(self.of("result")) + 1
        self.prompt(text)
        return self.await_frames("result", count)[-1]

    def timed(self, kind: str) -> float:
        """The seconds from a `user` prompt to its result, or from a request to its answer."""
        while not self._arrived.empty():
            self._arrived.get()
        began_s, is_turn = time.perf_counter(), kind == "user"
        self.prompt("drill say timed") if is_turn else self.request("get_binary_version")
        while self._arrived.get(timeout=TIMEOUT_S) != ("result" if is_turn else "control_response"):
            continue
        return time.perf_counter() - began_s

    def close(self) -> tuple[int, str]:
        """Ends its input. Gives its exit status and its standard error."""
        assert self.process.stdin
        assert self.process.stderr
        self.process.stdin.close()
        self.rig.wait(lambda: self.process.poll() is not None, "the client to end")
        self._reader.join()
        return self.process.returncode, self.process.stderr.read()

    def _await(self, found: Callable[[], list[Frame]], what: str) -> list[Frame]:
        return self.rig.wait(found, what)
