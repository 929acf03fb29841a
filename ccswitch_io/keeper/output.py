"""A headless job's output in the text and json formats, passed on so that its caller sees one run.

An answer is passed on at once. What may be a failure is held until the core has judged it.
"""

from __future__ import annotations

import contextlib
import json
import os
import re

from ccswitch_io.ipc import mailbox, objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.ipc.objects import Object

# What the relay asks the core about: see its `Relayed`.
MESSAGE, RESULT, EXIT = "message", "result", "exit"
_TOTALS = {"usage", "num_turns", "duration_ms", "permission_denials"}
# These words only make the relay ask. The core goes by the transcript.
_ALARMING = re.compile(r"limit|usage|API Error|authenticat|/login", re.IGNORECASE)
_ERROR_CHARACTERS = 400


class Output:
    """It reads and writes no pipe. The relay gives it whole lines, and empties its two buffers."""

    def __init__(self, launch: str) -> None:
        self.launch = launch
        self.to_caller, self.to_client = bytearray(), bytearray()
        # The client is being ended for a move.
        self.is_moving = False
        # Something is held that only the core can release.
        self.in_doubt = False
        # The client's latest result, or else its last line in that form.
        self.result: Object = {}
        self._held: list[bytes] = []
        # The results that earlier clients printed for this turn.
        self._earlier: list[Object] = []

    @property
    def asks_about(self) -> str | None:
        return RESULT if self.in_doubt else None

    @property
    def has_no_more_input(self) -> bool:
        return False

    def from_caller(self, lines: bytes) -> None:
        """No lines mean that the input has ended. A job's client reads its own."""

    def from_client(self, lines: bytes) -> None:
        if last := lines.strip().rpartition(b"\n")[2]:
            self.result = _result_in(last) or {"result": last.decode(errors="replace")}
            # A move that is being prepared would take the answer back.
            is_held = mailbox.read(f"{self.launch}/{mailbox.HINT}").get("hold")
            self.in_doubt |= self._is_suspect(self.result) or bool(is_held)
        self._held.append(lines)
        if not (self.in_doubt or self.is_moving):
            self.release()

    def release(self, *, failed: bool = False) -> None:
        """No move will take back what is held. `failed` is whether the turn stopped short."""
        held, self._held, self.in_doubt = b"".join(self._held), [], False
        if not (self._earlier or failed):
            self.to_caller += held
            return
        for line in held.splitlines(keepends=True):
            result = _result_in(line)
            whole = self._whole(result, failed=failed)
            if whole == result or not result:
                self.to_caller += line
            else:
                self.to_caller += as_line(
                    [*json.loads(line)[:-1], whole] if line[:1] == b"[" else whole
                )

    def follow(self, launch: str) -> None:
        """A new client takes over. What the last one said as it ended is dropped."""
        self._earlier += filter(None, map(_result_in, b"".join(self._held).splitlines()))
        self.launch, self._held, self.result = launch, [], {}
        self.in_doubt = self.is_moving = False

    def _is_suspect(self, result: Object) -> bool:
        """The client reports success for a wall in a forked skill, and for a turn that wraps up."""
        is_marked = False
        with contextlib.suppress(OSError):
            os.unlink(f"{self.launch}/{mailbox.SUSPECT}")
            is_marked = True
        if result.get("is_error"):
            return result.get("subtype") == "success"  # any other names a cause of the turn's own
        text = str(result.get("result"))
        is_doubtful = not result.get("num_turns") and len(text) < _ERROR_CHARACTERS
        return is_marked or (is_doubtful and _ALARMING.search(text) is not None)

    def _whole(self, result: Object, *, failed: bool) -> Object:
        """The result of the whole turn. The client carries only the cost over a resume."""
        whole = {**result, "is_error": True} if failed else dict(result)
        for name in whole.keys() & _TOTALS:
            for earlier in reversed(self._earlier):
                whole[name] = summed(earlier.get(name), whole[name])
        return whole


def as_line(value: object) -> bytes:
    return objects.dumps(value) + b"\n"


def _result_in(line: bytes) -> Object:
    """With `--verbose`, the json format is a list that ends in the result."""
    found = objects.loads(b'{"all":%s}' % line).get("all")
    last = objects.as_object(found[-1] if isinstance(found, list) and found else found)
    return last if last.get("type") == "result" else {}


def summed(earlier: object, later: object) -> object:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {name: summed(earlier.get(name), value) for name, value in later.items()}
    if isinstance(earlier, list) and isinstance(later, list):
        return earlier + later
    return earlier + later if type(earlier) is int and type(later) is int else later
