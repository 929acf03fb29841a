"""What the baselines share, so that none loses for want of ordinary care.

Each ranks by reserve and size, counts a placement at once, reads a destination before it uses it,
allows for the cost of the move, expires a window at its reset, remembers where Opus met its own
limit, and stays put with nowhere better.
"""

from collections import Counter
from typing import NamedTuple

from simulations.world.accounts import Figures
from simulations.world.fleet import World
from simulations.world.manager import Manager
from simulations.world.script import OPUS
from simulations.world.session import Session
from simulations.world.threads import OPUS_LIMIT
from simulations.world.timeline import MINUTE, Call

RESERVE = 0.08
MARGIN = 0.03
RECACHE_PER_TOKEN = 0.03 / 200_000
WINDOWS_IN_A_WEEK = 5
# The time from a hook to the work of the process that it starts.
HOOK_MS = 300
COOL, WARM, HOT, FULL = range(4)


class Lines(NamedTuple):
    polite: float
    hard: float

    def heat(self, share: float) -> int:
        return (share >= self.polite) + (share >= self.hard) + (share >= 1)


class Rotation(Manager):
    five_hour = Lines(0.80, 0.90)
    week = Lines(0.95, 0.98)
    # A destination is read again if its reading is older than this.
    reread_ms = MINUTE

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.known: dict[str, Figures] = {}
        self.read_ms = dict.fromkeys(world.accounts, 0)
        self._placed: dict[str, str] = {}
        self._no_opus_until_ms = dict.fromkeys(world.accounts, 0)

    def every(self, period_ms: int, call: Call) -> None:
        self.time.every(period_ms, call, round(period_ms * self.world.script.phase))

    def admit(self, session: Session) -> None:
        for name in self.world.accounts:
            if name not in self.known:
                self.read(name)
        name = session.script.account or self.better(session, FULL) or self._ranked()[0]
        self._placed[session.name] = name
        session.start(name)

    # The meter.

    def read(self, name: str) -> None:
        self.read_ms[name] = self.time.now
        if isinstance(figures := self.world.probe(name), Figures):
            self.known[name] = figures

    def used(self, name: str) -> tuple[float, float]:
        if (figures := self.known.get(name)) is None:
            return 0, 0
        five_hour = figures.five_hour if figures.five_hour_resets_ms > self.time.now else 0
        return five_hour or 0, figures.week if figures.week_resets_ms > self.time.now else 0

    def heat(self, name: str, extra: float = 0) -> int:
        five_hour, week = self.used(name)
        return max(
            self.five_hour.heat(five_hour + extra), self.week.heat(week + extra / WINDOWS_IN_A_WEEK)
        )

    # The choice.

    def account_of(self, session: Session) -> str:
        return self._placed[session.name]

    def live(self) -> Counter[str]:
        return Counter(self._placed[name] for name in self.world.sessions if name in self._placed)

    def score(self, name: str, sessions: int) -> float:
        """The lowest wins."""
        return self.used(name)[0] + sessions * RESERVE / self.world.accounts[name].size

    def better(self, session: Session, than: int) -> str | None:
        while name := next((n for n in self._ranked() if self._fits(session, n, than)), None):
            if self.time.now - self.read_ms[name] < self.reread_ms:
                return name
            self.read(name)
        return None

    def _ranked(self) -> list[str]:
        live = self.live()
        return sorted(
            self.read_ms, key=lambda name: (self.heat(name), self.score(name, live[name]))
        )

    def _fits(self, session: Session, name: str, than: int) -> bool:
        cost = session.context_tokens * RECACHE_PER_TOKEN / self.world.accounts[name].size
        elsewhere = name != self._placed.get(session.name) and self._has_its_model(session, name)
        return elsewhere and self.heat(name, MARGIN + cost) < than

    def _has_its_model(self, session: Session, name: str) -> bool:
        return session.script.model != OPUS or self._no_opus_until_ms[name] <= self.time.now

    # The moves.

    def leave_if_idle(self, session: Session) -> None:
        if session.main and not (session.busy or session.failure or session.typing):
            self.leave(session)

    def leave(self, session: Session) -> None:
        heat = self.heat(self.account_of(session))
        if heat > COOL and (name := self.better(session, heat)):
            self._move(session, name)

    def heal(self, session: Session) -> None:
        """With no daily cap. At its own account's reset the session is woken there."""
        if not (wall := session.failure):
            return
        own = self.account_of(session)
        if wall.limit == OPUS_LIMIT:
            self._no_opus_until_ms[own] = wall.resets_ms or 0
        elif (wall.resets_ms or 0) > self.time.now and self.heat(own) < FULL:
            self.read(own)
        stays = self.heat(own) < FULL and self._has_its_model(session, own)
        if name := own if stays else self.better(session, FULL):
            self._move(session, name)

    def _move(self, session: Session, name: str) -> None:
        self._placed[session.name] = name
        session.restart(name, prompt=bool(session.busy or session.failure))
