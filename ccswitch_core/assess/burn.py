"""How fast an account fills, and how long it has until a line.

A burn is in basis points of the account's own 5-hour window, for each hour. An account that has no
such window is taken to have one of the usual share of its week.
"""

from collections.abc import Iterator

from ccswitch_core.facts import WEEK, Activity, used
from ccswitch_core.fold.history import finest, windows_in_a_week
from ccswitch_core.fold.learning import lag_ms
from ccswitch_core.policy import Line
from ccswitch_core.state import Pace, Session, State
from ccswitch_core.units import HOUR

# The time until a line that is not reached before its window resets.
NEVER_MS = WEEK


def burn(state: State, name: str) -> int | None:
    """The rise of the account's figure over the last five minutes or more. None with less."""
    account, tuning = state.account(name), state.tuning
    if (new := account.reading) is None:
        return None
    # A week's figure moves slowly, and so is watched for longer.
    window, worth = finest(state, name, new)
    for old in account.earlier:
        fresh = state.now_ms - old.at_ms <= tuning.steady_within_ms * worth
        if fresh and new.at_ms - old.at_ms >= tuning.steady_gap_ms:
            # After a reset the old figure is 0, which makes this too low and not negative.
            rise_bp = used(window, new.at_ms) - used(finest(state, name, old)[0], new.at_ms)
            return int(max(rise_bp, 0) * worth) * HOUR // (new.at_ms - old.at_ms)
    return None


def swarm(state: State, name: str, joining: int = 0) -> int:
    """The burn of the account's subagents and of those `joining` them, or 0 if they are few.

    They are counted and not measured, since they can use up an account before a late meter moves.
    """
    tuning, sessions = state.tuning, state.sessions.values()
    agents = joining + sum(len(each.run.agents) for each in sessions if each.account == name)
    rate = agents * tuning.swarm_bp_per_hour * 100 // state.policy.of(name).size_pct
    return rate if agents >= tuning.swarm_size else 0


def present(state: State, name: str) -> int:
    """The burn that is shown: the measured one, or a swarm's if that is higher."""
    return max(burn(state, name) or 0, swarm(state, name))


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


def pace(state: State) -> int:
    """What a session that spends has burnt on a size-1 account, as a mean over the last days.

    At first it is taken to be one reserve an hour.
    """
    seen, assumed = state.pace, state.tuning.assumed_pace_ticks
    return (seen.burn_bp + assumed * state.policy.reserve_bp) // (seen.sessions + assumed)


def pace_after_tick(state: State) -> Pace:
    spending = [each.account for each in state.sessions.values() if is_spending(state, each)]
    rates = {name: burn(state, name) for name in set(spending)}
    if not (sessions := sum(rates[name] is not None for name in spending)):
        return state.pace
    burn_bp = sum((rate or 0) * state.policy.of(name).size_pct for name, rate in rates.items())
    old = state.pace
    fade = 2 if old.sessions > state.tuning.pace_ticks else 1
    return Pace(
        burn_bp=old.burn_bp // fade + burn_bp // 100, sessions=old.sessions // fade + sessions
    )


def at_pace(state: State, name: str, sessions: int) -> int:
    """The account's burn if so many sessions spent from it at the usual pace."""
    return sessions * pace(state) * 100 // state.policy.of(name).size_pct


def rooms(state: State, name: str, line: Line) -> list[tuple[int, int]]:
    """What each of the account's windows has left under this line, and when that window resets."""
    reading, found = state.account(name).reading, []
    for window, lines in state.policy.windows(name, reading):
        worth = windows_in_a_week(state, name) if reading and window is reading.week else 1
        left_bp = lines[line] - used(window, state.now_ms)
        found.append((int(left_bp * worth), window.resets_ms or 0))
    return found


def time_until(state: State, name: str, line: Line, rate_bp: int, extra_bp: int = 0) -> int:
    """The time until either window reaches this line, at this burn and with `extra_bp` spent."""
    return min(_times(state, name, line, rate_bp, extra_bp), default=NEVER_MS)


def _times(state: State, name: str, line: Line, rate_bp: int, extra_bp: int) -> Iterator[int]:
    """The time until this line in each window that would reach it before it resets."""
    for room_bp, resets_ms in rooms(state, name, line) if rate_bp > 0 else ():
        left_ms = (room_bp - extra_bp) * HOUR // rate_bp
        if not state.now_ms < resets_ms <= state.now_ms + left_ms:
            yield left_ms


def stopping_ms(state: State) -> int:
    """How long a session goes on spending once it should stop, counting the meter's lag."""
    return state.tuning.burst_ahead_ms + lag_ms(state)


def until_next_line(state: State, name: str) -> int | None:
    """The time until the next line of either window, at the present burn. None if there is none."""
    rate_bp = present(state, name)
    times = (each for line in Line for each in _times(state, name, line, rate_bp, 0) if each > 0)
    return min(times, default=None)


def as_shown(state: State, name: str) -> int:
    """The present burn in the account's 5-hour window or, if it has none, in its week."""
    return round(present(state, name) / finest(state, name, state.account(name).reading)[1])
