"""What a hook decides by itself, between steps. The real hook and the simulator both call this.

A hook runs at every tool call, so this loads no module and works on plain JSON objects:

- The `hint` is what the last step left for the launch: see `present.hints`. For each window it
  gives two thresholds. A reading at the `wake` one starts a step. At the `ask` one, a thread that
  reaches a boundary waits there for a step's answer.
- The `meter` is the launch's own: its last `reading`, what a request has lately cost
  (`request_bp`), and whether readings have stopped coming (`silent`).

The figures below are not in `Tuning`, since that takes longer to import than a hook may run.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any, Literal

    Fields = Mapping[str, Any]
    Threshold = Literal["wake", "ask"]
    Order = Literal["wait", "go", "park", "unanswered"]

# The client's names for the windows, which hints use too, and the core's.
WINDOWS = {"five_hour": "five_hour", "seven_day": "week"}
# Subagents' replies do not redraw the status line, so a timer must.
REFRESH_S = 5
# The status line runs about 0.3 s after the main thread's reply, unless another follows first.
STALL_MS = 2000
# With no answer by now no step is working, and asking again at once would only slow the session.
ANSWER_MS = 10_000
MUTE_MS = 60_000
# With no tick running, this many waiting events start a step that clears them.
SPOOL_FULL = 100
_SAME_RESET_MS = 600_000
# The permission modes, narrowest first.
MODES = ("plan", "dontAsk", "default", "acceptEdits", "auto", "bypassPermissions")


def is_wider(mode: str, than: str) -> bool:
    """True if `mode` allows more than the other mode. An unknown mode counts as the widest."""
    known = mode in MODES and than in MODES
    return MODES.index(mode) > MODES.index(than) if known else mode != than


def holder(folders: Sequence[Fields], names: Iterable[str]) -> Fields | None:
    """The pool folder that a place lies in, or the longest if several hold it.

    A place may have several `names`, as through a symlink. The first name that lies in any pool
    decides.
    """
    for name in names:
        holders = [each for each in folders if _holds(each["folder"], name, each["loose"])]
        if holders:
            return max(holders, key=lambda each: (each["folder"].count("/"), len(each["folder"])))
    return None


def _holds(folder: str, name: str, loose: bool) -> bool:
    if loose:
        from unicodedata import normalize

        folder, name = (normalize("NFC", each).casefold() for each in (folder, name))
    return f"{name}/".startswith(f"{folder.rstrip('/')}/")


def new_reading(
    meter: Fields, windows: Fields, api_grew_ms: int, unread: int, now_ms: int
) -> dict[str, Any]:
    """The changes to the meter, if a reply brought these figures. A redraw changes nothing.

    The client's count of API time grows with each reply. `unread` requests were sent since the
    last reading.
    """
    last = meter.get("reading", {})
    # A window also vanishes at its reset, with no reply, so only those that are present count.
    if not windows or (api_grew_ms <= 0 and all(last.get(k) == v for k, v in windows.items())):
        return {}
    # The figures came with the start of the reply. One that is still streaming is not in the
    # count yet, and may have started at any time since the status line's last run.
    age_ms = api_grew_ms if api_grew_ms > 0 else REFRESH_S * 1000 * ("api_ms" in meter)
    at_ms = min(now_ms, max(now_ms - age_ms, last.get("at_ms", 0) + 1))
    costs = _request_costs(meter, windows, max(unread, 1))
    return {"reading": {"at_ms": at_ms, **windows}, "silent": False, "request_bp": costs}


def _request_costs(meter: Fields, windows: Fields, requests: int) -> dict[str, int]:
    """What a request has lately cost in each window. The figure rises at once and falls slowly."""
    costs = dict(meter.get("request_bp", {}))
    for name, window in windows.items():
        last = meter.get("reading", {}).get(name)
        if last and abs((last["resets_ms"] or 0) - (window["resets_ms"] or 0)) <= _SAME_RESET_MS:
            rise_bp = window["used_bp"] - last["used_bp"]
            costs[name] = max(rise_bp // requests, costs.get(name, 0) * 3 // 4)
    return costs


def reading_starts_step(meter: Fields, hint: Fields | None, now_ms: int) -> bool:
    return not hint or hint["wake_on_reading"] or _has_crossed(meter, hint, "wake", now_ms)


def hook_starts_step(hook: str, hint: Fields | None, spooled: int) -> bool:
    """True if this hook should start a step. `spooled` is how many events wait for one."""
    return hook == "failure" or not hint or hint["wake_on_hook"] or spooled >= SPOOL_FULL


def stall_ms(meter: Fields, hint: Fields, unread: int, now_ms: int, *, subagent: bool) -> int:
    """How long a thread at a boundary waits for the next reading before it goes on.

    Quick tools and subagents outrun the status line. So it waits if the requests that no reading
    has shown yet could have reached the `ask` threshold.
    """
    if hint["hold"] or not unread or meter.get("silent"):
        return 0
    if "reading" not in meter and all(hint[name]["used_bp"] is None for name in WINDOWS):
        # Nothing is known, so it waits if the status line has run at all.
        near = bool(meter)
    else:
        near = any(_may_reach_ask(meter, hint, name, unread, now_ms, subagent) for name in WINDOWS)
    return STALL_MS + subagent * REFRESH_S * 1000 if near else 0


def _may_reach_ask(
    meter: Fields, hint: Fields, name: str, unread: int, now_ms: int, subagent: bool
) -> bool:
    used_bp, ask_bp = best_figure(meter, hint, name, now_ms), _threshold(hint, name, "ask", now_ms)
    request_bp: int = hint[name]["request_bp"]
    if (measured_bp := meter.get("request_bp", {}).get(WINDOWS[name])) is not None:
        # A subagent's stall is long, so it goes more by what its requests have really cost.
        request_bp = max(2 * measured_bp, request_bp // 4 if subagent else request_bp)
    return used_bp is not None and ask_bp is not None and used_bp + unread * request_bp >= ask_bp


def asks_at_boundary(meter: Fields, hint: Fields, now_ms: int) -> bool:
    """Whether the thread must ask a step before it sends its next request."""
    return hint["hold"] or _has_crossed(meter, hint, "ask", now_ms)


def asks_at_prompt(meter: Fields, hint: Fields, now_ms: int) -> bool:
    """Whether a prompt that begins a turn must ask a step before its first request."""
    return bool(hint.get("hold_prompt")) or _has_crossed(meter, hint, "ask", now_ms)


def asks_at_message(meter: Fields, hint: Fields, now_ms: int) -> bool:
    """Whether the relay must ask a step before it gives an idle client a program's prompt."""
    return bool(hint.get("hold_message")) or _has_crossed(meter, hint, "wake", now_ms)


def is_muted(unanswered_ms: int, now_ms: int) -> bool:
    """True if a question has lately gone unanswered, so that the hook should ask no other."""
    return 0 <= now_ms - unanswered_ms < MUTE_MS


def order(
    answer: Fields | None, answered: bool, since_ms: int, waited_ms: int, now_ms: int
) -> Order:
    """What a thread does after it has asked a step.

    `answered` is whether it had an answer before.
    """
    if answer is None:
        return "go" if answered else "unanswered" if waited_ms >= ANSWER_MS else "wait"
    if answer["park"]:
        return "park"
    # The clock may be set back, and then only the time that has passed ends a hold.
    return "go" if max(now_ms, since_ms + waited_ms) >= answer["until_ms"] else "wait"


def best_figure(meter: Fields, hint: Fields, name: str, now_ms: int) -> int | None:
    """The use of a window: the hint's figure, or the launch's own if that is newer and higher."""
    reading = meter.get("reading", {})
    own_bp, hint_bp = _figure(reading.get(WINDOWS[name]), now_ms), _figure(hint[name], now_ms)
    if own_bp is None or hint_bp is None:
        return hint_bp if own_bp is None else own_bp
    return hint_bp if reading["at_ms"] <= hint["read_ms"] else max(own_bp, hint_bp)


def _figure(window: Fields | None, now_ms: int) -> int | None:
    return window["used_bp"] if window and (window["resets_ms"] or now_ms + 1) > now_ms else None


def _threshold(hint: Fields, name: str, which: Threshold, now_ms: int) -> int | None:
    window = hint[name]
    has_reset = window["resets_ms"] is not None and window["resets_ms"] <= now_ms
    threshold_bp: int | None = window[f"first_{which}_bp" if has_reset else f"{which}_bp"]
    return threshold_bp


def _has_crossed(meter: Fields, hint: Fields, which: Threshold, now_ms: int) -> bool:
    for name in WINDOWS:
        used_bp, threshold_bp = (
            best_figure(meter, hint, name, now_ms),
            _threshold(hint, name, which, now_ms),
        )
        if used_bp is not None and threshold_bp is not None and used_bp >= threshold_bp:
            return True
    return False
