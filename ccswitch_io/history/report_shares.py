"""Estimates who used what, by sharing out each rise of an account's 5-hour window.

The log has no token counts. It does show which sessions had a reply, and how many subagents each
had then. A rise goes to those with a reply since the rise before it, by their numbers of threads.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ccswitch_core.assess.activity import mid_turn
from ccswitch_core.assess.pools import pool_of
from ccswitch_core.events import Metered
from ccswitch_core.facts import Reading, Window, used
from ccswitch_core.policy import Policy
from ccswitch_core.state import Session, State
from ccswitch_io.history.report_usage import FRESH_MS
from ccswitch_io.history.steps import Step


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
    """In basis points of a size-1 account's 5-hour window."""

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

    def read(self, account: str, reading: Reading, policy: Policy) -> None:
        if (window := reading.five_hour) is None:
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
            self._share(rise_bp * policy.of(account).size_pct / 100, lately if watched else [])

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
