"""Sessions do not pile onto one account while another stands nearly empty."""

from collections.abc import Sequence

from ccswitch_core.actions import Action, MoveKind, Place, Reason, Respawn
from simulations.properties.broken import Broken, Property
from simulations.properties.truth import Truth, share, shown
from simulations.world.session import Session
from simulations.world.timeline import MINUTE

# A policy may weigh other things too, so a choice is wrong only by this many sessions.
SLACK = 2
# An account that has not been read for longer may rightly rank as unknown.
READ_MS = 10 * MINUTE
LANDING_MS = MINUTE


class Spread:
    def __init__(self, truth: Truth) -> None:
        self.truth = truth
        # Where each session was last sent, and when. It counts there before it arrives.
        self._sent: dict[str, tuple[str, int]] = {}

    def check(self, actions: Sequence[Action], *, calm: bool) -> None:
        for action in actions:
            if isinstance(action, Place):
                name, to = action.launch.session, action.account
                free = action.reason is Reason.BEST_RANKED
            elif isinstance(action, Respawn):
                name, to = action.session, action.to
                free = action.kind is not MoveKind.WAKE and to != action.account
            else:
                continue
            session = self.truth.world.sessions.get(name)
            # A large context may pass over the best account, to be staggered.
            small = (
                session is not None
                and session.context_tokens < self.truth.policy.tuning.large_tokens
            )
            if calm and free and session and small and to in self.truth.world.accounts:
                self._check_choice(session, to)
            self._sent[name] = to, self.truth.time.now

    def _check_choice(self, session: Session, to: str) -> None:
        truth = self.truth
        for other in truth.rooms(session):
            reading, figures = truth.probed.get(other), truth.figures(other)
            if reading is None or truth.time.local_ms - reading.at_ms > READ_MS:
                continue
            used = figures.week if figures.five_hour is None else figures.five_hour
            own = session.account is not None and session.account.name == other
            if own or self._rightly_takes_all(to, other):
                continue
            if used + self._reserved(other, SLACK) < self._reserved(to):
                what = f"{session.name} joined {self._live(to)} sessions on {to}"
                rather = f"{shown(other, figures)} had {self._live(other)}"
                raise Broken(Property.SPREAD, f"{what}, while {rather}")

    def _rightly_takes_all(self, to: str, other: str) -> bool:
        """With no 5-hour window there is nothing to crowd, so the week that ends first is spent."""
        ours, theirs = self.truth.figures(to), self.truth.figures(other)
        return ours.five_hour is None and ours.week_resets_ms < theirs.week_resets_ms

    def _reserved(self, account: str, more: int = 0) -> float:
        size = self.truth.world.accounts[account].size
        return (self._live(account) + more) * share(self.truth.policy.reserve_bp) / size

    def _live(self, account: str) -> int:
        return sum(self._where(each) == account for each in self.truth.world.sessions.values())

    def _where(self, session: Session) -> str | None:
        if session.name in self.truth.lost:
            return None
        to, at_ms = self._sent.get(session.name, (None, 0))
        if self.truth.time.now - at_ms < LANDING_MS:
            return to
        return session.account.name if session.account and session.main else None
