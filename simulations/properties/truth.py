"""What the properties may know: the world as it is, the operator's policy, and the log's lines.

The core's state and helpers are left out, so that a mistake there cannot excuse itself.
"""

import math
from collections import Counter, defaultdict
from functools import cache
from pathlib import PurePath
from typing import NamedTuple

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.facts import Reading
from ccswitch_core.policy import Policy
from simulations.shell.driver import Batch
from simulations.world.accounts import FIVE_HOURS, Figures
from simulations.world.fleet import World
from simulations.world.session import Condition, Session
from simulations.world.threads import Doing
from simulations.world.timeline import DAY, HOUR

# Room that any policy should see as room, whatever margin it keeps.
AMPLE = 0.10
# Figures reach the core rounded.
ROUNDING = 0.005


class Dated(NamedTuple):
    intent: do.Respawn
    felt_ms: int


class Truth:
    def __init__(self, world: World) -> None:
        self.world, self.time, self.policy = world, world.time, Policy()
        # From the log.
        self.intents: list[Dated] = []
        self.reasons: dict[str, do.Reason] = {}
        self.told: dict[str, str] = {}
        self.probed: dict[str, Reading] = {}
        self.refused: set[str] = set()
        # From the world: each session's kills, with the intents that they carried out.
        self.kills: dict[str, list[Dated]] = defaultdict(list)
        # The sessions that went with tmux and have not started again, and those asked back.
        self.lost: set[str] = set()
        self.asked_back: set[str] = set()
        self.restores: Counter[str] = Counter()
        # How many of a session's launches no kill has ended.
        self.unkilled: Counter[str] = Counter()
        self.low: set[str] = set()
        # Those whose hooks and status line do not run.
        self.silenced: set[str] = set()
        # Those that have lost a hook since a hook last listed their background work.
        self.unheard: set[str] = set()
        # When each session was last parked.
        self.parked_ms: dict[str, int] = {}
        # The kills after which no client has started in time, as the session and `felt_ms`.
        self.unresumed: list[tuple[str, int]] = []
        # The sessions that have stood still through a fault, or with no room, since they started.
        self.hindered: set[str] = set()
        # When a fault last took effect. One that is armed and never met disturbs nothing.
        self.struck_ms = 0
        # What keeps sessions where they are. A jam counts the tries that it has stopped.
        self.paused = False
        self.pinned: set[str] = set()
        self.unmovable: set[str] = set()
        self.jammed: dict[str, int] = {}
        # When the clock, a token or the set of accounts last changed under the fleet.
        self.upset_ms = 0
        self._jumped_ahead_ms = self._forgiven_ms = 0

    def read(self, batch: Batch) -> None:
        for entry in (*batch.events, *batch.actions):
            match entry:
                case on.Probed(account=name, reading=Reading() as reading):
                    self.probed[name] = reading
                case on.Probed(account=name, status=401) if self.world.accounts[name].revoked:
                    self.refused.add(name)
                case do.Park():
                    self.parked_ms[entry.session] = self.time.now
                case on.Launched():
                    self.reasons.pop(entry.launch.session, None)
                case do.Place(launch=launch):
                    self.unkilled[launch.session] = launch.number - len(self.kills[launch.session])
                case do.Respawn():
                    self.intents.append(Dated(entry, self.felt_ms))
                case do.Stay():
                    self.reasons[entry.session] = entry.reason
                case do.Notify(lasts=True):
                    self.told[entry.key] = entry.message
                case do.Resolve():
                    del self.told[entry.key]

    def clock_jumps(self, by_ms: int) -> None:
        self._jumped_ahead_ms += max(by_ms, 0)
        self.upset_ms = self.time.now
        if by_ms > 0:
            # To the machine, these windows may now seem to have reset.
            self.probed.clear()

    @property
    def felt_ms(self) -> int:
        """Time for budgets. No program can tell a clock that jumps ahead from time that passed."""
        return self.time.now + self._jumped_ahead_ms

    @property
    def resumes_keep_failing(self) -> bool:
        counted = sum(felt_ms > self._forgiven_ms for _, felt_ms in self.unresumed)
        return counted >= self.policy.tuning.failed_resumes_limit

    def forgive_failed_resumes(self, before_ms: int) -> None:
        """A failure that ccswitch may not have noticed by `before_ms` still counts."""
        self._forgiven_ms = max(self._forgiven_ms, before_ms - self.policy.tuning.seen_within_ms)

    def last_move_failed(self, session: str) -> bool:
        """True if no client of the session has started since its latest intent."""
        intents = (each for each in reversed(self.intents) if each.intent.session == session)
        latest, kills = next(intents, None), self.kills[session]
        made = kills and kills[-1] is latest and (session, latest.felt_ms) not in self.unresumed
        return latest is not None and not made

    def heals_today(self, session: str, kind: do.MoveKind, slack_ms: int = 0) -> int:
        since_ms = self.felt_ms - DAY - slack_ms
        return sum(k.intent.kind is kind and k.felt_ms > since_ms for k in self.kills[session])

    def restarts_this_hour(self, session: str, slack_ms: int = 0, *, rescues: bool) -> int:
        """Those of a session that had stopped, or else all the others."""
        recent = (k for k in self.kills[session] if k.felt_ms > self.felt_ms - HOUR - slack_ms)
        return sum(is_rescue(kill.intent) == rescues for kill in recent)

    def obstacles(self, session: str) -> set[str]:
        """What keeps it from being moved, by the kind of alert that says so."""
        own = self.world.sessions[session]
        # A session that has stopped is better off at a question, so only one that works stays.
        asks = Condition.BAD_START in own.conditions and not has_stopped(own)
        found = {
            "paused": self.paused,
            "pinned": session in self.pinned,
            "unmovable": session in self.unmovable or Condition.UNSAVED in own.conditions,
            "in-use": Condition.EDITOR in own.conditions,
            "resume-dialog": asks,
            "not-dispatched": session in self.jammed,
            "sessions-lost": session in self.lost and not self._is_wanted_back(session),
        }
        return {kind for kind, holds in found.items() if holds}

    def _is_wanted_back(self, session: str) -> bool:
        auto = self.policy.restore == "auto"
        limited = self.restores[session] >= self.policy.tuning.auto_restores
        return session in self.asked_back or (auto and not limited)

    def pool_of(self, session: Session) -> str | None:
        script, pools = session.script, self.policy.pools
        for above in _folders_above(script.folder) if pools else ():
            for name, pool in pools.items():
                if above in pool.folders:
                    return script.pool or name
        return script.pool

    def may_use(self, session: Session, account: str) -> bool:
        pools = self.policy.pools
        if own := self.pool_of(session):
            return account in pools[own].accounts
        return not any(pool.exclusive and account in pool.accounts for pool in pools.values())

    def was_jammed(self, session: str) -> bool:
        """Twice, since one failure may be chance."""
        return self.jammed.get(session, 0) >= 2

    def was_told_of(self, session: str) -> bool:
        return any(key.endswith(f":{session}") for key in self.told)

    def figures(self, account: str) -> Figures:
        return self.world.accounts[account].figures(self.time.now)

    def on(self, account: str) -> list[Session]:
        sessions = self.world.sessions.values()
        return [each for each in sessions if each.account and each.account.name == account]

    def _due(self, account: str) -> list[Session]:
        """Those that were killed to go there, and have yet to start."""
        down = (each for each in self.world.sessions.values() if each.main is None)
        return [s for s in down if any(k.intent.to == account for k in self.kills[s.name][-1:])]

    def is_unused(self, account: str) -> bool:
        return not (self.on(account) or self._due(account))

    def outlasts(self, name: str, session: Session) -> bool:
        """True if the session's share of that account is far more than its share of its own.

        That is twice what the policy asks for. A window of its own that resets soon is left out,
        since the session may well last until then.
        """
        assert session.account
        own, times = session.account.name, 2 * self.policy.tuning.outlast_pct / 100
        rooms = [room for room, left_ms in self._windows(own) if left_ms * times > FIVE_HOURS]
        here = min(rooms, default=math.inf) / max(sum(each.busy for each in self.on(own)), 1)
        sharing = {session, *self.on(name), *self._due(name)}
        tokens = sum(each.context_tokens for each in sharing)
        cost = tokens * session.script.recache_points_per_token
        there = min(room for room, _ in self._windows(name)) - cost
        return there / len(sharing) >= times * here

    def _windows(self, name: str) -> list[tuple[float, int]]:
        """For each window, the points left before its refuse line, and the time to its reset."""
        policy, figures, now_ms = self.policy, self.figures(name), self.time.now
        points = self.world.accounts[name].window_points
        week = (share(policy.weekly_refuse_at_bp) - figures.week) * policy.tuning.windows_in_a_week
        found = [(week * points, figures.week_resets_ms - now_ms)]
        if figures.five_hour is not None:
            five_hour = share(policy.refuse_at_bp) - figures.five_hour
            found.append((five_hour * points, figures.five_hour_resets_ms - now_ms))
        return found

    def is_past(self, session: Session, five_hour_bp: int, week_bp: int, by: float = 0) -> bool:
        """True if the session's account is past either line, by this share or more."""
        assert session.account
        figures = self.figures(session.account.name)
        windows = (figures.five_hour or 0, five_hour_bp), (figures.week, week_bp)
        return any(used >= share(line_bp) + by for used, line_bp in windows)

    def has_room(self, name: str, session: Session) -> bool:
        """Well under its polite lines, even if every context there had to be cached again."""
        account, policy, figures = self.world.accounts[name], self.policy, self.figures(name)
        if (figures.five_hour or 0) + AMPLE >= share(policy.switch_at_bp):
            return False
        if account.revoked or not (policy.of(name).enabled and self.may_use(session, name)):
            return False
        tokens = sum(each.context_tokens for each in {session, *self.on(name), *self._due(name)})
        cost = AMPLE + tokens * session.script.recache_points_per_token / account.window_points
        five_hour = figures.five_hour is None or figures.five_hour + cost < share(
            policy.switch_at_bp
        )
        return five_hour and figures.week + cost / 2 < share(policy.weekly_switch_at_bp)

    def rooms(self, session: Session) -> list[str]:
        return [name for name in self.world.accounts if self.has_room(name, session)]


@cache
def _folders_above(folder: str) -> list[str]:
    """The folder itself, and then each of its parents."""
    return [folder, *map(str, PurePath(folder).parents)]


def share(bp: int) -> float:
    return bp / 10_000


def is_stuck(session: Session) -> bool:
    has_work = bool(session.todo) or session.main is None
    return has_work and doings(session).isdisjoint((Doing.STREAMING, Doing.TOOL))


def has_stopped(session: Session) -> bool:
    return session.main is not None and session.main.doing in (Doing.FAILED, Doing.PARKED)


def doings(session: Session) -> set[Doing]:
    threads = (session.main, *session.agents.values())
    return {thread.doing for thread in threads if thread}


def shows(session: Session, five_hour_bp: int, week_bp: int) -> bool:
    """Whether its own status line has reached either line."""
    shown = zip(session.status_line.shown(), (five_hour_bp, week_bp), strict=True)
    return any(window and window.percent / 100 >= share(line_bp) for window, line_bp in shown)


def shown(name: str, figures: Figures) -> str:
    return f"{name} (5h {figures.five_hour or 0:.0%}, week {figures.week:.0%})"


def is_rescue(intent: do.Respawn) -> bool:
    rescues = (do.MoveKind.WALLED_HEAL, do.MoveKind.WEDGE_HEAL, do.MoveKind.WAKE)
    return intent.kind in rescues or intent.moment is do.Moment.STOPPED
