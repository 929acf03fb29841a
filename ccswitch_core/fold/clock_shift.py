"""Keeps dates in order when the machine's clock is set back.

What the old clock dated would then lie in the future, and hide every newer reading and row. So
every instant in the state moves back with the clock. After a jump forward, as in sleep,
deadlines pass and readings age. Only a reply that was under way is older than it will seem.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

from attrs import fields, has

from ccswitch_core.events import Probed
from ccswitch_core.facts import Activity, Launch, Row
from ccswitch_core.state import Cap, Run, State, Turn
from ccswitch_core.tuning import Tuning
from ccswitch_core.units import INSTANT
from ccswitch_core.values import replace

_T = TypeVar("_T")


def advanced(state: State, now_ms: int) -> State:
    """The state at a new time, which may be earlier than the last."""
    back_ms = state.now_ms - now_ms
    if -back_ms > state.tuning.seen_within_ms:
        busy = [each for each in state.sessions.values() if each.run.registry is Activity.BUSY]
        woken = {each.id: each.with_run(woke_ms=now_ms) for each in busy}
        state = replace(state, sessions=state.sessions | woken)
    if back_ms <= state.tuning.clock_jitter_ms:
        return replace(state, now_ms=max(now_ms, state.now_ms))
    return replace(_earlier(state, back_ms, state.tuning), policy=state.policy, wake_ms=0)


def is_ahead(state: State, at_ms: int) -> bool:
    """True if the date lies in the future, because the clock has since been set back."""
    return at_ms - state.now_ms > state.tuning.clock_ahead_ms


def as_of_now(state: State, probe: Probed) -> Probed:
    """Date a probe now if the clock was set back while it was out."""
    if probe.reading is None or not is_ahead(state, probe.reading.at_ms):
        return probe
    return replace(probe, reading=replace(probe.reading, at_ms=state.now_ms))


def begun(state: State, launch: Launch) -> tuple[Launch, Run]:
    """The launch and a new run for it. A launch that is dated in the future is dated now."""
    if not is_ahead(state, launch.at_ms):
        return launch, Run(since_ms=launch.at_ms)
    since_ms = state.now_ms - state.tuning.seen_within_ms
    return replace(launch, at_ms=state.now_ms), Run(since_ms=since_ms)


def redated(state: State, rows: Sequence[Row], run: Run) -> Sequence[Row]:
    """Transcript rows with their dates corrected for a clock that was set back.

    A row that was read before gets the date that it has in the state. Any other row from the future
    gets the last date known.
    """
    last_ms = max(run.since_ms, run.turn.prompt_ms, run.turn.reply_ms)
    return [
        replace(row, at_ms=last_ms) if is_ahead(state, row.at_ms) else row
        for row in _anchored(rows, run.turn, state.tuning)
    ]


def _anchored(rows: Sequence[Row], known: Turn, tuning: Tuning) -> Sequence[Row]:
    anchors = (known.reply, known.error and known.error.row)
    dates = {row.id: row.at_ms for row in anchors if row and row.id}
    for n, row in reversed(list(enumerate(rows))):
        if (by_ms := row.at_ms - dates.get(row.id, row.at_ms)) > 0:
            return [*(_earlier(old, by_ms, tuning) for old in rows[: n + 1]), *rows[n + 1 :]]
    return rows


def _earlier(value: _T, by_ms: int, tuning: Tuning) -> _T:
    """The same value with every instant in it moved back."""
    moved: Any = value
    if isinstance(value, dict):
        moved = {key: _earlier(item, by_ms, tuning) for key, item in value.items()}
    elif isinstance(value, tuple):
        moved = tuple(_earlier(item, by_ms, tuning) for item in value)
    elif has(type(value)):
        changes = {
            field.name: _back(getattr(value, field.name), by_ms)
            if field.metadata == INSTANT
            else _earlier(getattr(value, field.name), by_ms, tuning)
            for field in fields(type(moved))
        }
        moved = replace(moved, **changes | _exceptions(value, by_ms, tuning))
    result: _T = moved
    return result


def _exceptions(value: object, by_ms: int, tuning: Tuning) -> dict[str, Any]:
    if isinstance(value, Run):
        # Rows and hooks from before `since_ms` and `hook_ms` are dropped. The clock may have gone
        # back further than it seems, by the time since the last step, so these allow for that.
        return {
            "since_ms": _back(value.since_ms, by_ms + tuning.seen_within_ms),
            "hook_ms": _back(value.hook_ms, by_ms + tuning.seen_within_ms),
            # The hook will report it again under its old date, and that must count as a repeat.
            "reading": value.reading,
        }
    if isinstance(value, Cap):
        # A cap of the least length was timed by this machine, and not by a reset of the API's.
        beyond_least_ms = value.until_ms - value.since_ms - tuning.min_cap_ms
        if 0 <= beyond_least_ms < tuning.seen_within_ms:
            return {"until_ms": _back(value.until_ms, by_ms)}
    return {}


def _back(at_ms: int | None, by_ms: int) -> int | None:
    """Move a date back. 0 and None mean "never", so they stay, and no real date becomes 0."""
    return at_ms and max(at_ms - by_ms, 1)
