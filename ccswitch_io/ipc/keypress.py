"""Whether a key has reached a terminal, told by its access time.

A launch's file has the access time as it was left (`read_ns`), when the last key came (`key_ms`),
and whether a prompt has followed that key (`prompted`). The hooks and the look both keep it up.
"""

from __future__ import annotations

import fcntl
import os
import time

from ccswitch_io.ipc import mailbox, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    from ccswitch_io.base.objects import Object

# Linux moves the time only in steps of this long, so it is set back by more than that.
_STEP_MS = 8000
_BACK_NS = 20 * 10**9
# How long a client may take to draw its first screen, or a dialog.
_DRAW_S = 10
# From then, how soon its terminal's answers begin, how far apart they are, and when they must end.
_ANSWERS_BEGIN_S, _ANSWERS_PAUSE_S, _ANSWERS_END_S = 2.0, 0.5, 3.0
_POLL_S, _DIALOG_POLL_S = 0.02, 0.1


def _path(launch: str) -> str:
    return f"{launch}/{mailbox.KEYS}"


def _alone(launch: str) -> BinaryIO:
    """Locked until closed. One process would take another's setting back for an old key."""
    lock = open(f"{_path(launch)}.lock", "ab")  # noqa: SIM115 (the caller closes it)
    fcntl.flock(lock, fcntl.LOCK_EX)
    return lock


def _set_back(launch: str, terminal: str, known: Object) -> Object:
    os.utime(terminal, ns=(time.time_ns() - _BACK_NS, os.stat(terminal).st_mtime_ns))
    known = {**known, "read_ns": os.stat(terminal).st_atime_ns}
    mailbox.write(_path(launch), known)
    return known


def begin(launch: str, terminal: str, *, used: bool) -> None:
    """Called when the input box is known to be empty. With `used`, keys have come before."""
    try:
        with _alone(launch):
            _set_back(launch, terminal, {"used": used})
    except OSError:
        return  # the screen is then the only witness


def collect(launch: str, terminal: str, *, at_a_prompt: bool = False) -> Object:
    """The file, with any new key noted in it. Empty if the terminal's keys are not watched."""
    try:
        with _alone(launch):
            return _collect(launch, terminal, at_a_prompt=at_a_prompt)
    except OSError:
        return {}


def glance(launch: str, terminal: str) -> Object:
    """What `collect` would give, with nothing written."""
    known = mailbox.read(_path(launch))
    return known and {**(_new_key(known, terminal) or known), "read_ns": known["read_ns"]}


def _new_key(known: Object, terminal: str) -> Object:
    if (read_ns := os.stat(terminal).st_atime_ns) == known["read_ns"]:
        return {}
    # More keys may have followed within the step, so it counts as late as it could be.
    step_end_ms = (read_ns // 10**6 // _STEP_MS + 1) * _STEP_MS
    return {"key_ms": min(step_end_ms, mailbox.now_ms())}


def _collect(launch: str, terminal: str, *, at_a_prompt: bool) -> Object:
    if not (known := mailbox.read(_path(launch))):
        return {}
    if key := _new_key(known, terminal):
        return _set_back(launch, terminal, {**key, "prompted": at_a_prompt})
    if at_a_prompt and not known.get("prompted"):
        mailbox.write(_path(launch), known := {**known, "prompted": True})
    return known


def pass_over_answers(launch: str, terminal: str) -> None:
    """Called as a client starts. It asks its terminal some questions, and reads the answers."""

    def forget() -> None:
        started_s = drawn_s = last_s = time.monotonic()
        limit_s, answered = drawn_s + _DRAW_S, False
        while (now_s := time.monotonic()) < min(limit_s, drawn_s + _ANSWERS_END_S):
            with _alone(launch):
                if os.path.exists(f"{launch}/{mailbox.ANSWERED}"):
                    return
                known = mailbox.read(_path(launch))
                if os.stat(terminal).st_atime_ns != known["read_ns"] or "key_ms" in known:
                    _set_back(launch, terminal, {"forgot_ms": mailbox.now_ms()})
                    last_s, answered = now_s, True
            # A machine that is slow to draw is as slow between two answers.
            pause_s = _ANSWERS_PAUSE_S + drawn_s - started_s
            # It asks as it first draws, which is when the status line first runs.
            if not os.path.exists(f"{launch}/{mailbox.METER}"):
                drawn_s = last_s = now_s
            elif now_s - last_s > (pause_s if answered else _ANSWERS_BEGIN_S):
                return
            time.sleep(_POLL_S)

    spawn.aside(forget)


def end_answers(launch: str) -> None:
    """Called at a typed prompt. The answers were ahead of its keys, so what follows is typed."""
    if not os.path.exists(mark := f"{launch}/{mailbox.ANSWERED}"):
        mailbox.write(mark, {})


def pass_over_dialog(launch: str, terminal: str, registry: str) -> None:
    """Called as a dialog opens. The keys that answer it leave nothing in the input box."""
    before = collect(launch, terminal)

    def is_open() -> bool:
        return mailbox.read(registry).get("status") == "waiting"

    def forget() -> None:
        limit_s = time.monotonic() + _DRAW_S
        while not is_open():
            if time.monotonic() > limit_s or collect(launch, terminal) != before:
                return
            time.sleep(_POLL_S)
        while is_open() and os.path.exists(terminal) and os.path.exists(_path(launch)):
            time.sleep(_DIALOG_POLL_S)
        with _alone(launch):
            _set_back(launch, terminal, before)

    if before:
        spawn.aside(forget)
