"""Whether a key has reached a terminal, which the terminal's access time shows.

The hooks and a move's look both keep the launch's `KEYS` file up to date. Input that leaves nothing
in the input box is passed over: the terminal's own answers, and the keys that answer a dialog.
"""

from __future__ import annotations

import fcntl
import os
import time

from ccswitch_io.base import clock, files
from ccswitch_io.ipc import mailbox, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    from ccswitch_io.ipc.mailbox import Keys

# Linux moves the time only in steps of this long, so it is set back by more than that.
_STEP_MS = 8000
_BACK_NS = 20 * 10**9
# How long a client may take to draw its first screen, or a dialog.
_DRAW_S = 10
# From then, how soon its terminal's answers begin, how far apart they are, and when they must end.
_ANSWERS_BEGIN_S, _ANSWERS_PAUSE_S, _ANSWERS_END_S = 2.0, 0.5, 3.0
_POLL_S, _SLOW_POLL_S = 0.02, 0.1
# How long the screen may trail a key.
_TRAIL_MS = 1500
_TMUX_S = 2


def _alone(launch: str) -> BinaryIO:
    """Takes the lock on `KEYS`, without which another process's `_set_back` looks like a key."""
    lock = open(f"{mailbox.KEYS.path(launch)}.lock", "ab")  # noqa: SIM115 (the caller closes it)
    fcntl.flock(lock, fcntl.LOCK_EX)
    return lock


def _set_back(launch: str, terminal: str, known: Keys) -> Keys:
    os.utime(terminal, ns=(time.time_ns() - _BACK_NS, os.stat(terminal).st_mtime_ns))
    known = {**known, "read_ns": os.stat(terminal).st_atime_ns}
    mailbox.KEYS.write(launch, known)
    return known


def begin(launch: str, terminal: str, *, used: bool) -> None:
    """Starts watching keys, with the input box empty. With `used`, keys have come before."""
    try:
        with _alone(launch):
            _set_back(launch, terminal, {"used": used})
    except OSError:
        return  # the screen is then the only witness


def collect(launch: str, terminal: str, *, at_a_prompt: bool = False) -> Keys:
    """Notes any new key, and returns all that is known. Empty if keys are not watched."""
    try:
        with _alone(launch):
            return _collect(launch, terminal, at_a_prompt=at_a_prompt)
    except OSError:
        return {}


def glance(launch: str, terminal: str) -> Keys:
    """Like `collect`, but it writes nothing."""
    known = mailbox.KEYS.read(launch)
    return known and {**(_new_key(known, terminal) or known), "read_ns": known["read_ns"]}


def _new_key(known: Keys, terminal: str) -> Keys:
    if (read_ns := os.stat(terminal).st_atime_ns) == known["read_ns"]:
        return {}
    # More keys may have followed within the step, so it counts as late as it could be.
    step_end_ms = (read_ns // 10**6 // _STEP_MS + 1) * _STEP_MS
    return {"key_ms": min(step_end_ms, clock.now_ms())}


def _collect(launch: str, terminal: str, *, at_a_prompt: bool) -> Keys:
    if not (known := mailbox.KEYS.read(launch)):
        return {}
    if key := _new_key(known, terminal):
        return _set_back(launch, terminal, {**key, "prompted": at_a_prompt})
    if at_a_prompt and not known.get("prompted"):
        known["prompted"] = True
        mailbox.KEYS.write(launch, known)
    return known


def pass_over_answers(launch: str, terminal: str) -> None:
    """Keeps the terminal's answers to a starting client from counting as keys."""

    def forget() -> None:
        started_s = drawn_s = last_s = time.monotonic()
        limit_s, answered = drawn_s + _DRAW_S, False
        while (now_s := time.monotonic()) < min(limit_s, drawn_s + _ANSWERS_END_S):
            with _alone(launch):
                if mailbox.ANSWERED.exists(launch):
                    return
                known = mailbox.KEYS.read(launch)
                if os.stat(terminal).st_atime_ns != known["read_ns"] or "key_ms" in known:
                    _set_back(launch, terminal, {"forgot_ms": clock.now_ms()})
                    last_s, answered = now_s, True
            # A machine that is slow to draw is as slow between two answers.
            pause_s = _ANSWERS_PAUSE_S + drawn_s - started_s
            # It asks as it first draws, which is when the status line first runs.
            if not mailbox.METER.exists(launch):
                drawn_s = last_s = now_s
            elif now_s - last_s > (pause_s if answered else _ANSWERS_BEGIN_S):
                return
            time.sleep(_POLL_S)

    spawn.aside(forget)


def end_answers(launch: str) -> None:
    """Notes that a prompt was typed, after which no input is an answer of the terminal's."""
    if not mailbox.ANSWERED.exists(launch):
        mailbox.ANSWERED.write(launch, {})


def pass_over_dialog(launch: str, terminal: str, registry: str) -> None:
    """Keeps the keys that answer an opening dialog from counting, since they leave no draft."""
    before = collect(launch, terminal)

    def is_open() -> bool:
        return files.read_object(registry).get("status") == "waiting"

    def forget() -> None:
        limit_s = time.monotonic() + _DRAW_S
        while not is_open():
            if time.monotonic() > limit_s or collect(launch, terminal) != before:
                return
            time.sleep(_POLL_S)
        while is_open() and os.path.exists(terminal) and mailbox.KEYS.exists(launch):
            time.sleep(_SLOW_POLL_S)
        with _alone(launch):
            _set_back(launch, terminal, before)

    if before:
        spawn.aside(forget)


def keep_screen(launch: str) -> bool:
    """Saves the screen after a key, since the wall's menu may soon cover the box. True if saved."""
    watch = mailbox.WATCH.read(launch)
    if not (terminal := watch.get("terminal")):
        return False
    keys, capture = collect(launch, terminal), watch.get("capture")
    # What was taken for the terminal's answers may have been typed.
    key_ms = keys.get("key_ms") or keys.get("forgot_ms")
    if not (key_ms and capture) or mailbox.SCREEN.read(launch).get("keys") == keys:
        return False
    if not (shown := _screen_with_a_box(capture)):
        return False
    is_drawn = clock.now_ms() - key_ms > _TRAIL_MS
    mailbox.SCREEN.write(launch, {"keys": keys if is_drawn else None, "screen": shown})
    return True


def keep_what_comes_back(launch: str) -> None:
    """Saves the screen just after a prompt, when any stashed draft comes back into the box."""
    spawn.aside(
        lambda: clock.until(lambda: not keep_screen(launch), _TRAIL_MS / 1000, _SLOW_POLL_S)
    )


def _screen_with_a_box(capture: list[str]) -> str | None:
    from ccswitch_io.base import commands
    from ccswitch_io.errors import Problem
    from ccswitch_io.terminal import screen

    try:
        shown = commands.output(capture, timeout_s=_TMUX_S)
    except (OSError, Problem):
        return None
    return None if screen.read(shown).draft is None else shown
