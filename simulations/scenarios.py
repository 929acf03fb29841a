"""The scenarios: eight for the comparison, and one for priorities. Each makes a seed a script."""

from collections.abc import Callable
from random import Random

from attrs import evolve as replace

from simulations.world import demand
from simulations.world.demand import FanOut, Habits, Spread
from simulations.world.script import AccountScript, Script, SessionScript
from simulations.world.timeline import DAY, HOUR, MINUTE, SECOND

NAMES = ("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta")
LARGEST, MIDDLE, SMALLEST = 4, 1, 0.2

USUAL = Habits()
HEAVY = Habits(think_ms=Spread(45 * SECOND, 1.3, HOUR), fan_share=0.2)
# Tasks that are left to run by themselves.
LONG = Habits(requests=Spread(40, 1.2, 600), fan_share=0.3)
# The same, with a queue of tasks in place of a person.
UNATTENDED = replace(LONG, think_ms=Spread(5 * SECOND, 0.5, MINUTE))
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
    # Their workers burn at a rate between the two that are known.
    habits = replace(HEAVY, fan_share=0.3, fan_out=FanOut(3, 8, 16))
    # Spells more than 5 hours apart, so that the week is the limit that binds.
    spells_ms = [day * DAY + hour * HOUR for day in range(14) for hour in (9, 17)]
    sessions = []
    for spell, from_ms in enumerate(spells_ms):
        for n in range(5):
            times = from_ms + draw.between(0, 10 * MINUTE), from_ms + 2 * HOUR
            sessions.append(demand.session(f"s{spell:02}{n}", seed, habits, *times))
    return draw.script([_short_week(draw, name) for name in NAMES[:3]], sessions)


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


SCENARIOS: dict[str, Callable[[str], Script]] = {
    each.__name__: each for each in (calm, busy, burst, herd, mixed, outside, overload, fortnight)
}


def script(scenario: str, seed: int) -> Script:
    return SCENARIOS[scenario](f"{scenario}/{seed}")
