"""Finds this user's `ccswitch-tick --loop` processes, by their command lines."""

import contextlib
import os
from collections.abc import Iterator

import psutil

_TICKS = {"ccswitch-tick", "ccswitch_io.tick"}


def running() -> Iterator[int]:
    """None is found where the process table cannot be read."""
    with contextlib.suppress(psutil.Error, OSError):
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.uids().real == os.getuid() and _is_a_loop(process.cmdline()):
                    yield process.pid


def _is_a_loop(words: list[str]) -> bool:
    """The tmux or `nohup` that started one has the same words, but is not Python."""
    names = [os.path.basename(word) for word in words]
    return "--loop" in words and "python" in names[0].lower() and not _TICKS.isdisjoint(names)
