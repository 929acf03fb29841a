"""Keeps what each account has spent in each hour of the last weeks, for the forecast.

A rise of the week's figure is spread evenly over the time in which it came. An account's first
reading is such a rise too, from nothing at the start of its week.
"""

from itertools import zip_longest

from ccswitch_core.facts import FIVE_HOURS, WEEK, Reading, Window, used
from ccswitch_core.state import History, Span, State
from ccswitch_core.units import FULL, HOUR
from ccswitch_core.values import replace

HOURS_KEPT = 4 * WEEK // HOUR
# `Tuning.windows_in_a_week` counts for as much as a rise of the week's figure by this much.
_ASSUMED_BP = 300


def windows_in_a_week(state: State, name: str) -> float:
    """How many full 5-hour windows the account's week holds, by how the two have risen together."""
    history, assumed = state.account(name).history, state.tuning.windows_in_a_week
    if history is None or history.week_bp <= 0:
        return assumed
    return max((history.five_hour_bp + assumed * _ASSUMED_BP) / (history.week_bp + _ASSUMED_BP), 1)


def week_holds(state: State, name: str) -> float:
    """What one basis point of the account's week is worth in a size-1 account's 5-hour window."""
    return windows_in_a_week(state, name) * state.policy.of(name).size_pct / 100


def finest(state: State, name: str, reading: Reading | None) -> tuple[Window | None, float]:
    """The window that shows the account's use best, and how many 5-hour windows that holds."""
    if reading is None:
        return None, 1
    if reading.five_hour:
        return reading.five_hour, 1
    return reading.week, windows_in_a_week(state, name)


def read(state: State, name: str, old: Reading | None) -> State:
    """Add what the account has spent since its `old` reading."""
    account = state.account(name)
    new, history = account.reading, account.history
    if new is None or new.week is None:
        return state
    # A clock that is set back past all of the history makes this a first reading.
    if history is None or new.at_ms // HOUR < history.first_hour:
        history = _first(state, new.week, new.at_ms)
    elif old and old.week and _follows(state, old.week, new.week, new.at_ms):
        history = _risen(state, history, old, new)
    else:
        history = _spread(history, 0, new.at_ms, new.at_ms)
    history = _with_full_spans(state, name, history, new)
    return state.with_account(name, replace(account, history=history))


def _first(state: State, week: Window, at_ms: int) -> History:
    began_ms = min(_began_ms(week), at_ms)
    # A reading that names no reset is given one a week ahead, which says nothing of its start.
    rise_bp = week.used_bp if at_ms - began_ms > state.tuning.same_reset_ms else 0
    return _spread(History(since_ms=at_ms), rise_bp, began_ms, at_ms)


def _began_ms(week: Window | None) -> int:
    return ((week.resets_ms or 0) if week else 0) - WEEK


def _follows(state: State, old: Window, new: Window, at_ms: int) -> bool:
    """True if this is the same week or a later one, and not that of another subscription."""
    old_ms, new_ms = old.resets_ms or 0, new.resets_ms or 0
    return old_ms <= at_ms or abs(new_ms - old_ms) <= state.tuning.same_reset_ms


def _risen(state: State, history: History, old: Reading, new: Reading) -> History:
    rise_bp, from_ms = _rise(state, old.week, new.week, new.at_ms), _began_ms(new.week)
    history = _spread(history, rise_bp, min(max(old.at_ms, from_ms), new.at_ms), new.at_ms)
    if old.five_hour and new.five_hour and new.at_ms - old.at_ms < FIVE_HOURS // 10:
        return _compared(history, _rise(state, old.five_hour, new.five_hour, new.at_ms), rise_bp)
    return history


def handed_on(state: State, name: str, heir: str) -> State:
    """Count what an account has spent as another's, since the work stays when an account goes."""
    own, theirs = state.account(name).history, state.account(heir).history
    if own is None or theirs is None:
        return state
    worth = week_holds(state, name) / week_holds(state, heir)
    own, theirs = (_spread(each, 0, state.now_ms, state.now_ms) for each in (own, theirs))
    newest_first = zip_longest(reversed(own.spent_bp), reversed(theirs.spent_bp), fillvalue=0)
    sums = [round(gone_bp * worth) + kept_bp for gone_bp, kept_bp in newest_first]
    # Further back, one of the two is not known.
    hours = max(len(theirs.spent_bp), (state.now_ms - own.since_ms) // HOUR + 1)
    merged = replace(theirs, spent_bp=tuple(reversed(sums[:hours])))
    return state.with_account(heir, replace(state.account(heir), history=merged))


def _rise(state: State, old: Window | None, new: Window | None, at_ms: int) -> int:
    """A small fall counts, since it takes back a rise that came early. A large one is a reset."""
    rise_bp = used(new, at_ms) - used(old, at_ms)
    return rise_bp if rise_bp >= -state.tuning.reorder_bp else 0


def _spread(history: History, rise_bp: int, from_ms: int, to_ms: int) -> History:
    first, last = from_ms // HOUR, to_ms // HOUR
    if last == history.hour and not rise_bp:
        return history
    hours = list(history.spent_bp)
    # If the clock has been set back, the hours that are now in the future are dropped.
    newer = min(last - history.hour, HOURS_KEPT) if hours else last - first + 1
    hours = hours + [0] * newer if newer >= 0 else hours[:newer] or [0]
    count, done_bp = min(last - first + 1, len(hours)), 0
    for n in range(1, count + 1):
        # What came since the start of the nth hour from the end.
        since_ms = to_ms - (last - n + 1) * HOUR
        share_bp = rise_bp * since_ms // (to_ms - from_ms) if n < count else rise_bp
        hours[-n] += share_bp - done_bp
        done_bp = share_bp
    return replace(history, spent_bp=tuple(hours[-HOURS_KEPT:]), hour=last)


def _compared(history: History, five_hour_bp: int, week_bp: int) -> History:
    """Add up the rises of the two windows. Old ones fade, so that a change of plan is noticed."""
    five_hour_bp, week_bp = history.five_hour_bp + five_hour_bp, history.week_bp + week_bp
    fade = 2 if week_bp > FULL else 1
    return replace(history, five_hour_bp=five_hour_bp // fade, week_bp=week_bp // fade)


def _with_full_spans(state: State, name: str, history: History, new: Reading) -> History:
    windows = state.policy.windows(name, new)
    full = (w.resets_ms or 0 for w, lines in windows if used(w, new.at_ms) >= lines.hard)
    until_ms = max(full, default=0)
    if not until_ms and history.full and history.full[-1].until_ms > new.at_ms:
        *earlier, cut_short = history.full  # by an early reset
        return replace(history, full=(*earlier, replace(cut_short, until_ms=new.at_ms)))
    if until_ms <= (history.full[-1].until_ms + state.tuning.same_reset_ms if history.full else 0):
        return history
    kept = (each for each in history.full if each.until_ms > new.at_ms - HOURS_KEPT * HOUR)
    return replace(history, full=(*kept, Span(from_ms=new.at_ms, until_ms=until_ms)))
