"""How fast an account's 5-hour window fills, where its readings are enough to say."""

from collections.abc import Sequence

from ccswitch_core.facts import Reading
from ccswitch_core.meter import EARLIER_GAP_MS, used
from ccswitch_core.state import State
from ccswitch_core.units import HOUR, MINUTE, SECOND

# Readings older than these say nothing of the present.
STEADY_WITHIN_MS = 30 * MINUTE
SUDDEN_WITHIN_MS = 4 * MINUTE
# The meter's lag, and the requests that are sent before every thread has reached a boundary.
STOPPING_MS = 45 * SECOND
# A point a minute. Under it, what is spent while stopping is too little to matter.
BURST_BP = 6000


def steady(state: State, name: str) -> int | None:
    """Basis points an hour over the last five minutes or more. None with less history."""
    account = state.account(name)
    if account.reading is None:
        return None
    for old in account.earlier:
        fresh = state.now_ms - old.at_ms <= STEADY_WITHIN_MS
        if fresh and account.reading.at_ms - old.at_ms >= EARLIER_GAP_MS:
            return _rate(old, account.reading)
    return None


def sustained(state: State, name: str) -> int:
    """The burn that has lasted for minutes and still goes on. The largest jump is left out."""
    lately = max(sorted(_latest_rates(state, name))[:-1], default=0)
    return min(steady(state, name) or 0, lately)


def overshoot(state: State, name: str) -> int:
    """What a burst would still spend after the order to stop. One jump is no burst."""
    rates = _latest_rates(state, name)
    rate = min(rates[-2:]) if rates[1:] else 0
    return rate * STOPPING_MS // HOUR if rate >= BURST_BP else 0


def _latest_rates(state: State, name: str) -> Sequence[int]:
    recent = [r for r in state.account(name).recent if state.now_ms - r.at_ms <= SUDDEN_WITHIN_MS]
    return [_rate(recent[n - 1], recent[n]) for n in range(1, len(recent))]


def _rate(old: Reading, new: Reading) -> int:
    # After a reset the old figure is 0, which makes this too low and not negative.
    rise_bp = used(new.five_hour, new.at_ms) - used(old.five_hour, new.at_ms)
    return max(rise_bp, 0) * HOUR // max(new.at_ms - old.at_ms, 1)
