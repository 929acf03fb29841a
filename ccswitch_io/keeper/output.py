"""A headless job's standard output, passed on so that its caller sees one run."""

from __future__ import annotations

import json
import os
import select
import termios
import threading

from ccswitch_io.ipc import objects

# How it is passed on: when the client has ended for good; line by line; or untouched.
AT_END, BY_LINE, AT_ONCE = "at-end", "by-line", "at-once"
_BLOCK_BYTES = 64 * 1024
_TAIL_BYTES = 1024 * 1024
_TOTALS = {"usage", "num_turns", "duration_ms", "permission_denials"}


def channel() -> tuple[int, int]:
    """To read from and to write to. A client whose output is no terminal repeats its errors."""
    if not os.isatty(1):
        return os.pipe()
    reader, writer = os.openpty()
    modes = termios.tcgetattr(writer)
    modes[1] &= ~termios.OPOST
    termios.tcsetattr(writer, termios.TCSANOW, modes)
    return reader, writer


class Output:
    def __init__(self, manner: str) -> None:
        self._manner = manner
        # What a restart would take back, and the start of a line that has not ended.
        self._held, self._line = bytearray(), bytearray()
        self._opened = self._reopening = False
        self._reader: tuple[threading.Thread, int] | None = None
        self.tail = bytearray()
        # The results of the clients before this one.
        self._earlier: list[objects.Object] = []

    def follow(self, pipe: int) -> None:
        """A new client writes to this pipe. What the last one said as it ended is dropped."""
        self._earlier += filter(None, map(_result_in, bytes(self._held).splitlines()))
        for each in (self._held, self._line, self.tail):
            each.clear()
        self._reopening = self._opened
        ended, end = os.pipe()
        thread = threading.Thread(target=self._read, args=(pipe, ended), daemon=True)
        self._reader = thread, end
        thread.start()

    def drain(self) -> None:
        """The client has ended. A job that it left behind may keep the pipe open for ever."""
        if self._reader:
            (thread, end), self._reader = self._reader, None
            os.close(end)
            thread.join()

    def finish(self) -> bool:
        """False if the caller wanted the rest, and it could not be written."""
        try:
            lines = bytes(self._held + self._line).splitlines(keepends=True)
            _write(b"".join(map(self._with_totals, lines)))
        except OSError as error:
            return isinstance(error, BrokenPipeError)
        return True

    def _with_totals(self, line: bytes) -> bytes:
        """The client carries only the cost over a resume."""
        if not (self._earlier and (result := _result_in(line))):
            return line
        for name in result.keys() & _TOTALS:
            for earlier in reversed(self._earlier):
                result[name] = _sum(earlier.get(name), result[name])
        whole = [*json.loads(line)[:-1], result] if line.startswith(b"[") else result
        return objects.dumps(whole) + b"\n"

    def _read(self, pipe: int, ended: int) -> None:
        try:
            while pipe in select.select([pipe, ended], [], [])[0]:
                if not (block := os.read(pipe, _BLOCK_BYTES)):
                    return
                self._take(block)
        except OSError:
            return  # a terminal's output has ended, or the caller has left
        finally:
            os.close(pipe)
            os.close(ended)

    def _take(self, block: bytes) -> None:
        self.tail += block
        del self.tail[:-_TAIL_BYTES]
        if self._manner == AT_ONCE:
            _write(block)
        elif self._manner == AT_END:
            self._held += block
        else:
            for piece in block.splitlines(keepends=True):
                self._line += piece
                if piece.endswith(b"\n"):
                    self._take_line(bytes(self._line))
                    self._line.clear()

    def _take_line(self, line: bytes) -> None:
        message = objects.loads(line)
        kind, opens = message.get("type"), message.get("subtype") == "init"
        failed = kind == "assistant" and bool(message.get("error"))
        replies = kind in ("assistant", "stream_event") and not message.get("parent_tool_use_id")
        refused = objects.as_object(message.get("rate_limit_info")).get("status") == "rejected"
        empty = kind == "result" and not (message.get("is_error") or message.get("num_turns"))
        # A resumed client opens again, and may end an empty turn before it takes the prompt.
        if self._reopening and (kind == "system" or empty):
            return
        if kind == "result" or refused or failed or (opens and self._held):
            self._held += line
            return
        self._opened |= opens
        # Only a reply to the main thread shows that what was held was not the end of the run.
        if replies:
            line, self._reopening = bytes(self._held) + line, False
            self._held.clear()
        _write(line)


def _result_in(line: bytes) -> objects.Object:
    """With `--verbose`, the json format is a list that ends in the result."""
    found = objects.loads(b'{"all":%s}' % line).get("all")
    last = objects.as_object(found[-1] if isinstance(found, list) and found else found)
    return last if last.get("type") == "result" else {}


def _sum(earlier: object, later: object) -> object:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {name: _sum(earlier.get(name), value) for name, value in later.items()}
    if isinstance(earlier, list) and isinstance(later, list):
        return earlier + later
    return earlier + later if type(earlier) is int and type(later) is int else later


def _write(data: bytes | bytearray) -> None:
    while data:
        # The caller may have made the descriptor non-blocking.
        select.select([], [1], [])
        data = data[os.write(1, data) :]
