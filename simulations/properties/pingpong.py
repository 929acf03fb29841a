"""No session goes back to an account that it left, unless something has changed."""

from collections import defaultdict
from typing import NamedTuple

from ccswitch_core.actions import Respawn
from simulations.properties.broken import Broken, Property
from simulations.properties.truth import Truth
from simulations.world.accounts import Figures
from simulations.world.session import Session

# Two accounts that fill in turn pass a session on at the polite, the hard and the refuse line.
SWAPS = 3


class _Leaving(NamedTuple):
    account: str
    to: str
    figures: Figures
    walled: bool
    at_ms: int


class PingPong:
    def __init__(self, truth: Truth) -> None:
        self.truth = truth
        self._left: dict[str, list[_Leaving]] = defaultdict(list)

    def check(self, session: Session, intent: Respawn) -> None:
        truth = self.truth
        if intent.to == intent.account or truth.time.skew_ms:
            return
        walled = session.failure is not None and session.failure.limit is not None
        figures = truth.figures(intent.account)
        leaving = _Leaving(intent.account, intent.to, figures, walled, truth.time.now)
        earlier = [each for each in self._left[session.name] if self._still_stands(each)]
        self._left[session.name] = [*earlier, leaving]
        if problem := self._problem(session, earlier, leaving):
            raise Broken(Property.NO_PING_PONG, f"{session.name} {problem}: {intent.why}")

    def _still_stands(self, left: _Leaving) -> bool:
        """No window of the account has reset since."""
        resets = filter(None, (left.figures.five_hour_resets_ms, left.figures.week_resets_ms))
        return left.at_ms > self.truth.upset_ms and self.truth.time.now < min(resets)

    def _problem(self, session: Session, earlier: list[_Leaving], now: _Leaving) -> str | None:
        back = [each for each in earlier if each.account == now.to]
        if any(each.walled and each.figures.wall for each in back):
            return "went back to the wall that it left"
        if back and self._had_no_cause(session, now, back[-1]):
            return "left room to go back to a fuller account"
        pair = {now.account, now.to}
        if sum({each.account, each.to} == pair for each in earlier) >= SWAPS:
            return f"has gone between two accounts {SWAPS + 1} times"
        return None

    def _had_no_cause(self, session: Session, here: _Leaving, there: _Leaving) -> bool:
        """A small account may be left early, for one that is fuller but larger."""
        ours, theirs = (self.truth.world.accounts[each.account] for each in (here, there))
        five_hour = (here.figures.five_hour or 0) <= (there.figures.five_hour or 0)
        cooler = five_hour and here.figures.week <= there.figures.week
        return cooler and ours.size >= theirs.size and self.truth.has_room(ours.name, session)
