"""The scenarios: eleven for the comparison, and one for priorities. Each makes a seed a script."""

import math
from collections.abc import Callable, Iterator
from random import Random

from attrs import evolve as replace

from simulations.world import demand
from simulations.world.demand import FanOut, Habits, Spread
from simulations.world.script import OPUS, SONNET, AccountScript, Script, SessionScript, Span
from simulations.world.timeline import DAY, HOUR, MINUTE, SECOND

NAMES = ("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta")
LARGEST, MIDDLE, SMALLEST = 4, 1, 0.2

USUAL = Habits()
HEAVY = Habits(think_ms=Spread(45 * SECOND, 1.3, HOUR), fan_share=0.2)
# Tasks that are left to run by themselves.
LONG = Habits(requests=Spread(40, 1.2, 600), fan_share=0.3)
# The same, with a queue of tasks in place of a person.
UNATTENDED = replace(LONG, think_ms=Spread(5 * SECOND, 0.5, MINUTE))
# Workers that burn at a rate between the two that are known, and what such a session then burns.
TEAMS, TEAMS_POINTS_PER_HOUR = replace(HEAVY, fan_share=0.3, fan_out=FanOut(3, 8, 16)), 17.7
INTERACTIVE, BATCH = "s00", 6


class _Draw:
    def __init__(self, seed: str, length_ms: int) -> None:
        self.seed, self.rng, self.length_ms = seed, Random(seed), length_ms

    def account(self, name: str, least: float, most: float, size: float = MIDDLE) -> AccountScript:
        """Part of the way through both of its windows."""
        return AccountScript(
            name=name,
            size=size,
            windows_in_a_week=self.rng.uniform(5, 13),
            five_hour=self.rng.uniform(least, most),
            five_hour_resets_ms=self.between(30 * MINUTE, 5 * HOUR),
            week=self.rng.uniform(0.05, 0.6),
            week_resets_ms=self.between(DAY, 7 * DAY),
        )

    def accounts(self, count: int, most: float) -> list[AccountScript]:
        return [self.account(name, 0, most) for name in NAMES[:count]]

    def session(
        self, n: int, habits: Habits, account: str | None = None, swarms_ms: tuple[int, ...] = ()
    ) -> SessionScript:
        opens_ms = self.between(0, MINUTE if account else 15 * MINUTE)
        times = opens_ms, self.length_ms
        return demand.session(
            f"s{n:02}", self.seed, habits, *times, account=account, swarms_ms=swarms_ms
        )

    def sessions(self, count: int, habits: Habits) -> list[SessionScript]:
        return [self.session(n, habits) for n in range(count)]

    def between(self, first_ms: int, last_ms: int) -> int:
        return round(self.rng.uniform(first_ms, last_ms))

    def script(self, accounts: list[AccountScript], sessions: list[SessionScript]) -> Script:
        return Script(
            accounts=tuple(accounts),
            sessions=tuple(sessions),
            length_ms=self.length_ms,
            phase=self.rng.random(),
        )


def calm(seed: str) -> Script:
    """6 sessions on 4 accounts for 5 hours, with quota to spare."""
    draw = _Draw(seed, 5 * HOUR)
    return draw.script(draw.accounts(4, 0.75), draw.sessions(6, USUAL))


def busy(seed: str) -> Script:
    """16 hard-working sessions on 5 accounts for 3 hours, near what the accounts can give."""
    draw = _Draw(seed, 3 * HOUR)
    return draw.script(draw.accounts(5, 0.7), draw.sessions(16, HEAVY))


def burst(seed: str) -> Script:
    """9 sessions on 3 accounts, with 4 just reset. Four start 16 to 20 workers each, at once."""
    draw = _Draw(seed, 90 * MINUTE)
    at_ms, who = draw.between(20 * MINUTE, 40 * MINUTE), draw.rng.sample(range(9), 4)
    in_use = [draw.account(name, 0.2, 0.6) for name in NAMES[:3]]
    fresh = [draw.account(name, 0, 0) for name in NAMES[3:]]
    sessions = [draw.session(n, USUAL, NAMES[n % 3], (at_ms,) * (n in who)) for n in range(9)]
    return draw.script(in_use + fresh, sessions)


def herd(seed: str) -> Script:
    """9 sessions with long turns on one account at about 70%, and five under 10%, for 3 hours."""
    draw = _Draw(seed, 3 * HOUR)
    resets_ms = draw.between(3 * HOUR, 4 * HOUR)
    hot = replace(draw.account(NAMES[0], 0.65, 0.75), five_hour_resets_ms=resets_ms)
    others = [draw.account(name, 0, 0.08) for name in NAMES[1:6]]
    return draw.script([hot, *others], [draw.session(n, LONG, hot.name) for n in range(9)])


def mixed(seed: str) -> Script:
    """12 sessions for 3 hours on one large plan that is mostly spent, two middle and two small."""
    draw = _Draw(seed, 3 * HOUR)
    sizes = zip(NAMES[1:], (MIDDLE, MIDDLE, SMALLEST, SMALLEST), strict=False)
    others = [draw.account(name, 0, 0.6, size) for name, size in sizes]
    accounts = [draw.account(NAMES[0], 0.5, 0.75, LARGEST), *others]
    return draw.script(accounts, draw.sessions(12, HEAVY))


def outside(seed: str) -> Script:
    """8 sessions on 4 accounts for 4 hours. Another machine uses three of the accounts."""
    draw = _Draw(seed, 4 * HOUR)
    own, *shared = draw.accounts(4, 0.6)
    shared = [
        replace(each, outside=demand.outside_use(f"{seed}/{each.name}", draw.length_ms))
        for each in shared
    ]
    return draw.script([own, *shared], draw.sessions(8, USUAL))


def overload(seed: str) -> Script:
    """20 hard-working sessions on 3 accounts for 3 hours, asking for far more than there is."""
    draw = _Draw(seed, 3 * HOUR)
    return draw.script(draw.accounts(3, 0.6), draw.sessions(20, HEAVY))


def fortnight(seed: str) -> Script:
    """5 sessions, for 2 hours twice a day, on 3 accounts whose weeks hold less than they ask."""
    draw = _Draw(seed, 14 * DAY)
    # Spells more than 5 hours apart, so that the week is the limit that binds.
    spells_ms = [day * DAY + hour * HOUR for day in range(14) for hour in (9, 17)]
    sessions = []
    for spell, from_ms in enumerate(spells_ms):
        for n in range(5):
            times = from_ms + draw.between(0, 10 * MINUTE), from_ms + 2 * HOUR
            sessions.append(demand.session(f"s{spell:02}{n}", seed, TEAMS, *times))
    return draw.script([_short_week(draw, name) for name in NAMES[:3]], sessions)


def ultra(seed: str) -> Script:
    """3 large accounts with no 5-hour window, for 5 weeks. Weeks and days are small, for speed."""
    draw = _Draw(seed, 35 * DAY)
    accounts = [_in_its_week(draw, name, 1.25, LARGEST, has_five_hour=False) for name in NAMES[:3]]
    return draw.script(accounts, _weeks_of_work(draw, accounts, 0.9, 9 * HOUR // 2))


def office(seed: str) -> Script:
    """4 accounts with 5-hour windows, for 3 weeks."""
    draw = _Draw(seed, 21 * DAY)
    accounts = [_in_its_week(draw, name, draw.rng.uniform(5, 13)) for name in NAMES[:4]]
    return draw.script(accounts, _weeks_of_work(draw, accounts, 0.8, 9 * HOUR))


def plans(seed: str) -> Script:
    """2 accounts with no 5-hour window and 2 with one, for 3 weeks. Opus has a week of its own."""
    draw = _Draw(seed, 21 * DAY)
    large = [_in_its_week(draw, name, 2, LARGEST, has_five_hour=False) for name in NAMES[:2]]
    middle = [_in_its_week(draw, name, draw.rng.uniform(5, 8)) for name in NAMES[2:4]]
    accounts = [*(replace(each, opus_share=0.5) for each in large), *middle]
    models = (OPUS, OPUS), (SONNET, OPUS), (SONNET, SONNET), (SONNET, SONNET)
    sessions = [
        replace(each, model=own, subagent_model=theirs)
        for each in _weeks_of_work(draw, accounts, 0.9, 7 * HOUR)
        for own, theirs in [draw.rng.choice(models)]
    ]
    return draw.script(accounts, sessions)


def _in_its_week(
    draw: _Draw, name: str, windows: float, size: float = MIDDLE, *, has_five_hour: bool = True
) -> AccountScript:
    resets_ms = draw.between(HOUR, 7 * DAY)
    return AccountScript(
        name=name,
        size=size,
        has_five_hour=has_five_hour,
        windows_in_a_week=windows,
        week=0.8 * (1 - resets_ms / (7 * DAY)),
        week_resets_ms=resets_ms,
    )


def _weeks_of_work(
    draw: _Draw, accounts: list[AccountScript], load: float, day_ms: int
) -> list[SessionScript]:
    """Sessions that ask for `load` of what the weeks hold, from 09:00 on five days of each seven.

    Some weeks and days are much busier than others. Each day's work goes to some of the sessions
    that are open, and the others lie dormant.
    """
    rng, weeks = draw.rng, draw.length_ms // (7 * DAY)
    levels = {
        7 * week + day: busy * math.exp(rng.gauss(0, 0.4))
        for week, busy in enumerate([math.exp(rng.gauss(0, 0.25)) for _ in range(weeks)])
        for day in range(5)
    }
    supply = weeks * sum(100 * each.size * each.windows_in_a_week for each in accounts)
    scale = load * supply / (TEAMS_POINTS_PER_HOUR * day_ms / HOUR) / sum(levels.values())
    counts = {day: int(scale * level + rng.random()) for day, level in levels.items()}
    return [
        demand.session(f"s{n:02}", draw.seed, TEAMS, days[0][0], days[-1][1] + HOUR, days=days)
        for n, days in enumerate(_shared_out(draw, counts, day_ms))
    ]


def _shared_out(draw: _Draw, counts: dict[int, int], day_ms: int) -> Iterator[list[Span]]:
    """The days of each session, given how many work on each day. One is used on 2 to 6 days."""
    rng, left = draw.rng, list[tuple[int, list[Span]]]()
    for day, count in counts.items():
        left += [(rng.randint(2, 6), []) for _ in range(count + 2 - len(left))]
        for _, days in rng.sample(left, count):
            begins_ms = day * DAY + 9 * HOUR
            days.append((begins_ms + draw.between(0, 20 * MINUTE), begins_ms + day_ms))
        yield from (days for most, days in left if len(days) == most)
        left = [(most, days) for most, days in left if len(days) < most]
    yield from (days for _, days in left if days)


def shared(seed: str, batch: int) -> Script:
    """A person's session of high priority and `batch` low ones, on 2 accounts for 10 hours."""
    draw = _Draw(seed, 10 * HOUR)
    accounts, person = draw.accounts(2, 0.6), replace(draw.session(0, USUAL), priority="high")
    queue = [replace(draw.session(n + 1, UNATTENDED), priority="low") for n in range(batch)]
    return draw.script(accounts, [person, *queue])


def _short_week(draw: _Draw, name: str) -> AccountScript:
    """Spent in step with the part of its week that has passed."""
    # Its last week must start early enough for 5-hour windows to be able to spend it.
    resets_ms = draw.between(DAY // 2, 4 * DAY)
    return AccountScript(
        name=name,
        windows_in_a_week=draw.rng.uniform(5, 6),
        week=1 - resets_ms / (7 * DAY),
        week_resets_ms=resets_ms,
    )


_SHORT = calm, busy, burst, herd, mixed, outside, overload, fortnight
SCENARIOS: dict[str, Callable[[str], Script]] = {
    each.__name__: each for each in (*_SHORT, ultra, office, plans)
}
# The scenarios of several weeks, which have targets of their own, and the others.
WEEKS, SHORT = [*SCENARIOS][len(_SHORT) :], [*SCENARIOS][: len(_SHORT)]


def script(scenario: str, seed: int) -> Script:
    return SCENARIOS[scenario](f"{scenario}/{seed}")
