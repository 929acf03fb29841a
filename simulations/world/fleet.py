"""The world: a script, played under one manager."""

from functools import partial

from simulations.world.provider import Provider
from simulations.world.script import Script
from simulations.world.session import Session, Watcher
from simulations.world.timeline import START_MS


class World(Provider):
    # A manager puts itself here when it is made.
    manager: Watcher

    def __init__(self, script: Script) -> None:
        super().__init__(script.accounts)
        self.script = script
        # The sessions that are open, those that wait at the gate included.
        self.sessions: dict[str, Session] = {}
        for account in script.accounts:
            for at_ms, points in account.outside:
                spend = partial(self.spend_outside, account.name, points)
                self.time.at(START_MS + at_ms, spend, elsewhere=True)
        for each in script.sessions:
            session = Session(self, each)
            self.time.at(START_MS + each.opens_ms, partial(self.open, session))
            self.time.at(START_MS + each.closes_ms, partial(self.close, session))

    def run(self) -> None:
        """To the script's end. To stop on the way, use `time.run_until` first."""
        self.time.run_until(START_MS + self.script.length_ms)
        for session in list(self.sessions.values()):
            self.close(session)

    def open(self, session: Session) -> None:
        self.sessions[session.name] = session
        session.open(self.manager, lambda: self.sessions.pop(session.name))

    def close(self, session: Session) -> None:
        if session.name in self.sessions:
            session.close()
