"""How fast an account's 5-hour window fills, where its readings are enough to say."""

from collections.abc import Sequence

from ccswitch_core.facts import Reading
from ccswitch_core.fold.windows import used
from ccswitch_core.state import State
from ccswitch_core.units import HOUR


def rate_bp_per_hour(state: State, name: str) -> int | None:
    """The steady burn, over the last five minutes or more. None with less history."""
    account = state.account(name)
    if account.reading is None:
        return None
    for old in account.earlier:
        fresh = state.now_ms - old.at_ms <= state.tuning.steady_within_ms
        if fresh and account.reading.at_ms - old.at_ms >= state.tuning.steady_gap_ms:
            return _rate(old, account.reading)
    return None


def pace(state: State, name: str) -> int:
    """What the fleet's average session burns in an hour on a size-1 account.

    It is 0 while the steady burn of `name` is unknown, since it would not speak for that account.
    """
    rates = {each: rate_bp_per_hour(state, each) for each in state.policy.accounts}
    if rates.get(name) is None:
        return 0
    sessions = sum(rates.get(session.account) is not None for session in state.sessions.values())
    total = sum((rate or 0) * state.policy.of(each).size_pct for each, rate in rates.items())
    return total // (100 * max(sessions, 1))


def sustained(state: State, name: str) -> int:
    """The burn that has lasted for minutes and still goes on. The largest jump is left out."""
    lately = max(sorted(_latest_rates(state, name))[:-1], default=0)
    return min(rate_bp_per_hour(state, name) or 0, lately)


def overshoot(state: State, name: str) -> int:
    """What a burst would still spend after the order to stop. 0 outside a burst.

    A burst takes two fast rises in a row. With a swarm of subagents, one is enough.
    """
    rates = _latest_rates(state, name)[-2:]
    agents = sum(len(each.run.agents) for each in state.sessions.values() if each.account == name)
    rate = min(rates) if rates[1:] else 0
    if agents >= state.tuning.swarm_subagents:
        rate = max(rates, default=0)
    return rate * state.tuning.stopping_ms // HOUR if rate >= state.tuning.burst_bp_per_hour else 0


def _latest_rates(state: State, name: str) -> Sequence[int]:
    since_ms = state.now_ms - state.tuning.burst_within_ms
    recent = [reading for reading in state.account(name).recent if reading.at_ms >= since_ms]
    return [_rate(recent[n - 1], recent[n]) for n in range(1, len(recent))]


def _rate(old: Reading, new: Reading) -> int:
    # After a reset the old figure is 0, which makes this too low and not negative.
    rise_bp = used(new.five_hour, new.at_ms) - used(old.five_hour, new.at_ms)
    return max(rise_bp, 0) * HOUR // max(new.at_ms - old.at_ms, 1)
