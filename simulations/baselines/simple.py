"""The six baselines that move sessions one by one."""

from functools import partial

from simulations.baselines.rotation import COOL, HOOK_MS, HOT, Lines, Rotation
from simulations.world.accounts import WEEK, Figures
from simulations.world.fleet import World
from simulations.world.session import Session
from simulations.world.signals import Signal
from simulations.world.timeline import MINUTE, SECOND

FULL_READ_MS = 10 * MINUTE


class StopOnly(Rotation):
    """A 600 s meter, and moves at Stop. Nothing rescues a session at the wall."""

    reread_ms = FULL_READ_MS

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.every(FULL_READ_MS, self._read_all)

    def _read_all(self) -> None:
        for name in self.world.accounts:
            self.read(name)

    def hook(self, session: Session, signal: Signal, agent: str | None) -> None:
        if signal is Signal.STOP:
            self.time.after(HOOK_MS, partial(self.leave_if_idle, session))


class Reactive(Rotation):
    """Moves only at the wall, as soon as the hook tells of it."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.every(MINUTE, self._heal_all)

    def _heal_all(self) -> None:
        for session in self.world.sessions.values():
            self.heal(session)

    def hook(self, session: Session, signal: Signal, agent: str | None) -> None:
        if signal is Signal.FAILURE and agent is None:
            self.time.after(HOOK_MS, partial(self.heal, session))


class _Checking(Rotation):
    def check(self) -> None:
        """Heals first, so that stopped sessions get the room."""
        sessions = self.world.sessions.values()
        if not sessions or all(self.heat(name) == COOL for name in self.known):
            for session in sessions:
                self.heal(session)
            return
        for session in sorted(sessions, key=lambda each: (not each.failure, each.context_tokens)):
            if session.failure:
                self.heal(session)
            elif not session.busy:
                self.leave_if_idle(session)
            elif self.heat(self.account_of(session)) >= HOT:
                self.leave(session)


class Polling(_Checking):
    """A 60 s meter. Moves at Stop from 0.80, and interrupts from 0.90 and heals at the tick."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.every(MINUTE, self._tick)

    def _tick(self) -> None:
        live = self.live()
        for name, read_ms in self.read_ms.items():
            if name in live or self.time.now - read_ms >= FULL_READ_MS:
                self.read(name)
        self.check()

    def hook(self, session: Session, signal: Signal, agent: str | None) -> None:
        if signal is Signal.STOP:
            self.time.after(HOOK_MS, partial(self.leave_if_idle, session))


class PollingAt80(Polling):
    """Polling with both 5-hour lines at 0.80."""

    five_hour = Lines(0.80, 0.80)


class Headroom(_Checking):
    """The status line as its meter, a check every 10 s, and an interrupt at 0.87."""

    five_hour = Lines(0.87, 0.87)
    week = Lines(0.98, 0.98)
    reads_status_line = True

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.every(10 * SECOND, self.check)

    def score(self, name: str, sessions: int) -> float:
        headroom = self.five_hour.hard - self.used(name)[0]
        return -headroom * self.world.accounts[name].size / (sessions + 1)

    def status_line(self, session: Session) -> None:
        """Within a window the higher figure wins, so a stale repeat does no harm."""
        five_hour, week = session.status_line.shown()
        name = self.account_of(session)
        if not (week and (five_hour or not self.world.accounts[name].has_five_hour)):
            return
        known_five_hour, known_week = self.used(name)
        shown, known = (five_hour, known_five_hour) if five_hour else (week, known_week)
        if shown.percent / 100 > known:
            self.read_ms[name] = self.time.now
        self.known[name] = Figures(
            max(five_hour.percent / 100, known_five_hour) if five_hour else None,
            five_hour.resets_ms if five_hour else 0,
            max(week.percent / 100, known_week),
            week.resets_ms,
        )


class Soonest(Headroom):
    """What the best peers do: spend the week that resets first, and move at 98% of any window."""

    five_hour = Lines(0.98, 0.98)

    def score(self, name: str, sessions: int) -> float:
        """An account whose 5-hour window is nearly spent comes after the others."""
        known, is_warm = self.known.get(name), self.used(name)[0] >= Rotation.five_hour.polite
        return WEEK * is_warm + ((known.week_resets_ms - self.time.now) % WEEK if known else WEEK)

    def hook(self, session: Session, signal: Signal, agent: str | None) -> None:
        if signal is Signal.FAILURE and agent is None:
            self.time.after(HOOK_MS, partial(self.heal, session))
