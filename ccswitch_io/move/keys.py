"""Keeps the keys that a person presses during a restart.

A client that is starting drops Esc and Enter, exits at Ctrl-C, and clears the text if it has a
prompt to send. So the terminal is set to hold keys back until the client is ready for them.

A client that is ending throws away whatever the terminal holds. So until it has gone, keys are
read here. They are shown to the person afterwards, since ccswitch never types.
"""

import contextlib
import os
import re
import termios
import time
from collections.abc import Callable

from ccswitch_io.keeper import terminal

Check = Callable[[], bool]

POLL_S = 0.002
# A client that is not ready by then may be asking a question.
_PATIENCE_S = 5
# A wrapper may take this long to start the client.
_START_S = 120
# A terminal reports no input until it has this many bytes, and can be asked for no more.
_HELD_BYTES = 255
_LOCAL, _KEYS = 3, 6
_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|O.|[\]P_].*?(\x07|\x1b\\))", re.DOTALL)
# Esc and Ctrl-C, as terminals send them to a client that has asked for longer codes.
_STOP = re.compile(r"\x1b\[(27(;1)?u|99;5u|27;5;99~)")


def _holding(modes: "terminal.Modes") -> "terminal.Modes":
    keys = [*modes[_KEYS]]
    keys[termios.VMIN], keys[termios.VTIME] = _HELD_BYTES, 0
    return [*modes[:_KEYS], keys]


class Taken:
    """The keys that were read here, and so reach no client."""

    def __init__(self) -> None:
        self._modes, self._bytes = terminal.modes(), b""
        self._fd: int | None = None
        with contextlib.suppress(OSError):
            name = "/dev/tty" if terminal.front() else os.ttyname(terminal.FD)
            self._fd = os.open(name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)

    def take(self) -> None:
        """Called often: the client sets the terminal back as it ends."""
        if self._modes and terminal.modes() != (held := _holding(self._modes)):
            terminal.set_modes(held)
        with contextlib.suppress(OSError):
            self._bytes += os.read(self._fd, 4096) if self._fd is not None else b""

    def _plain(self) -> str:
        return _SEQUENCE.sub("", _STOP.sub("\x03", self._bytes.decode(errors="replace")))

    @property
    def said_stop(self) -> bool:
        return "\x1b" in self._plain() or "\x03" in self._plain()

    @property
    def report(self) -> str:
        """A sentence for the person, if there was any text."""
        text = ""
        for key in self._plain():
            text = text[:-1] if key in "\x7f\b" else text + (key if key.isprintable() else " ")
        return f"While it restarted you typed: {text.strip()}" if text.strip() else ""


def hold_until(is_ready: Check, is_up: Check, show: Callable[[str], None]) -> None:
    """Called just before this process becomes the client. A detached one does the holding.

    If the client is not even up in time, the keys are taken, and given to `show`.
    """
    client = os.getpid()
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        if os.fork() == 0:
            _hold(client, is_ready, is_up, show)
    finally:
        os._exit(0)


def _hold(client: int, is_ready: Check, is_up: Check, show: Callable[[str], None]) -> None:
    def is_in_front() -> bool:
        os.kill(client, 0)  # raises once it has ended, and the terminal is someone else's
        return terminal.front() in (None, os.getpgrp())

    raw, deadline = None, time.monotonic() + _START_S
    while not is_ready() and is_in_front() and time.monotonic() < deadline:
        modes = terminal.modes()
        if modes and not modes[_LOCAL] & termios.ICANON and modes != _holding(modes):
            terminal.set_modes(_holding(modes))
            deadline, raw = deadline if raw else time.monotonic() + _PATIENCE_S, modes
        time.sleep(POLL_S)
    if raw and is_in_front() and terminal.modes() == _holding(raw):
        taken = Taken()
        if not is_up():
            taken.take()  # they were not meant as the answer to a question
        terminal.set_modes(raw)
        if taken.report:
            show(taken.report)
