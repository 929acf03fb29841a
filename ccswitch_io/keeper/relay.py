"""The keeper's thread that stands between a headless client and its caller.

It moves whole lines between the pipes and an `Output`, and asks the core whenever that holds
something back. It never waits for one pipe, so a side that does not read cannot block the other.
"""

from __future__ import annotations

import contextlib
import os
import queue
import select
import termios
import threading

from ccswitch_core import hook_rules
from ccswitch_io.base import clock
from ccswitch_io.hook import question
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.keeper import signals
from ccswitch_io.keeper.frames import Frames
from ccswitch_io.keeper.output import EXIT, MESSAGE, Output
from ccswitch_io.keeper.stream import Stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from ccswitch_io.base.objects import Object

# What is relayed: a job's text or json, a job's frames, or a program's stream in both directions.
WHOLE, FRAMES, STREAM = "whole", "frames", "stream"
_BLOCK_BYTES = 256 * 1024
# A step is started this often while none is on its way, and this many times, before we give up.
_RETRY_MS, _STARTS = 3000, 4


def pipes(manner: str) -> tuple[list[int], dict[int, int]]:
    """Makes a client's pipes. Returns the relay's ends, and the client's by descriptor number."""
    # A client whose output is no terminal repeats its errors.
    reader, writer = os.openpty() if os.isatty(1) else os.pipe()
    if os.isatty(writer):
        modes = termios.tcgetattr(writer)
        modes[1] &= ~termios.OPOST
        termios.tcsetattr(writer, termios.TCSANOW, modes)
    if manner != STREAM:
        return [reader], {1: writer}
    its_input, our_output = os.pipe()
    return [reader, our_output], {0: its_input, 1: writer}


def _caller_has_gone() -> bool:
    watched = select.poll()
    watched.register(1, select.POLLOUT)
    return any(flags & (select.POLLERR | select.POLLHUP) for _, flags in watched.poll(0))


class _Lines:
    """A descriptor that is read in whole lines, of any length."""

    def __init__(self, fd: int | None) -> None:
        self.fd, self._rest = fd, bytearray()

    def read(self) -> bytes | None:
        """The whole lines that have come, or None once the descriptor has ended."""
        block = b""
        with contextlib.suppress(OSError):  # a terminal ends in an error
            block = os.read(self.fd or 0, _BLOCK_BYTES)
        if not block:
            return None
        end = block.rfind(b"\n") + 1
        if not end:
            self._rest += block
            return b""
        lines, self._rest = b"".join((self._rest, block[:end])), bytearray(block[end:])
        return lines

    def end(self) -> bytes:
        if self.fd:
            os.close(self.fd)
        rest, self.fd, self._rest = bytes(self._rest), None, bytearray()
        return rest


class Relay:
    """The relay's thread. The keeper's main thread calls `follow`, `client_ended` and `finish`."""

    def __init__(self, plan: Object) -> None:
        self.manner, launch = plan["output"], plan["launch"]
        self._output = (
            Stream(launch, confirms_settings=plan["confirms_settings"])
            if self.manner == STREAM
            else (Frames if self.manner == FRAMES else Output)(launch)
        )
        self._caller = _Lines(0 if self.manner == STREAM else None)
        self._attach(plan["pipes"])
        self._orders = queue.SimpleQueue["Callable[[], None]"]()
        self._woken, self._wake = os.pipe()
        self._asked: question.Question | None = None
        self._about: str | None = None
        self._starts, self._retry_ms, self._told = 0, 0, ""
        # Locked while a stream's failed turn is held.
        self._unsettled: int | None = None
        self._code: int | None = None
        self._finishing = False
        # The client has ended, and no other will follow it.
        self.is_over = False
        # The core has found that the latest result stopped short of its task.
        self._stopped_short = self._unwritten = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def has_failed(self) -> bool:
        """True if the session must not end with status 0, whatever its client gave."""
        return self._unwritten or self._stopped_short or bool(self._output.result.get("is_error"))

    @property
    def why_stopped(self) -> str | None:
        """Why the last prompt was turned away, for which the client reports success."""
        ours = mailbox.TURNED_AWAY.read(self._output.launch).get("why")
        return ours or self._output.why_stopped

    def new_pipes(self) -> tuple[list[int], dict[int, int]]:
        return pipes(self.manner)

    def follow(self, launch: str, ends: list[int]) -> None:
        self._tell(lambda: self._follow(launch, ends))

    def client_ended(self, code: int) -> None:
        """Reports the client's end. The keeper is nudged at `is_over`, or when a move begins."""
        self._tell(lambda: self._client_ended(code))

    def finish(self) -> None:
        """Returns once the caller has all that there is."""
        self._tell(self._finish)
        self._thread.join()

    def _tell(self, order: Callable[[], None]) -> None:
        self._orders.put(order)
        os.write(self._wake, b".")

    # The pipes

    def _attach(self, ends: list[int]) -> None:
        for fd in ends:
            os.set_inheritable(fd, False)
        self._client, self._input = _Lines(ends[0]), ends[1] if ends[1:] else None
        if self._input:
            os.set_blocking(self._input, False)

    def _run(self) -> None:
        try:
            self._relay()
        except Exception as error:  # noqa: BLE001 (both sides would otherwise wait for ever)
            self.say(f"this session ends, since its relay has failed: {error!r}")
            self._unwritten = self.is_over = True
            self._client.end()
            self._close_input()
            signals.send(os.getpid(), signals.NUDGE)

    def _relay(self) -> None:
        output = self._output
        while output.to_caller or not self._finishing:
            # A side is read only once the other has taken most of what it said.
            sources = [(self._client.fd, output.to_caller), (self._caller.fd, output.to_client)]
            readers = [fd for fd, owed in sources if fd is not None and len(owed) < _BLOCK_BYTES]
            sinks = [(1, output.to_caller), (self._input, output.to_client)]
            writers = [fd for fd, owed in sinks if fd and owed]
            waits = self._asked or output.is_moving
            poll_s = self._asked.poll_s if self._asked else question.POLL_S if waits else None
            readable, writable, _ = select.select([self._woken, *readers], writers, [], poll_s)
            if readable or waits:
                self._look_for_a_move()
            if self._client.fd in readable:
                self._read_client()
            if self._caller.fd in readable:
                self._read_caller()
            if self._woken in readable:
                os.read(self._woken, 1)
                self._orders.get()()
            if 1 in writable:
                self._write_to_caller()
            self._attend()
            self._write_to_client()

    def _read_client(self) -> None:
        if lines := self._client.end() if (found := self._client.read()) is None else found:
            self._output.from_client(lines)

    def _read_caller(self) -> None:
        found = self._caller.read()
        if lines := self._caller.end() if found is None else found:
            self._output.from_caller(lines if lines.endswith(b"\n") else lines + b"\n")
        if found is None:
            self._output.from_caller(b"")

    def _write_to_caller(self) -> None:
        """Writes what the caller can take, in small pieces: its descriptor must stay blocking."""
        owed = self._output.to_caller
        try:
            while owed and select.select([], [1], [], 0)[1]:
                del owed[: os.write(1, owed[: select.PIPE_BUF])]
        except OSError as error:
            self._unwritten |= not isinstance(error, BrokenPipeError)
            owed.clear()
            self._client.end()  # so the client finds out too

    def _write_to_client(self) -> None:
        owed = self._output.to_client
        try:
            if self._input and owed:
                del owed[: os.write(self._input, owed[:_BLOCK_BYTES])]
        except BlockingIOError:
            return
        except OSError:
            owed.clear()
        if self._output.has_no_more_input and not owed:
            self._close_input()
        if not self._input:
            owed.clear()

    def _close_input(self) -> None:
        if self._input:
            os.close(self._input)
        self._input = None

    def _drain(self) -> None:
        """Reads an ended client's last output, without waiting for a child that holds the pipe."""
        self._look_for_a_move()
        while self._client.fd and select.select([self._client.fd], [], [], 0)[0]:
            self._read_client()
        if rest := self._client.end():
            self._output.from_client(rest)
        self._close_input()

    # The keeper's orders

    def _follow(self, launch: str, ends: list[int]) -> None:
        self._drain()
        self._ask_about(None)
        self._output.follow(launch)
        self._attach(ends)
        self._code, self._told, self._stopped_short = None, "", False

    def _client_ended(self, code: int) -> None:
        self._drain()
        self._code = code

    def _finish(self) -> None:
        self._drain()
        self._ask_about(None)
        self._output.release()
        self._finishing = self.is_over = True

    # The core

    def _look_for_a_move(self) -> None:
        output = self._output
        was_moving = output.is_moving
        output.is_moving = mailbox.MOVING.exists(output.launch)
        if output.is_moving and self._code is not None:
            signals.send(os.getpid(), signals.NUDGE)
        elif was_moving and not (output.is_moving or output.is_unjudged):
            output.release()  # the move has been given up

    def _attend(self) -> None:
        """Asks about what is held, and lets it go once no move is coming."""
        output = self._output
        if self.is_over or output.is_moving:
            return
        about = output.asks_about if self._code is None else EXIT
        try:
            if about != self._about:
                self._ask_about(about if about and self._is_worth_asking(about) else None)
            if about is None or (self._asked and self._must_wait(self._asked)):
                return
        except (OSError, KeyError):
            pass  # ccswitch's files are gone, or the disk is full
        self._look_for_a_move()
        if not output.is_moving:
            self._let_go(about)

    def _is_worth_asking(self, about: str) -> bool:
        launch = self._output.launch
        if about == MESSAGE:
            hint = mailbox.HINT.read(launch)
            figures = mailbox.METER.read(launch)
            asks = hint and hook_rules.asks_at_message(figures, hint, clock.now_ms())
            is_heard = asks and not question.is_muted(launch)
            return bool(is_heard) and spawn.can_step(mailbox.state_of(launch))
        # A move that no hook has confirmed needs a step while the session still runs.
        unconfirmed = mailbox.is_unstarted(launch)
        signs = (file.exists(launch) for file in (mailbox.HINT, mailbox.NOTICE, mailbox.CLIENT))
        if not (launch.endswith(".1") or any(signs)):
            return False  # its successor has failed, so the core does not know this launch
        is_open = (
            self._output.is_unjudged or unconfirmed or (self._code and not self._stopped_short)
        )
        return bool(is_open) and spawn.can_step(mailbox.state_of(launch))

    def _ask_about(self, about: str | None) -> None:
        asked, launch = self._asked, self._output.launch
        self._asked, self._about, self._starts, self._retry_ms = None, about, 0, _RETRY_MS
        if self._unsettled is not None:
            os.close(self._unsettled)
            self._unsettled = None
        if asked:
            with contextlib.suppress(OSError):
                asked.close()
        if about not in (None, MESSAGE):
            self._note_failure()
        if about:
            self._asked = question.Question(launch, {"relayed": about})

    def _note_failure(self) -> None:
        """Saves the failure for the step. In the text format only the exit status shows one."""
        result = self._output.result
        said: mailbox.Printed = {}
        if result.get("is_error", self._code):
            said = {"text": str(result.get("result"))[:400], "api_error": result.get("api_error")}
        locks = self.manner == STREAM
        lock = mailbox.PRINTED.write(self._output.launch, said, hold_open=locks)
        self._unsettled = lock if locks else None

    def _must_wait(self, asked: question.Question) -> bool:
        order = asked.order()
        if self._about == MESSAGE:
            if order == "unanswered":
                asked.mute()
            return order == "wait"
        if asked.answer is None:
            # A step that is waiting for the lock keeps another from starting, for any time.
            if asked.waited_ms > self._retry_ms:
                self._retry_ms = asked.waited_ms + _RETRY_MS
                self._starts += spawn.step_for(asked.launch)
            return self._starts < _STARTS
        if order == "wait" and asked.answer.get("why"):
            if not self._told:
                self.say(f"{asked.answer['why']}; waiting")
            return not _caller_has_gone()
        return order == "wait"

    def _let_go(self, about: str | None) -> None:
        asked, what = self._asked, "turn" if self.manner == STREAM else "job"
        answer: Mapping[str, object] = (asked and asked.answer) or {}
        failed = bool(answer.get("failed"))
        self._output.release(failed=failed)
        self._write_to_caller()
        if asked and about != MESSAGE and not answer:
            state = mailbox.state_of(asked.launch)
            self.say(f"this {what} could not be checked: no step has answered (see {state})")
        elif answer.get("why"):
            self.say(f"this {what} cannot be continued: {answer['why']}")
        self._ask_about(None)
        self._stopped_short |= failed and self.manner != STREAM
        if about == EXIT:
            self.is_over = True
            signals.send(os.getpid(), signals.NUDGE)

    def say(self, text: str) -> None:
        self._told = text
        with contextlib.suppress(OSError):
            os.write(2, f"ccswitch: {text}\n".encode(errors="replace"))
