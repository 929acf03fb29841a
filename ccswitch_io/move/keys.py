"""Reads the keys that a person presses while the old client ends, since it throws them away.

They are shown to the person afterwards, because ccswitch never types. Keys that come later go to
the new client, however early: nothing is left on the terminal that could keep a key from it.
"""

import contextlib
import os
import re
import threading
import time

from ccswitch_io.keeper import terminal

_RETRY_S = 0.002
_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|O.|[\]P_].*?(\x07|\x1b\\))", re.DOTALL)
# Esc and Ctrl-C, as terminals send them to a client that has asked for longer codes.
_STOP = re.compile(r"\x1b\[(27(;1)?u|99;5u|27;5;99~)")


class Taken:
    """The keys that were read here, and so reach no client."""

    def __init__(self) -> None:
        self._modes, self._bytes = terminal.modes(), b""

    def start(self) -> None:
        """Reads until this process becomes the client. A read that waits is served first."""
        with contextlib.suppress(OSError):
            name = "/dev/tty" if terminal.front() else os.ttyname(terminal.FD)
            fd = os.open(name, os.O_RDONLY | os.O_NOCTTY)
            threading.Thread(target=self._read, args=(fd,), daemon=True).start()

    def _read(self, fd: int) -> None:
        while True:
            # A read fails for the moment in which the terminal passes to another group.
            with contextlib.suppress(OSError):
                self._bytes += os.read(fd, 4096)
            time.sleep(_RETRY_S)

    def keep_raw(self) -> None:
        """Called often: the client sets the terminal back to whole lines as it ends."""
        if terminal.modes() != self._modes:
            terminal.set_modes(self._modes)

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
