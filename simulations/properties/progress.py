"""What must happen in time, once faults stop and while there is room.

A stuck session works again, and one that spends past the hard line leaves. Each is timed in looks
at the world, so that the machine's sleep does not count.
"""

from collections import Counter, defaultdict
from itertools import takewhile

from ccswitch_core.actions import MoveKind, Reason
from simulations.properties.broken import Broken, Property
from simulations.properties.truth import (
    ROUNDING,
    Truth,
    doings,
    has_stopped,
    is_stuck,
    share,
    shown,
    shows,
)
from simulations.shell.driver import TICK_MS
from simulations.world.session import Session
from simulations.world.threads import Doing
from simulations.world.timeline import MINUTE, SECOND

# Shorter than any reply in a scenario, so that no work goes unseen.
LOOK_MS = 2 * SECOND
# Two ticks, and the time that the second takes to probe, restart and send a request.
DUE_MS = 2 * TICK_MS + 10 * SECOND
RETRY_BACK_OFF_MS = 2 * MINUTE
_HEALS = {429: MoveKind.WALLED_HEAL, 529: MoveKind.WEDGE_HEAL, 401: MoveKind.AUTH_HEAL}


class Progress:
    def __init__(self, truth: Truth) -> None:
        self.truth = truth
        # For each session, how long it has been so, by the reason that the log gave meanwhile.
        self._stuck: dict[str, Counter[Reason | None]] = defaultdict(Counter)
        self._spending: dict[tuple[str, int], Counter[Reason | None]] = defaultdict(Counter)
        self._crowding: Counter[str] = Counter()

    def look(self, *, calm: bool) -> None:
        if not calm:
            self._stuck.clear()
            self._spending.clear()
            self._crowding.clear()
            sessions = self.truth.world.sessions
            self.truth.hindered.update(name for name, each in sessions.items() if is_stuck(each))
            return
        for session in self.truth.world.sessions.values():
            self._check_recovery(session)
            self._check_hard_line(session)
            self._check_priority(session)
            if session.headless and session.main and session.main.doing is Doing.PARKED:
                raise Broken(Property.JOB, f"{session.name} was parked, and so seems finished")

    def _check_recovery(self, session: Session) -> None:
        truth, name = self.truth, session.name
        rooms = truth.rooms(session) if (stuck := is_stuck(session)) else []
        if stuck and not rooms:
            truth.hindered.add(name)
        if not rooms or truth.obstacles(name) or self._is_handed_over(session):
            self._stuck.pop(name, None)
        elif self._overdue_ms(session, self._stuck[name]) > 0:
            how = session.main.doing.name.lower() if session.main else "not running"
            raise Broken(Property.RECOVERY, self._story(session, f"is still {how}", rooms[0]))

    def _check_hard_line(self, session: Session) -> None:
        truth, policy = self.truth, self.truth.policy
        launch = session.name, len(truth.kills[session.name])
        lines = policy.switch_hard_at_bp, policy.weekly_hard_at_bp
        rooms = truth.rooms(session) if session.busy and self._is_past(session, *lines) else []
        if clear := [n for n in rooms if truth.is_unused(n) or truth.outlasts(n, session)]:
            rooms = clear
        else:
            # Room that others will soon have used up need not be taken before the refuse line.
            lines = policy.refuse_at_bp, policy.weekly_refuse_at_bp
        hot = rooms and self._is_past(session, *lines) and not truth.obstacles(launch[0])
        if not hot or self._has_an_obstacle(session) or self._is_unaccounted_for(session):
            self._spending.pop(launch, None)
            return
        # Only replies spend, and show the figure, so a tool before the first does not count.
        streaming = Doing.STREAMING in doings(session)
        # With no probe, a reply that was asked for under the line says nothing of it either.
        known = policy.probe or shows(session, *lines)
        if (streaming and known) or launch in self._spending:
            overdue_ms = self._overdue_ms(session, self._spending[launch])
            if streaming and overdue_ms > policy.probe_every_ms + policy.hard_grace_ms:
                raise Broken(Property.HARD_LINE, self._story(session, "still spends", rooms[0]))

    def _check_priority(self, session: Session) -> None:
        """With no account to go to, a low session leaves the rest of its own to the others."""
        truth, policy, name = self.truth, self.truth.policy, session.name
        if name not in truth.low:
            return
        accounts = (each for each in truth.world.accounts if truth.may_use(session, each))
        # A person's prompt overrides a park.
        excused = truth.obstacles(name) or 0 < truth.parked_ms.get(name, 0) < session.prompted_ms
        known = policy.probe and shows(session, policy.switch_at_bp, policy.weekly_switch_at_bp)
        if (
            excused
            or self._has_an_obstacle(session)
            or not (known and all(map(self._is_kept, accounts)))
        ):
            self._crowding.pop(name, None)
        elif Doing.STREAMING in doings(session):
            self._crowding[name] += LOOK_MS
            if self._crowding[name] > DUE_MS + policy.probe_every_ms:
                raise Broken(Property.PRIORITY, f"{name} is low, and spends past the polite line")

    def _is_kept(self, account: str) -> bool:
        """Past its polite line, with more than leftovers to come."""
        figures, policy = self.truth.figures(account), self.truth.policy
        far = figures.five_hour_resets_ms - self.truth.time.now > policy.tuning.leftovers_ms
        return far and (figures.five_hour or 0) >= share(policy.switch_at_bp) + ROUNDING

    def _overdue_ms(self, session: Session, waited: Counter[Reason | None]) -> int:
        """Counts this look. A wait is excused if the log states it and the world bears it out."""
        reason = self.truth.reasons.get(session.name)
        if reason is Reason.STAGGERED and not self._another_is_moving(session):
            reason = None
        # Judged as it passes, since the restart that ends a back-off also ends its cause.
        too_long = reason is Reason.BACKING_OFF and waited[reason] >= self._back_off_ms(session)
        waited[None if too_long else reason] += LOOK_MS
        stagger_ms = self.truth.policy.tuning.large_gap_ms * (len(self.truth.world.sessions) - 1)
        excused_ms = min(waited[Reason.STAGGERED], stagger_ms) + waited[Reason.BACKING_OFF]
        return waited.total() - excused_ms - DUE_MS

    def _another_is_moving(self, session: Session) -> bool:
        truth = self.truth
        since_ms = truth.felt_ms - truth.policy.tuning.large_gap_ms - LOOK_MS
        recent = takewhile(lambda each: each.felt_ms > since_ms, reversed(truth.intents))
        return any(each.intent.session != session.name for each in recent)

    def _back_off_ms(self, session: Session) -> int:
        if session.failure is None or _HEALS[session.failure.status] is not MoveKind.WEDGE_HEAL:
            return RETRY_BACK_OFF_MS if self.truth.last_move_failed(session.name) else 0
        made = self.truth.heals_today(session.name, MoveKind.WEDGE_HEAL)
        return max(RETRY_BACK_OFF_MS, *self.truth.policy.tuning.wedge_back_off_ms[: made + 1])

    def _is_past(self, session: Session, five_hour_bp: int, week_bp: int) -> bool:
        return self.truth.is_past(session, five_hour_bp, week_bp, by=ROUNDING)

    def _is_unaccounted_for(self, session: Session) -> bool:
        """Subagents that no hook announced look like a person's command, which no move may end."""
        truth, name = self.truth, session.name
        return name in truth.unheard and bool(session.agents) and truth.was_told_of(name)

    def _is_handed_over(self, session: Session) -> bool:
        """The operator has been told, and ccswitch may truly do no more."""
        truth, name = self.truth, session.name
        if not truth.was_told_of(name):
            return False
        if session.main is None:
            return name in truth.hindered if name in truth.lost else truth.last_move_failed(name)
        return self._is_at_hourly_limit(session) or self._is_capped(session)

    def _is_capped(self, session: Session) -> bool:
        truth, failure = self.truth, session.failure
        if failure is None or truth.reasons.get(session.name) is not Reason.HEAL_CAP:
            return False
        assert session.account
        if failure.limit and truth.has_room(session.account.name, session):
            return False  # a reset wakes it, even at its heal limit
        heals = truth.heals_today(session.name, _HEALS[failure.status], DUE_MS)
        return heals >= truth.policy.max_heals_per_day

    def _is_at_hourly_limit(self, session: Session) -> bool:
        stated = self.truth.reasons.get(session.name) is Reason.HOURLY_LIMIT
        # Moves that ccswitch chose are no excuse for a session that has stopped.
        made = self.truth.restarts_this_hour(session.name, DUE_MS, rescues=has_stopped(session))
        return stated and made >= self.truth.policy.tuning.restarts_per_hour

    def _has_an_obstacle(self, session: Session) -> bool:
        failing = self.truth.resumes_keep_failing and "failed-resumes" in self.truth.told
        return failing or self._is_at_hourly_limit(session)

    def _story(self, session: Session, what: str, room: str) -> str:
        truth, own = self.truth, session.account
        where = shown(own.name, truth.figures(own.name)) if own else "no account"
        reason = truth.reasons.get(session.name, "none")
        has = f"{shown(room, truth.figures(room))} has room"
        return f"{session.name} {what} on {where}, while {has}; its last stated reason is {reason}"
