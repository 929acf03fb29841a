"""A headless job's output in the text and json formats, passed on so that its caller sees one run.

An answer is passed on at once. What may be a failure is held until the core has judged it.
"""

from __future__ import annotations

import json
import re

from ccswitch_io.base import objects
from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

# What the relay asks the core about: see its `Relayed`.
MESSAGE, RESULT, EXIT = "message", "result", "exit"
_TOTALS = {"usage", "num_turns", "duration_ms", "permission_denials"}
# These words only make the relay ask. The core goes by the transcript.
_ALARMING = re.compile(r"limit|usage|API Error|authenticat|/login", re.IGNORECASE)
_ERROR_CHARACTERS = 400
_BLOCKED = ("UserPromptSubmit operation blocked by hook", "Operation stopped by hook")


class Output:
    """Decides what the caller gets. The relay feeds it whole lines, and empties its two buffers."""

    def __init__(self, launch: str) -> None:
        self.launch = launch
        self.to_caller, self.to_client = bytearray(), bytearray()
        # The client is being ended for a move.
        self.is_moving = False
        # A possible failure is held, which only the core can release.
        self.is_unjudged = False
        # The client's latest result, or else its last line in that form.
        self.result: Object = {}
        # Why its work was not even begun, if so.
        self.why_stopped: str | None = None
        self._held: list[bytes] = []
        self._wrapped_up = False
        # The results that earlier clients printed for this turn.
        self._earlier: list[Object] = []

    @property
    def asks_about(self) -> str | None:
        return RESULT if self.is_unjudged else None

    @property
    def has_no_more_input(self) -> bool:
        return False

    def from_caller(self, lines: bytes) -> None:
        """Takes a program's lines, or none when they end. A job's client reads its own."""

    def from_client(self, lines: bytes) -> None:
        if last := lines.strip().rpartition(b"\n")[2]:
            found = _result_in(last)
            self.result = found or _as_text(last)
            self._wrapped_up |= self._has_wrapped_up()
            # A move that is being prepared must not end a client that has answered.
            is_held = mailbox.HINT.read(self.launch).get("hold")
            self.is_unjudged |= self._wrapped_up or is_suspect(self.result) or bool(is_held)
            self._note_if_blocked(found or _as_text(lines))
        self._held.append(lines)
        if not (self.is_unjudged or self.is_moving):
            self.release()

    def release(self, *, failed: bool = False) -> None:
        """Passes on what is held, since no move is coming. `failed`: the turn stopped short."""
        held, self._held = b"".join(self._held), []
        self.is_unjudged = self._wrapped_up = False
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
        """A new client takes over, so the last one's failure is dropped.

        Text before that is the answer of an earlier turn, which a client keeps back while its
        subagents work. The json format has only the last turn's.
        """
        held = b"".join(self._held).splitlines(keepends=True)
        self._earlier += (results := [*filter(None, map(_result_in, held))])
        held = [] if self._wrapped_up or results else held
        while held and (held[-1].isspace() or is_suspect(_as_text(held[-1]))):
            held.pop()
        self.to_caller += b"".join(held)
        self.launch, self._held, self.result = launch, [], {}
        self.is_unjudged = self.is_moving = self._wrapped_up = False

    def _has_wrapped_up(self) -> bool:
        """True, once, if the Stop hook has marked a turn that was told to wrap up."""
        try:
            return mailbox.WRAPPED_UP.remove(self.launch)
        except OSError:
            return False

    def _note_if_blocked(self, result: Object) -> None:
        """Notes that a hook has turned the prompt away, for which the client reports success."""
        self.why_stopped = "a hook of yours turned its prompt away" if is_blocked(result) else None

    def _whole(self, result: Object, *, failed: bool) -> Object:
        """The result of the whole turn. The client carries only the cost over a resume."""
        whole = {**result, "is_error": True} if failed else dict(result)
        for name in whole.keys() & _TOTALS:
            for earlier in reversed(self._earlier):
                whole[name] = summed(earlier.get(name), whole[name])
        if "num_turns" in whole:  # the client counts a refused request too
            whole["num_turns"] -= sum(bool(each.get("api_error_status")) for each in self._earlier)
        return whole


def is_suspect(result: Object) -> bool:
    """True if a result may be an API error. Only the words show one in text or a forked skill."""
    if result.get("is_error"):
        return result.get("subtype") == "success"  # any other names a cause of the turn's own
    text = str(result.get("result"))
    may_be_an_error = not result.get("num_turns") and len(text) < _ERROR_CHARACTERS
    return may_be_an_error and _ALARMING.search(text) is not None


def is_blocked(result: Object) -> bool:
    return not result.get("num_turns") and str(result.get("result")).startswith(_BLOCKED)


def _as_text(output: bytes) -> Object:
    """Output of the text format, in the form of a result."""
    return {"result": output.decode(errors="replace")}


def as_line(value: object) -> bytes:
    return objects.dumps(value) + b"\n"


def _result_in(line: bytes) -> Object:
    """The result in a line, if any. With `--verbose`, the json format is a list that ends in it."""
    found = objects.loads(b'{"all":%s}' % line).get("all")
    last = objects.as_object(found[-1] if isinstance(found, list) and found else found)
    return last if last.get("type") == "result" else {}


def summed(earlier: object, later: object) -> object:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {name: summed(earlier.get(name), value) for name, value in later.items()}
    if isinstance(earlier, list) and isinstance(later, list):
        return earlier + later
    return earlier + later if type(earlier) is int and type(later) is int else later
