"""What a move must know of the person at a terminal: their keys before it, and during it."""

import contextlib
import os
import re
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

from ccswitch_io.base.clock import now_ms
from ccswitch_io.ipc import mailbox
from ccswitch_io.terminal import device, keys

# The hook that notes a prompt's last key runs this long after it, at most.
_HOOK_MS = 2000
_RETRY_S = 0.002
_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|O.|[\]P_].*?(\x07|\x1b\\))", re.DOTALL)
# Esc and Ctrl-C, as terminals send them to a client that has asked for longer codes.
_STOP = re.compile(r"\x1b\[(27(;1)?u|99;5u|27;5;99~)")


class Pressed(NamedTuple):
    # When the last key came, if one has since the person's last prompt.
    last_ms: int = 0
    # This terminal is known to show keys.
    show: bool = False
    # The access time that the terminal keeps until the next key.
    read_ns: int = 0
    # It is known that no key has come since the launch.
    never: bool = False


def pressed(
    launch: Path, terminal: str | None, sent_ms: int, *, typed: bool, writes: bool
) -> Pressed:
    """The keys since the person's last prompt, at `sent_ms`. `typed`: it was surely typed."""
    read = keys.collect if writes else keys.glance
    if not (terminal and (known := read(str(launch), terminal))):
        return Pressed()
    key_ms = known.get("key_ms", 0)
    # The client sends prompts of its own, and those leave the input box as it is.
    spent = known.get("prompted") and key_ms <= sent_ms + _HOOK_MS
    moved = max(key_ms, known.get("forgot_ms", 0)) >= sent_ms - _HOOK_MS
    # Until a typed prompt has settled it, only Linux is known to show keys.
    show = moved if typed else sys.platform == "linux"
    never = show and not (key_ms or known.get("used"))
    return Pressed(0 if spent else key_ms, show, known["read_ns"], never)


def draft_changed_ms(launch: Path, draft: str, *, writes: bool) -> int:
    """When the draft last changed. This stands in for the last key where a terminal shows none."""
    known = mailbox.DRAFT.read(launch)
    if known.get("draft") != draft:
        known = {"draft": draft, "at_ms": now_ms()}
        if writes:
            mailbox.DRAFT.write(launch, known)
    return known["at_ms"]


class Taken:
    """Reads the keys that a person presses while the old client ends, since it throws them away.

    They are shown to the person afterwards, because ccswitch never types. Keys that come later go
    to the new client, however early: nothing is left on the terminal that could keep one from it.
    """

    def __init__(self) -> None:
        self._modes, self._bytes = device.modes(), b""

    def start(self) -> None:
        """Reads until this process becomes the client. The system serves a waiting read first."""
        with contextlib.suppress(OSError):
            name = "/dev/tty" if device.front() else os.ttyname(device.FD)
            fd = os.open(name, os.O_RDONLY | os.O_NOCTTY)
            threading.Thread(target=self._read, args=(fd,), daemon=True).start()

    def _read(self, fd: int) -> None:
        while True:
            # A read fails for the moment in which the terminal passes to another group.
            with contextlib.suppress(OSError):
                self._bytes += os.read(fd, 4096)
            time.sleep(_RETRY_S)

    def keep_raw(self) -> None:
        """Sets the terminal's modes again, since the client changes them as it ends."""
        if device.modes() != self._modes:
            device.set_modes(self._modes)

    def _plain(self) -> str:
        return _SEQUENCE.sub("", _STOP.sub("\x03", self._bytes.decode(errors="replace")))

    @property
    def said_stop(self) -> bool:
        return "\x1b" in self._plain() or "\x03" in self._plain()

    @property
    def report(self) -> str:
        """A sentence that tells the person what they typed, if that was any text."""
        text = ""
        for key in self._plain():
            text = text[:-1] if key in "\x7f\b" else text + (key if key.isprintable() else " ")
        return f"While it restarted you typed: {text.strip()}" if text.strip() else ""
