"""For the report: an estimate of what one account more or fewer would have meant.

It plays what a pool asked for in each hour against its accounts, as the forecast does.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ccswitch_core.assess import demand, forecast
from ccswitch_core.assess.forecast import Supply
from ccswitch_core.assess.pools import accounts_of, every_pool
from ccswitch_core.facts import WEEK
from ccswitch_core.fold.history import week_holds
from ccswitch_core.state import State
from ccswitch_core.units import DAY, HOUR

# A dry hour is taken to have asked for this many times the usual at most.
_BUSIEST = 3


class Sizing(NamedTuple):
    """The share of a pool's work that finds no room, with each number of accounts."""

    pool: str | None
    # Later than the start of the span if that lies more than four weeks back.
    from_ms: int
    # The account that is doubled, or taken away. It has the pool's middle size.
    account: str
    as_it_was: float
    one_more: float
    # None if that would leave no account.
    one_fewer: float | None


def sizings(state: State, since_ms: int) -> list[Sizing]:
    """For each pool of which a day or more is known. `state` is that at the end of the span."""
    return list(filter(None, (_sizing(state, pool, since_ms) for pool in every_pool(state.policy))))


def _sizing(state: State, pool: str | None, since_ms: int) -> Sizing | None:
    names = accounts_of(state.policy, pool)
    known = demand.past(state, names)
    usable = [n for n in forecast.usable_of(state, names) if state.account(n).history]
    rates = _asked(known)
    start_ms = (state.now_ms // HOUR - len(rates) + 1) * HOUR
    from_ms = max(since_ms, start_ms)
    asked_bp, spent_bp = (sum(of[(from_ms - start_ms) // HOUR :]) for of in (rates, known.spent_bp))
    if not usable or not asked_bp or min(known.watched_ms, state.now_ms - from_ms) < DAY:
        return None
    supplies = {name: _rewound(state, name, start_ms) for name in usable}
    middle = sorted(usable, key=lambda name: supplies[name].week.holds_bp)[len(usable) // 2]

    def unmet(given: Sequence[Supply]) -> float:
        times = (each for each in forecast.play(given, rates, start_ms) if each.until_ms > from_ms)
        return min(sum(_unmet_since(each, from_ms) for each in times) / asked_bp, 1)

    five_hour, week, _ = supplies[middle]
    another = Supply(five_hour, week._replace(resets_ms=week.resets_ms - WEEK // 2))
    fewer = [supply for name, supply in supplies.items() if name != middle]
    # The play wastes nothing, so alone it could find that fewer accounts would have done better.
    seen = max(1 - spent_bp / asked_bp, 0)
    more = min(unmet([*supplies.values(), another]), seen)
    return Sizing(pool, from_ms, middle, seen, more, max(unmet(fewer), seen) if fewer else None)


def _asked(known: demand.Past) -> list[float]:
    """What was asked for in each hour. A day that runs dry is taken to stay as busy as it was."""
    rates, busy = [], 1.0
    for n, spent_bp in enumerate(known.spent_bp):
        usual_bp = demand.usual(known, n)
        rates.append(max(spent_bp, usual_bp * busy if n in known.dry else 0))
        busy = min(max(rates[-1] / usual_bp, 1), _BUSIEST) if usual_bp >= 1 else 1
    return rates


def _unmet_since(dry: forecast.Dry, from_ms: int) -> float:
    return dry.unmet_bp * min((dry.until_ms - from_ms) / max(dry.until_ms - dry.from_ms, 1), 1)


def _rewound(state: State, name: str, to_ms: int) -> Supply:
    """The account as it was at that time, less what its week had spent by then."""
    five_hour, week, _ = forecast.supply(state, name)
    five_hour, week = (
        each._replace(resets_ms=to_ms - (to_ms - each.resets_ms) % each.length_ms).at(to_ms)
        if each.length_ms
        else each
        for each in (five_hour, week)
    )
    if (history := state.account(name).history) and week.length_ms:
        hours = enumerate(history.spent_bp, history.first_hour)
        spent_bp = sum(bp for hour, bp in hours if week.resets_ms - WEEK <= hour * HOUR < to_ms)
        week = week.less(min(spent_bp * week_holds(state, name), week.room_bp))
    return Supply(five_hour, week)
