"""ccswitch as a manager of the world: the step, and all that starts one."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from attrs import evolve as replace

from ccswitch_core.actions import Action
from ccswitch_core.decide import decide
from ccswitch_core.events import Clock, Event, Tick
from ccswitch_core.evolve import fold
from ccswitch_core.policy import AccountPolicy, Policy
from ccswitch_core.state import State
from simulations.shell.effects import Effects
from simulations.shell.faults import Faults
from simulations.shell.gate import Gate
from simulations.shell.hooks import Hooks
from simulations.shell.machine import Machine
from simulations.shell.relay import Relay
from simulations.world.fleet import World
from simulations.world.session import Session
from simulations.world.signals import Signal
from simulations.world.threads import Thread
from simulations.world.timeline import MINUTE

TICK_MS = MINUTE
# While nothing has happened for so long, one tick in five does all that the five would.
QUIET_MS, QUIET_TICK_MS = 70 * MINUTE, 5 * MINUTE

Decide = Callable[[State, Sequence[Event]], list[Action]]


class Batch(NamedTuple):
    events: list[Event]
    actions: list[Action]

    @property
    def now_ms(self) -> int:
        return next(event.now_ms for event in self.events if isinstance(event, Clock))


class Shell(Machine):
    reads_status_line = reads_transcript = True

    def __init__(
        self,
        world: World,
        policy: Policy | None = None,
        *,
        decide: Decide = decide,
        faults: Faults | None = None,
        auto_continue: bool = False,
        skips_quiet_ticks: bool = False,
        on_batch: Callable[[Batch], object] | None = None,
    ) -> None:
        """A policy that names no accounts gets the world's. `on_batch` gets what the log would."""
        super().__init__(world, _with_accounts(policy or Policy(), world), faults or Faults())
        self.decide, self.on_batch = decide, on_batch
        self.auto_continue, self.skips_quiet_ticks = auto_continue, skips_quiet_ticks
        self._hooked_ms = self.time.now
        self._hooks, self._relay = Hooks(self), Relay(self)
        self._effects = Effects(self, self._hooks)
        self.time.every(TICK_MS, self._tick, round(TICK_MS * world.script.phase))

    # What the world calls.

    def admit(self, session: Session) -> None:
        Gate(self, session).ask()

    def hook(self, session: Session, signal: Signal, agent: str | None) -> None:
        self._hooked_ms = self.time.now
        if not self.faults.silent(session.name):
            self._hooks.report(self.current[session.name], signal, agent)
        if session.headless:
            self._relay.notice_failure(self.current[session.name])

    def status_line(self, session: Session) -> None:
        if not self.faults.silent(session.name):
            self._hooks.status_line(self.current[session.name])

    def holds(self, thread: Thread) -> bool:
        name = thread.session.name
        return not self.faults.silent(name) and self._hooks.arrive(self.current[name], thread)

    def holds_prompt(self, session: Session) -> bool:
        name = session.name
        return not self.faults.silent(name) and self._hooks.at_prompt(self.current[name])

    def holds_message(self, session: Session) -> bool:
        return self._relay.holds_message(self.current[session.name])

    # The step.

    def step(self, events: Sequence[Event] = ()) -> list[Action]:
        survey = self.survey()
        survey.take(events)
        actions = self.decide(self.state, survey.events)
        self.published = fold(survey.state, actions)
        self.spool.clear()
        if actions or len(survey.events) > 1:
            self.state = self.published
            if self.on_batch:
                self.on_batch(Batch(survey.events, actions))
        if not self.faults.crashes(actions):
            self._effects.carry_out(actions)
        self._hooks.obey()
        self._relay.obey()
        return actions

    def _tick(self) -> None:
        if not (self.faults.tick_lost() or (self.skips_quiet_ticks and self._is_quiet())):
            self.step([Tick()])

    def _is_quiet(self) -> bool:
        now_ms, sessions = self.time.now, self.world.sessions.values()
        if now_ms - self._hooked_ms < QUIET_MS or now_ms - self.state.tick_ms >= QUIET_TICK_MS:
            return False
        return all(each.stopped_ms or not each.busy for each in sessions)


def _with_accounts(policy: Policy, world: World) -> Policy:
    sizes = {
        name: AccountPolicy(size_pct=round(100 * account.size))
        for name, account in world.accounts.items()
    }
    return replace(policy, accounts=policy.accounts or sizes)
