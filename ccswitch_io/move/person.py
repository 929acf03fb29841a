"""What a terminal shows of the person at it: their keys, their draft, and their editor."""

import contextlib
import os
import sys
from pathlib import Path
from typing import NamedTuple

import psutil

from ccswitch_io.base import commands, files
from ccswitch_io.base.clock import now_ms
from ccswitch_io.client.registry import Entry
from ccswitch_io.ipc import keypress, mailbox
from ccswitch_io.store.launches import Record

# The hook that notes a prompt's last key runs this long after it, at most.
_HOOK_MS = 2000
# A prompt this soon after the start may have come from the command line.
_ARGUMENT_MS = 5000
_LSOF_S = 5
_TERMINALS = ("/dev/tty", "/dev/pts/")


class Keys(NamedTuple):
    # When the last came, if one has since the person's last prompt.
    last_ms: int = 0
    # Whether this terminal is known to show them.
    show: bool = False
    # The access time that the terminal keeps until the next one.
    read_ns: int = 0
    # It is known that none has come since the launch.
    never: bool = False


def keys(folder: Path, record: Record, entry: Entry | None, human_ms: int, *, writes: bool) -> Keys:
    """`human_ms` dates the person's last prompt for a client whose registry does not."""
    read = keypress.collect if writes else keypress.glance
    if not (known := read(str(folder), record.terminal) if record.terminal else {}):
        return Keys()
    sent_ms = (entry and entry.prompted_ms) or human_ms
    key_ms = known.get("key_ms", 0)
    # The client sends prompts of its own, and those leave the input box as it is.
    spent = known.get("prompted") and key_ms <= sent_ms + _HOOK_MS
    typed = entry is not None and entry.prompted_ms > entry.started_ms + _ARGUMENT_MS
    moved = max(key_ms, known.get("forgot_ms", 0)) >= sent_ms - _HOOK_MS
    # Until a typed prompt has settled it, only Linux is known to show keys.
    show = moved if typed else sys.platform == "linux"
    never = show and not (key_ms or known.get("used"))
    return Keys(0 if spent else key_ms, show, known["read_ns"], never)


def draft_changed_ms(folder: Path, draft: str, *, writes: bool) -> int:
    """Stands in for the last key where the terminal shows none."""
    known = files.read_object(folder / mailbox.DRAFT)
    if known.get("draft") != draft:
        known = {"draft": draft, "at_ms": now_ms()}
        if writes:
            mailbox.write(str(folder / mailbox.DRAFT), known)
    return int(known["at_ms"])


def editor(client: int) -> str | None:
    """A child to which the client has handed the keyboard. Its tools and servers get pipes."""
    gone = (psutil.NoSuchProcess, ProcessLookupError, FileNotFoundError, PermissionError)
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(client)
        for child in process.children():
            with contextlib.suppress(*gone):
                # Not `Process.terminal`, which knows no terminal opened since its first call.
                beside = os.getsid(child.pid) == os.getsid(client)
                # Between fork and exec, any child is a copy of the client, with its input.
                is_other = beside and child.cmdline() != process.cmdline()
                if is_other and _input_of(child.pid).startswith(_TERMINALS):
                    return child.name()
    return None


def _input_of(pid: int) -> str:
    if sys.platform == "linux":
        return os.readlink(f"/proc/{pid}/fd/0")
    listed = commands.run(["/usr/sbin/lsof", "-a", f"-p{pid}", "-d0", "-Fn"], timeout_s=_LSOF_S)
    return listed.stdout.decode(errors="replace").rpartition("\nn")[2].strip()
