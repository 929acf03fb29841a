"""One run: the world, the shell, and every property watching them."""

from __future__ import annotations

from attrs import evolve as replace

from ccswitch_core.decide import decide
from ccswitch_core.policy import Policy
from simulations.properties import kills
from simulations.properties.faults import Armed
from simulations.properties.log import Log
from simulations.properties.pingpong import PingPong
from simulations.properties.progress import LOOK_MS, Progress
from simulations.properties.reports import Reports
from simulations.properties.spread import Spread
from simulations.properties.truth import Dated, Truth
from simulations.shell.driver import Batch, Decide, Shell
from simulations.world.accounts import Figures
from simulations.world.fleet import World
from simulations.world.script import Script, SessionScript
from simulations.world.session import Session
from simulations.world.threads import Failure, Thread
from simulations.world.timeline import MINUTE

# After a fault, the core's picture of the fleet may be wrong until the next full probe.
SETTLE_MS = 15 * MINUTE


class Trial:
    def __init__(self, decide: Decide = decide) -> None:
        self.world = World(Script(accounts=(), sessions=(), length_ms=0))
        self.time, self.truth = self.world.time, Truth(self.world)
        self.faults = Armed(self.truth)
        self.shell = Shell(self.world, decide=decide, faults=self.faults, on_batch=self._logged)
        self.batches: list[Batch] = []
        self._log, self._spread = Log(decide), Spread(self.truth)
        self._ping_pong, self._progress = PingPong(self.truth), Progress(self.truth)
        self._reports = Reports(self.truth)
        self.time.every(LOOK_MS, self._look, LOOK_MS)

    def configure(self, policy: Policy) -> None:
        self.shell.policy = self.truth.policy = policy

    def enable(self, account: str, *, enabled: bool) -> None:
        policy = self.truth.policy
        own = replace(policy.accounts[account], enabled=enabled)
        self.configure(replace(policy, accounts={**policy.accounts, account: own}))
        self.truth.upset_ms = self.time.now

    def open(self, script: SessionScript) -> None:
        self.world.open(_Watched(self, script))

    def killing(self, session: Session) -> None:
        self._ping_pong.check(session, kills.check(self.truth, session))

    def lose(self, session: Session) -> None:
        """It goes with tmux, which is no kill of ccswitch's."""
        process = self.shell.current[session.name]
        process.lost = process.transcript()
        process.killed = process.keeper_has_gone = True
        Session.kill(session)
        self.truth.lost.add(session.name)

    def _logged(self, batch: Batch) -> None:
        self.batches.append(batch)
        self._log.check(batch, self.shell.state)
        self.truth.read(batch)
        self._spread.check(batch.actions, calm=self._calm_for(SETTLE_MS))

    def _look(self) -> None:
        if self.time.skew_ms or self.time.now < self.world.outage_until_ms:
            self.faults.strike()
        calm = self._calm_for(LOOK_MS)
        self._progress.look(calm=calm)
        self._reports.look(calm=calm)

    def _calm_for(self, span_ms: int) -> bool:
        return self.time.now - self.truth.struck_ms > span_ms


class _Watched(Session):
    def __init__(self, trial: Trial, script: SessionScript) -> None:
        super().__init__(trial.world, script)
        self._trial = trial
        # The move that started this client on another account, until its first reply.
        self._moved: Dated | None = None

    def start(self, account: str, *, prompt: bool = False) -> None:
        if not self.closed:
            kills.check_start(self._trial.truth, self, account, prompt=prompt)
        super().start(account, prompt=prompt)

    def heard(self, thread: Thread, figures: Figures) -> None:
        if self._moved and thread is self.main:
            self._trial.truth.forgive_failed_resumes(self._moved.felt_ms)
            self._moved = None
        super().heard(thread, figures)

    def turn_failed(self, failure: Failure) -> None:
        if not self._trial.truth.rooms(self):
            self._trial.truth.hindered.add(self.name)
        super().turn_failed(failure)

    def return_failure(self) -> None:
        kills.check_failure(self._trial.truth, self)
        super().return_failure()

    def kill(self) -> None:
        self._trial.killing(self)
        last = self._trial.truth.kills[self.name][-1]
        self._moved = last if last.intent.to != last.intent.account else None
        super().kill()
