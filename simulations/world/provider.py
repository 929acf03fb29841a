"""The API's side of the world: its accounts, its clock, and what it has charged."""

from collections.abc import Iterable

from simulations.world.accounts import Account, Figures
from simulations.world.books import Books
from simulations.world.script import AccountScript
from simulations.world.timeline import Timeline

PROBE_POINTS = 0.0002


class Provider:
    def __init__(self, accounts: Iterable[AccountScript]) -> None:
        self.time, self.books = Timeline(), Books()
        self.accounts = {each.name: Account(each) for each in accounts}
        # Until then the API answers every request with a passing error.
        self.outage_until_ms = 0

    def probe(self, name: str) -> Figures | int:
        """The smallest request there is. Gives its headers, or the status of an error."""
        account, now_ms = self.accounts[name], self.time.now
        self.books.probes += 1
        if account.revoked or now_ms < self.outage_until_ms:
            return 401 if account.revoked else 529
        if account.admits(now_ms):
            account.charge(now_ms, PROBE_POINTS)
            self.books.probe_points += PROBE_POINTS
        return account.headers(now_ms)

    def spend_outside(self, name: str, points: float) -> None:
        account = self.accounts[name]
        if account.admits(self.time.now):
            account.charge(self.time.now, points)
            self.books.outside_points += points
