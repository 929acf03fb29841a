"""The reference: a policy that sees every account as it truly is, and whose moves are free.

Each request goes to the account whose quota would expire first. No real policy could do this. It is
no bound either, since another choice of account may do more with the same powers.
"""

from attrs import evolve as replace

from simulations.world.accounts import FIVE_HOURS, Account
from simulations.world.fleet import World
from simulations.world.manager import Manager
from simulations.world.script import Script
from simulations.world.session import Session
from simulations.world.signals import Signal
from simulations.world.threads import Thread
from simulations.world.timeline import SECOND, START_MS

LOOK_MS = 10 * SECOND


def freed(script: Script) -> Script:
    sessions = (replace(s, recache_points_per_token=0, restart_ms=0) for s in script.sessions)
    return replace(script, sessions=tuple(sessions))


class Reference(Manager):
    """Play it on a `freed` script."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._held: list[Thread] = []
        self.time.every(LOOK_MS, self._look, 0)

    def admit(self, session: Session) -> None:
        session.start(self._best(session) or next(iter(self.world.accounts)))

    def hook(self, session: Session, signal: Signal, agent: str | None) -> None:
        if signal in (Signal.PROMPT, Signal.AGENT_START) and (name := self._best(session)):
            session.rebind(name)

    def holds(self, thread: Thread) -> bool:
        session = self.world.sessions[thread.session.name]
        if name := self._best(session):
            session.rebind(name)
        else:
            self._held.append(thread)
        return name is None

    def _look(self) -> None:
        """Opens each window as soon as the last has reset, and sets going whatever waits."""
        for account in self.world.accounts.values():
            account.admits(self.time.now)
        for session in self.world.sessions.values():
            if session.todo and (name := self._best(session)):
                session.rebind(name)
                for thread in [each for each in self._held if each.session is session]:
                    self._held.remove(thread)
                    thread.release()
                if session.failure:
                    session.restart(name, prompt=True)

    def _best(self, session: Session) -> str | None:
        """It looks for the subagents' model first, since that is Opus if either one is."""
        for model in (session.script.subagent_model, session.script.model):
            usable = [a for a in self.world.accounts.values() if a.admits(self.time.now, model)]
            if usable:
                return min(usable, key=self._expires_ms).name
        return None

    def _expires_ms(self, account: Account) -> int:
        """An unspent window is no loss while the week holds less than the windows to come."""
        end_ms = min(account.week_resets_ms, START_MS + self.world.script.length_ms)
        to_come = 1 - account.five_hour + max(end_ms - account.five_hour_resets_ms, 0) / FIVE_HOURS
        week_binds = (1 - account.week) * account.week_points < to_come * account.window_points
        if week_binds or not account.has_five_hour:
            return account.week_resets_ms
        return account.five_hour_resets_ms
