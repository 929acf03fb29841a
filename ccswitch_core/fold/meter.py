"""Keeps each account's figures true: which of two readings wins, and which are not its own."""

from ccswitch_core.facts import FIVE_HOURS, WEEK, Reading, Window, is_full, used
from ccswitch_core.fold import caps
from ccswitch_core.hook_rules import REFRESH_S
from ccswitch_core.state import Account, Fault, Run
from ccswitch_core.tuning import Tuning
from ccswitch_core.units import FULL, HOUR, SECOND
from ccswitch_core.values import replace

EARLIER_KEPT = 3
EARLIER_WEEKS_KEPT = 12
RECENT_KEPT = 4


def record(account: Account, reading: Reading, tuning: Tuning, *, probe: bool) -> Account:
    """Take in the figures of a reply, to a session or to a `probe`."""
    old = account.reading
    if old and account.probed and not probe:
        reading = _placed_around(account.probed, reading, tuning)
    new = replace(
        reading,
        five_hour=_dated(reading.five_hour, reading.at_ms + FIVE_HOURS),
        week=_dated(reading.week, reading.at_ms + WEEK),
    )
    if old:
        new = _merged(account, old, new, tuning, probe=probe)
    token_works = account.refused_ms is not None and reading.at_ms > account.refused_ms
    kept = EARLIER_KEPT if new.five_hour else EARLIER_WEEKS_KEPT
    account = replace(
        account,
        reading=new,
        probed=reading if probe else account.probed,
        earlier=_sampled(account.earlier, new, tuning.steady_gap_ms, kept),
        recent=_sampled(account.recent, new, tuning.burst_gap_ms, RECENT_KEPT),
        changed_ms=account.changed_ms if old and _same_use(old, new) else new.at_ms,
        refused_ms=None if token_works else account.refused_ms,
    )
    if reading.rejected:
        return caps.after_rejected_probe(account, reading, tuning)
    return account if _shows_full(reading) else caps.after_reply(account, reading.at_ms, tuning)


def _placed_around(probed: Reading, reading: Reading, tuning: Tuning) -> Reading:
    """Date a status line's reading before a probe, if it may show a reply from before that probe.

    After a probe that met a wall, every reply was admitted before the probe, however long it took.
    """
    lag_ms = tuning.long_reply_ms if probed.rejected else tuning.status_line_lag_ms
    older = 0 <= reading.at_ms - probed.at_ms < lag_ms
    return replace(reading, at_ms=probed.at_ms - 1) if older else reading


def _merged(
    account: Account, old: Reading, new: Reading, tuning: Tuning, *, probe: bool
) -> Reading:
    later_ms = new.at_ms - old.at_ms
    newest = new if later_ms >= 0 else old
    risen_bp = _just_risen(account, new.at_ms, tuning)
    return replace(
        newest,
        five_hour=winner(old.five_hour, new.five_hour, later_ms, risen_bp, tuning, probe=probe),
        week=winner(old.week, new.week, later_ms, 0, tuning, probe=probe),
        # Only a probe sees overage. The status line shows it as 100%.
        overage=newest.overage or (old.overage and _shows_full(new) and not probe),
    )


def winner(
    old: Window | None,
    new: Window | None,
    later_ms: int,
    risen_bp: int,
    tuning: Tuning,
    *,
    probe: bool,
) -> Window | None:
    """The newer figure wins, unless the two may just have arrived out of order.

    Use only rises within a window, so then the higher one is the later. With 84% known, 82% from
    3 s later is dropped, and 82% from a minute later is believed.
    """
    if old is None or new is None or not _same_reset(old.resets_ms, new.resets_ms, tuning):
        return new if later_ms >= 0 else old
    if new.used_bp >= old.used_bp:
        return new if later_ms >= -tuning.long_reply_ms else old
    if probe:
        return new if later_ms >= 0 else old
    clipped = new.used_bp == FULL  # the status line stops at 100%
    small_fall = old.used_bp - new.used_bp <= tuning.reorder_bp + risen_bp
    return old if later_ms < 0 or clipped or (small_fall and later_ms < tuning.reorder_ms) else new


def _just_risen(account: Account, at_ms: int, tuning: Tuning) -> int:
    """How far the 5-hour figure has risen during one long reply. Such a reply may lag by that."""
    lately = [r for r in account.recent if at_ms - r.at_ms <= tuning.long_reply_ms]
    figures = [used(r.five_hour, at_ms) for r in lately]
    return max(figures) - min(figures) if figures else 0


def _shows_full(reading: Reading) -> bool:
    return is_full(reading, 0)  # whether or not the window has reset since


def _sampled(
    samples: tuple[Reading, ...], new: Reading, gap_ms: int, kept: int
) -> tuple[Reading, ...]:
    too_soon = samples and new.at_ms - samples[-1].at_ms < gap_ms
    return samples if too_soon else (*samples, new)[-kept:]


def _same_use(old: Reading, new: Reading) -> bool:
    """True if nothing was spent between the readings.

    A reset and a probe's own cost do not count.
    """
    pairs = ((old.five_hour, new.five_hour), (old.week, new.week))
    return all(abs(used(b, new.at_ms) - used(a, new.at_ms)) <= 1 for a, b in pairs)


def _dated(window: Window | None, latest_ms: int) -> Window | None:
    """The window with its reset no later than `latest_ms`, since none outlasts its length."""
    if window is None or (window.resets_ms and window.resets_ms <= latest_ms + HOUR):
        return window
    return replace(window, resets_ms=latest_ms)


def _same_reset(one_ms: int | None, other_ms: int | None, tuning: Tuning) -> bool:
    return one_ms is None or other_ms is None or abs(one_ms - other_ms) <= tuning.same_reset_ms


def only_seems_to_fall(account: Account, run: Run, reading: Reading, tuning: Tuning) -> bool:
    """True if a lower figure is only an old one that the status line has shown late.

    A dialog, the status line's timer and sleep can each delay it.
    """
    known, at_ms = account.reading or reading, reading.at_ms
    timer_ms = REFRESH_S * SECOND + tuning.status_line_lag_ms
    late = run.behind_dialog or (bool(run.agents) and 0 <= at_ms - known.at_ms < timer_ms)
    late = late or at_ms < run.woke_ms + tuning.long_reply_ms
    # A side request, such as the one for a title, makes the last figures come again as new.
    late = late or (run.reading is not None and replace(run.reading, at_ms=at_ms) == reading)
    pairs = ((known.five_hour, reading.five_hour), (known.week, reading.week))
    return late and any(used(new, at_ms) < used(old, at_ms) for old, new in pairs)


def fits(account: Account, reading: Reading, tuning: Tuning) -> bool:
    """Whether the reading's resets are the ones that a probe found for this account."""
    known = account.probed
    if known is None:
        return True
    pairs = ((known.five_hour, reading.five_hour), (known.week, reading.week))
    latest_ms = max(known.at_ms, reading.at_ms)
    return all(
        _same_reset(ours.resets_ms, theirs.resets_ms, tuning)
        for ours, theirs in pairs
        if ours and theirs and min(ours.resets_ms or 0, theirs.resets_ms or 0) > latest_ms
    )


def as_reading(wall: Fault) -> Reading:
    """A wall as the reading that it implies, to check it with `fits`."""
    window = Window(used_bp=FULL, resets_ms=wall.resets_ms)
    return Reading(
        at_ms=wall.row.at_ms,
        five_hour=window if wall.limit == "five_hour" else None,
        week=window if wall.limit == "seven_day" else None,
    )
