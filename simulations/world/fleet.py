"""The world: a script, played under one manager."""

from functools import partial

from simulations.world.accounts import Account, Figures
from simulations.world.books import Books
from simulations.world.manager import Manager
from simulations.world.script import Script
from simulations.world.session import Session
from simulations.world.timeline import START_MS, Timeline

PROBE_POINTS = 0.0002


class World:
    # A manager puts itself here when it is made.
    manager: Manager

    def __init__(self, script: Script) -> None:
        self.script, self.time, self.books = script, Timeline(), Books()
        self.accounts = {each.name: Account(each) for each in script.accounts}
        # The sessions that are open, those that wait at the gate included.
        self.sessions: dict[str, Session] = {}
        # Until then the API answers every request with a passing error.
        self.outage_until_ms = 0
        for account in script.accounts:
            for at_ms, points in account.outside:
                spend = partial(self.spend_outside, account.name, points)
                self.time.at(START_MS + at_ms, spend, elsewhere=True)
        for each in script.sessions:
            session = Session(self, each)
            self.time.at(START_MS + each.opens_ms, partial(self._open, session))
            self.time.at(START_MS + each.closes_ms, partial(self.close, session))

    def run(self) -> None:
        """To the script's end. To stop on the way, use `time.run_until` first."""
        self.time.run_until(START_MS + self.script.length_ms)
        for session in list(self.sessions.values()):
            self.close(session)

    def probe(self, name: str) -> Figures | int:
        """The smallest request there is. Gives its headers, or the status of an error."""
        account, now_ms = self.accounts[name], self.time.now
        self.books.probes += 1
        if account.revoked or now_ms < self.outage_until_ms:
            return 401 if account.revoked else 529
        if account.admits(now_ms):
            account.charge(now_ms, PROBE_POINTS)
            self.books.probe_points += PROBE_POINTS
        return account.figures(now_ms)

    def spend_outside(self, name: str, points: float) -> None:
        account = self.accounts[name]
        if account.admits(self.time.now):
            account.charge(self.time.now, points)
            self.books.outside_points += points

    def close(self, session: Session) -> None:
        if self.sessions.pop(session.name, None):
            session.close()

    def _open(self, session: Session) -> None:
        self.sessions[session.name] = session
        session.open()
