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
# So many subagents on one account report in waves, with a flat figure in between.
SWARM = 12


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


def pace(state: State, name: str) -> int:
    """What the fleet's average session burns in an hour on a size-1 account.

    It is 0 while the steady burn of `name` is unknown, since it would not speak for that account.
    """
    rates = {each: steady(state, each) for each in state.policy.accounts}
    if rates.get(name) is None:
        return 0
    sessions = sum(rates.get(session.account) is not None for session in state.sessions.values())
    total = sum((rate or 0) * state.policy.of(each).size_pct for each, rate in rates.items())
    return total // (100 * max(sessions, 1))


def sustained(state: State, name: str) -> int:
    """The burn that has lasted for minutes and still goes on. The largest jump is left out."""
    lately = max(sorted(_latest_rates(state, name))[:-1], default=0)
    return min(steady(state, name) or 0, lately)


def overshoot(state: State, name: str) -> int:
    """What a burst would still spend after the order to stop. Only a swarm makes one jump count."""
    rates = _latest_rates(state, name)[-2:]
    agents = sum(len(each.run.agents) for each in state.sessions.values() if each.account == name)
    rate = min(rates) if rates[1:] else 0
    if agents >= SWARM:
        rate = max(rates, default=0)
    return rate * STOPPING_MS // HOUR if rate >= BURST_BP else 0


def _latest_rates(state: State, name: str) -> Sequence[int]:
    recent = [r for r in state.account(name).recent if state.now_ms - r.at_ms <= SUDDEN_WITHIN_MS]
    return [_rate(recent[n - 1], recent[n]) for n in range(1, len(recent))]


def _rate(old: Reading, new: Reading) -> int:
    # After a reset the old figure is 0, which makes this too low and not negative.
    rise_bp = used(new.five_hour, new.at_ms) - used(old.five_hour, new.at_ms)
    return max(rise_bp, 0) * HOUR // max(new.at_ms - old.at_ms, 1)
