"""How fast an account's 5-hour window fills, where its readings are enough to say."""

from collections.abc import Sequence

from ccswitch_core.facts import Activity, Reading, used
from ccswitch_core.fold.learning import lag_ms
from ccswitch_core.state import Session, State
from ccswitch_core.units import HOUR


def rate_bp_per_hour(state: State, name: str, *, week: bool = False) -> int | None:
    """The steady burn, over the last five minutes or more. None with less history."""
    account = state.account(name)
    if account.reading is None:
        return None
    for old in account.earlier:
        fresh = state.now_ms - old.at_ms <= state.tuning.steady_within_ms
        if fresh and account.reading.at_ms - old.at_ms >= state.tuning.steady_gap_ms:
            return _rate(old, account.reading, week=week)
    return None


def is_spending(state: State, session: Session) -> bool:
    """True if the session is at work, was lately, or is being moved. One left open is not."""
    run = session.run
    last_ms = max(session.launch.at_ms, session.cached_ms, run.prompt_ms, run.turn.reply_ms)
    lately = state.now_ms - last_ms < state.tuning.left_open_ms
    return lately or session.move is not None or run.registry is Activity.BUSY


def spending_on(state: State, name: str) -> int:
    """How many sessions spend from the account, with each move counted as made."""
    sessions = state.sessions.values()
    return sum(each.counted_on == name and is_spending(state, each) for each in sessions)


def pace(state: State, name: str) -> int:
    """What the average session that spends burns in an hour on a size-1 account.

    It is 0 while the steady burn of `name` is unknown, since it would not speak for that account.
    """
    rates = {each: rate_bp_per_hour(state, each) for each in state.policy.accounts}
    if rates.get(name) is None:
        return 0
    known = (each for each in state.sessions.values() if rates.get(each.account) is not None)
    sessions = sum(is_spending(state, each) for each in known)
    total = sum((rate or 0) * state.policy.of(each).size_pct for each, rate in rates.items())
    return total // (100 * max(sessions, 1))


def sustained(state: State, name: str) -> int:
    """The burn that has lasted for minutes and still goes on, leaving out the largest jump."""
    lately = max(sorted(_latest_rates(state, name))[:-1], default=0)
    return min(rate_bp_per_hour(state, name) or 0, lately)


def swarm(state: State, name: str, joining: int = 0) -> int:
    """The burn of the account's subagents and of those `joining` them, or 0 if they are few.

    They are counted and not measured, since they can use up an account before a late meter moves.
    """
    tuning, sessions = state.tuning, state.sessions.values()
    agents = joining + sum(len(each.run.agents) for each in sessions if each.account == name)
    rate = agents * tuning.swarm_bp_per_hour * 100 // state.policy.of(name).size_pct
    return rate if agents >= tuning.swarm_size else 0


def burst(state: State, name: str) -> int:
    """The burn of a burst, or 0. It takes two fast rises in a row, or a swarm."""
    rates = _latest_rates(state, name)[-2:]
    rate = max(min(rates) if rates[1:] else 0, swarm(state, name))
    return rate if rate >= state.tuning.burst_bp_per_hour else 0


def overshoot(state: State, rate_bp_per_hour: int) -> int:
    """What a burst would spend before it could be stopped, counting the meter's lag."""
    return rate_bp_per_hour * (state.tuning.burst_ahead_ms + lag_ms(state)) // HOUR


def _latest_rates(state: State, name: str) -> Sequence[int]:
    since_ms = state.now_ms - state.tuning.burst_within_ms
    recent = [reading for reading in state.account(name).recent if reading.at_ms >= since_ms]
    return [_rate(recent[n - 1], recent[n]) for n in range(1, len(recent))]


def _rate(old: Reading, new: Reading, *, week: bool = False) -> int:
    before, after = (each.week if week else each.five_hour for each in (old, new))
    # After a reset the old figure is 0, which makes this too low and not negative.
    rise_bp = used(after, new.at_ms) - used(before, new.at_ms)
    return max(rise_bp, 0) * HOUR // max(new.at_ms - old.at_ms, 1)
