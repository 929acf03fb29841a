"""For the report: each account's use over time, and an estimate of which sessions caused it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ccswitch_core.assess.activity import mid_turn
from ccswitch_core.assess.pools import pool_of
from ccswitch_core.events import Metered
from ccswitch_core.facts import Reading, Window, used
from ccswitch_core.fold.history import finest
from ccswitch_core.state import Session, State
from ccswitch_core.tuning import Tuning
from ccswitch_core.units import FULL, MINUTE, SECOND
from ccswitch_io.history.readers import Step

POINTS = 500
# A reading speaks for this long: three of the default full probes.
FRESH_MS = 30 * MINUTE
WALL = "wall"


class Series:
    """Values over time: the highest in each slice of time. The slices widen to bound the memory."""

    def __init__(self) -> None:
        self.slice_ms = SECOND
        self._best: dict[int, tuple[int, int]] = {}

    def add(self, at_ms: int, value: int) -> None:
        self._keep(at_ms, value)
        while len(self._best) > POINTS:
            points, self._best = self.points, {}
            self.slice_ms *= 2
            for point in points:
                self._keep(*point)

    def _keep(self, at_ms: int, value: int) -> None:
        key = at_ms // self.slice_ms
        if key not in self._best or value > self._best[key][1]:
            self._best[key] = at_ms, value

    @property
    def points(self) -> list[tuple[int, int]]:
        return sorted(self._best.values())

    @property
    def peak(self) -> tuple[int, int] | None:
        """The first time at which the highest value was seen, and that value."""
        return max(self.points, key=lambda point: point[1], default=None)


class Drop(NamedTuple):
    at_ms: int
    from_bp: int
    to_bp: int = 0


class Curve(Series):
    """One window's use, and the times at which it began anew."""

    def __init__(self) -> None:
        super().__init__()
        self.drops: list[Drop] = []
        self._latest: Window | None = None
        self._latest_ms = 0

    def read(self, window: Window, at_ms: int, reorder_bp: int) -> int:
        used_bp = used(window, at_ms)
        self.add(at_ms, used_bp)
        if at_ms >= self._latest_ms:
            self.pass_to(at_ms)
            if self._latest and used_bp < self._latest.used_bp - reorder_bp:
                # The limit was reset early, at some time up to now.
                self.drops.append(Drop(at_ms, self._latest.used_bp, used_bp))
            self._latest, self._latest_ms = window if used_bp else None, at_ms
        return used_bp

    def pass_to(self, at_ms: int) -> None:
        if self._latest and not used(self._latest, at_ms):
            self.drops.append(Drop(self._latest.resets_ms or at_ms, self._latest.used_bp))
            self._latest = None


class Week(NamedTuple):
    """One week of an account, as it was last read."""

    resets_ms: int
    used_bp: int
    read_ms: int

    @property
    def left_bp(self) -> int:
        return max(FULL - self.used_bp, 0)


class Usage:
    """What the log says of one account's use, and for how long it says nothing."""

    def __init__(self, from_ms: int) -> None:
        self.five_hour, self.week = Curve(), Curve()
        # Walls, and moves away by kind, each at the account's use then.
        self.marks: dict[str, Series] = defaultdict(Series)
        self.weeks: list[Week] = []
        self.walls = 0
        self.unread_ms = 0
        self.listed_until_ms = from_ms
        self._from_ms = self._known_until_ms = from_ms
        self._latest_bp = 0

    def read(self, reading: Reading, tuning: Tuning) -> None:
        """Take in a reading. A fresh one from before the span counts as of the span's start."""
        at_ms = max(reading.at_ms, self._from_ms)
        if (week := reading.week) and (resets_ms := week.resets_ms or 0) > at_ms:
            # A week that was reset early gives way to the next, and nothing of it has expired.
            over = [each for each in self.weeks if each.resets_ms <= at_ms]
            self.weeks = [*over, Week(resets_ms, week.used_bp, reading.at_ms)]
        if at_ms - reading.at_ms > FRESH_MS:
            return
        for curve, window in ((self.week, reading.week), (self.five_hour, reading.five_hour)):
            if window:
                self._latest_bp = curve.read(window, at_ms, tuning.reorder_bp)
        self._count_unread(at_ms)
        self._known_until_ms = max(self._known_until_ms, reading.at_ms + FRESH_MS)

    @property
    def ended_weeks(self) -> list[Week]:
        return [week for week in self.weeks if week.resets_ms <= self.listed_until_ms]

    def mark(self, kind: str, at_ms: int) -> None:
        self.marks[kind].add(at_ms, self._latest_bp)

    def close(self) -> None:
        self._count_unread(self.listed_until_ms)
        for curve in (self.five_hour, self.week):
            curve.pass_to(self.listed_until_ms)

    def _count_unread(self, at_ms: int) -> None:
        """Counts the time up to here for which no reading speaks."""
        self.unread_ms += max(at_ms - self._known_until_ms, 0)
        self._known_until_ms = max(self._known_until_ms, at_ms)


class Work(NamedTuple):
    """A session that a step found to have had a reply."""

    session: str
    label: str
    # Its launch folder or, in a git worktree, the same place in the repository.
    project: str
    pool: str | None
    account: str
    threads: int


def work(step: Step) -> Iterator[Work]:
    events = step.batch.events
    metered = {(e.session, e.launch) for e in events if isinstance(e, Metered) and e.reading}
    for name, session in step.seen.sessions.items():
        old = step.before.sessions.get(name)
        if (name, session.launch.number) in metered or _replied(step.seen, old, session):
            yield _work(step.seen, old, session)
    for name, launch in sorted(metered):
        # Its last reply, seen in the step that also found it moved or ended.
        old, new = step.before.sessions.get(name), step.seen.sessions.get(name)
        if old and old.launch.number == launch and not (new and new.launch.number == launch):
            yield _work(step.seen, old, old)


def _replied(state: State, old: Session | None, session: Session) -> bool:
    run = session.run
    if run.turn.reply is None:
        return False
    if old is None or run.turn.reply_ms > old.run.turn.reply_ms:
        return True
    # With no status line, the log has nothing of the replies in the middle of a turn.
    return run.reading is None and not run.boundaries and mid_turn(state, run)


def _work(state: State, old: Session | None, session: Session) -> Work:
    launch, agents = session.launch, max(len(session.run.agents), len(old.run.agents) if old else 0)
    project = launch.origins[0] if launch.origins else launch.folder
    pool = pool_of(state.policy, launch)
    return Work(session.id, session.label, project, pool, session.account, 1 + agents)


class Shares:
    """Estimates who used what, in basis points of a size-1 account's 5-hour window.

    The log has no token counts, but it shows which sessions had a reply. So each rise of an
    account's figure is shared among those with a reply since the rise before, by their threads.
    """

    def __init__(self) -> None:
        self.by_session: dict[str, float] = defaultdict(float)
        self.by_project: dict[str, float] = defaultdict(float)
        self.by_pool: dict[str | None, float] = defaultdict(float)
        self.unattributed_bp = 0.0
        # Each session as it last was.
        self.sessions: dict[str, Work] = {}
        # By account: the highest figure of its window so far, and when it was last read.
        self._levels: dict[str, tuple[Window, int]] = {}
        # By account and session: the work that no rise has been put down to, and its time.
        self._waiting: dict[str, dict[str, tuple[Work, int]]] = defaultdict(dict)

    @property
    def total_bp(self) -> float:
        return sum(self.by_session.values()) + self.unattributed_bp

    def worked(self, done: Work, at_ms: int) -> None:
        self.sessions[done.session] = done
        self._waiting[done.account][done.session] = done, at_ms

    def read(self, state: State, account: str, reading: Reading) -> None:
        (window, worth), policy = finest(state, account, reading), state.policy
        if window is None:
            return
        level, read_ms = self._levels.get(account, (window, reading.at_ms))
        rise_bp = used(window, reading.at_ms) - used(level, reading.at_ms)
        # A small fall is a reply that came out of order, and must not let a rise count twice.
        dips = -policy.tuning.reorder_bp <= rise_bp < 0
        self._levels[account] = level if dips else window, reading.at_ms
        if rise_bp > 0:
            waiting = self._waiting.pop(account, {}).values()
            # After so long a time unread, the rise may be anyone's.
            watched = reading.at_ms - read_ms <= FRESH_MS
            # Work from well before the last reading was too small to show, and earns no later rise.
            since_ms = read_ms - policy.tuning.long_reply_ms
            lately = [done for done, at_ms in waiting if at_ms >= since_ms]
            self._share(
                rise_bp * worth * policy.of(account).size_pct / 100, lately if watched else []
            )

    def _share(self, rise_bp: float, among: list[Work]) -> None:
        threads = sum(done.threads for done in among)
        if not threads:
            self.unattributed_bp += rise_bp
        for done in among:
            share_bp = rise_bp * done.threads / threads
            self.by_session[done.session] += share_bp
            self.by_project[done.project] += share_bp
            self.by_pool[done.pool] += share_bp


def largest_first(shares: dict[str, float]) -> list[tuple[str, float]]:
    return sorted(shares.items(), key=lambda share: (-share[1], share[0]))
