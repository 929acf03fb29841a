"""The operator is told of each session in trouble, soon, and with a cause that is true."""

from collections import Counter

from ccswitch_core.actions import MoveKind
from simulations.properties.broken import Broken, Property
from simulations.properties.faults import JAM
from simulations.properties.progress import DUE_MS, LOOK_MS
from simulations.properties.truth import Truth, doings, is_stuck, shows
from simulations.world.session import Session
from simulations.world.threads import Doing

# The alerts that the operator's own doing, or the session's set-up, must bear out.
_OBSTACLES = ("pinned", "paused", "unmovable")
_FOR_A_POOL = {"all-spent", "nowhere-better"}


class Reports:
    def __init__(self, truth: Truth) -> None:
        self.truth = truth
        # For each session and launch, how long a thing has been owed or wrong.
        self._lasted: Counter[tuple[str, int, str]] = Counter()

    def look(self, *, calm: bool) -> None:
        due = [
            (session.name, len(self.truth.kills[session.name]), fault)
            for session in self.truth.world.sessions.values()
            # One that has no account yet waits at the gate, which says so itself.
            if calm and session.account
            for fault in self._faults(session)
        ]
        if calm and "failed-resumes" in self.truth.told and not self.truth.resumes_keep_failing:
            due.append(("the fleet", 0, "has the alert failed-resumes, which is not so"))
        self._lasted = Counter({key: self._lasted[key] + LOOK_MS for key in due})
        for (name, _, fault), lasted_ms in self._lasted.items():
            if lasted_ms > DUE_MS:
                raise Broken(Property.REPORTED, f"{name} {fault}; the alerts are {self.truth.told}")

    def _faults(self, session: Session) -> list[str]:
        truth = self.truth
        told = {key.partition(":")[0] for key in truth.told if key.endswith(f":{session.name}")}
        false = {kind for kind in told if not self._is_true(kind, session)}
        faults = [f"has the alert {kind}, which is not so" for kind in sorted(false)]
        explained = told - false - {"overage"}
        if session.name in truth.lost:
            return [] if "sessions-lost" in truth.told else ["is lost, unreported"]
        if not explained and is_stuck(session) and truth.rooms(session):
            faults.append("is stopped unreported, while an account has room")
        if not explained and self._cannot_leave(session) and not self._is_covered(session):
            faults.append("is past its hard line, unable to leave and unreported")
        if self._is_billed(session) and Doing.HELD not in doings(session) and "overage" not in told:
            faults.append("spends overage unreported")
        return faults

    def _is_covered(self, session: Session) -> bool:
        """With no room, one alert stands for a whole pool, and a low session needs none."""
        truth = self.truth
        pool = truth.pool_of(session)
        told = any((f"{kind}:{pool}" if pool else kind) in truth.told for kind in _FOR_A_POOL)
        return (told or session.name in truth.low) and not truth.rooms(session)

    def _cannot_leave(self, session: Session) -> bool:
        """From when its own meter shows the line. One that waits for a tool can still leave."""
        truth, policy = self.truth, self.truth.policy
        hot = shows(session, policy.switch_hard_at_bp, policy.weekly_hard_at_bp)
        if not (session.busy and hot) or session.name in truth.silenced:
            return False
        others = (each for each in truth.world.accounts.values() if each is not session.account)
        usable = (each.name for each in others if truth.may_use(session, each.name))
        if not any(truth.policy.of(name).enabled for name in usable):
            return True
        obstacles = truth.obstacles(session.name)
        # These come to light only when a move is tried, which takes a place to go and a boundary.
        untried = {"not-dispatched", "in-use", "resume-dialog"}
        jammed = "not-dispatched" in obstacles and truth.was_jammed(session.name)
        return jammed or bool(obstacles - untried)

    def _is_billed(self, session: Session) -> bool:
        paid = session.account is not None and self.truth.figures(session.account.name).billed
        return paid and session.busy and shows(session, 10_000, 10_000)

    def _is_true(self, kind: str, session: Session) -> bool:
        """Where the world can tell. It knows nothing of a draft, or of another's stagger."""
        truth, name = self.truth, session.name
        if kind in _OBSTACLES:
            limited = kind == "paused" and truth.resumes_keep_failing
            return limited or kind in truth.obstacles(name)
        if kind == "not-dispatched":
            return not truth.was_jammed(name) or JAM in truth.told[f"{kind}:{name}"]
        if kind in ("relaunch-failed", "needs-you"):
            return truth.last_move_failed(name)
        if kind == "hourly-limit":
            made = (truth.restarts_this_hour(name, DUE_MS, rescues=r) for r in (True, False))
            return max(made) >= truth.policy.tuning.restarts_per_hour
        if kind == "heal-cap":
            heals = (truth.heals_today(name, each, DUE_MS) for each in MoveKind)
            return max(heals) >= truth.policy.max_heals_per_day
        if kind == "overage":
            return session.account is not None and session.account.allows_overage
        return True
