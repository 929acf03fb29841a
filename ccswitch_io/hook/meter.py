"""Keeps a launch's meter, and starts a step when a new reading may call for one."""

from __future__ import annotations

import os

from ccswitch_core import hook_rules
from ccswitch_io.base.clock import now_ms
from ccswitch_io.base.objects import as_object
from ccswitch_io.client import status_line
from ccswitch_io.client.status_line import short
from ccswitch_io.ipc import mailbox, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object
    from ccswitch_io.ipc.mailbox import Meter


def take(launch: str, payload: Object) -> tuple[Meter, bool]:
    """Notes a status line's input. Returns the meter, and whether a reply brought new figures."""
    old, chosen = mailbox.METER.read(launch), status_line.choices(payload)
    new: Meter = {
        **old,
        **chosen,
        "first": old.get("first", chosen),
        **status_line.progress(payload),
    }
    windows = status_line.windows(as_object(payload.get("rate_limits")))
    # Another conversation has a count of its own.
    same = old.get("conversation", 0) == new["conversation"]
    if fresh := _reading(launch, old, windows, new["api_ms"] - old["api_ms"] if same else 0):
        new |= fresh
        open(f"{launch}/{mailbox.UNREAD}", "wb").close()
    if new != old:
        mailbox.METER.write(launch, new)
    return new, bool(fresh)


def take_from_stream(launch: str, limits: Object, age_ms: int) -> tuple[Meter, bool]:
    """Like `take`, for a stream's `rate_limit_event`, whose request began `age_ms` ago.

    The client prints one only when its figures have changed, so no boundary waits for the next.
    """
    meter = mailbox.METER.read(launch)
    if windows := status_line.windows_in_a_stream(limits):
        meter = {**meter, **_reading(launch, meter, windows, max(age_ms, 1)), "silent": True}
        mailbox.METER.write(launch, meter)
    return meter, bool(windows)


def _reading(launch: str, old: Meter, windows: Object, api_grew_ms: int) -> Meter:
    requests = unread(launch)
    return hook_rules.new_reading(old, windows, api_grew_ms, requests, now_ms())  # type: ignore[return-value]


def step_if_due(launch: str, meter: Meter, is_fresh: bool) -> None:
    if is_fresh and hook_rules.reading_starts_step(meter, mailbox.HINT.read(launch), now_ms()):
        spawn.step_for(launch)


def note_silence(launch: str) -> None:
    """Notes that a reading did not come in time, so that no boundary waits until one has come."""
    mailbox.METER.write(launch, {**mailbox.METER.read(launch), "silent": True})


def note_model(launch: str, payload: Object) -> None:
    """Notes the model that the user asked for. A change by the client itself is no choice."""
    asked = short(payload.get("requested_model")) or short(payload.get("to_model"))
    if payload.get("source") == "auto":
        mailbox.MODEL.write(launch, {"asked": mailbox.MODEL.read(launch).get("asked")})
    elif payload["hook_event_name"] == "PostModelSwitch" or _keeps_the_model(launch, payload):
        mailbox.MODEL.write(launch, {"asked": asked})


def _keeps_the_model(launch: str, payload: Object) -> bool:
    """True if a switch leaves the running model as it is, and so has no PostModelSwitch."""
    running = mailbox.METER.read(launch).get("model") or ""
    is_half = "plan" in (short(payload.get("requested_model")) or "") and "sonnet" in running
    return is_half or running == payload.get("to_model")


def unread(launch: str) -> int:
    """How many requests have passed a boundary since the last reading."""
    try:
        return os.stat(f"{launch}/{mailbox.UNREAD}").st_size
    except FileNotFoundError:
        return 1


def count_request(launch: str) -> None:
    with open(f"{launch}/{mailbox.UNREAD}", "ab") as file:
        file.write(b".")
