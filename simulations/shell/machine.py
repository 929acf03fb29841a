"""What the gate, the hooks and the effects share: the state, the spool and the processes."""

from collections.abc import Sequence
from itertools import count

from ccswitch_core.actions import Action
from ccswitch_core.events import Clock, Event, PolicySet
from ccswitch_core.facts import Launch, Priority
from ccswitch_core.policy import Policy
from ccswitch_core.state import State
from simulations.shell.faults import Faults
from simulations.shell.process import Process, awaited
from simulations.shell.survey import Survey
from simulations.world.fleet import World
from simulations.world.manager import Manager
from simulations.world.script import Manner
from simulations.world.session import Session

STEP_START_MS = 300


class Machine(Manager):
    def __init__(self, world: World, policy: Policy, faults: Faults) -> None:
        super().__init__(world)
        self.policy, self.faults = policy, faults
        # What the log adds up to, and what the hints were last made from.
        self.state = self.published = State()
        self.spool: list[Event] = []
        self.processes: dict[tuple[str, int], Process] = {}
        self.current: dict[str, Process] = {}
        self._step_pending = False
        self._pids = count(1)

    def step(self, events: Sequence[Event] = ()) -> list[Action]:
        raise NotImplementedError

    def survey(self, only: str | None = None) -> Survey:
        """The state as a step would find it now."""
        survey = Survey(self.state)
        survey.take([Clock(now_ms=self.time.local_ms)])
        if self.policy is not self.state.policy:
            survey.take([PolicySet(policy=self.policy)])
        survey.take(self.spool)
        for name, known in list(survey.state.sessions.items()):
            if only is None or only == name:
                survey.take(self.processes[name, known.launch.number].observations(survey))
        return survey

    def step_soon(self) -> None:
        """Starts a detached step, unless one is starting that has not looked yet."""
        if not self._step_pending:
            self._step_pending = True
            self.time.after(STEP_START_MS, self._pending_step)

    def spawn(self, session: Session, number: int) -> Process:
        return self.enrol(Process(session, self.launch_of(session, number)))

    def enrol(self, process: Process) -> Process:
        self.processes[process.name, process.number] = self.current[process.name] = process
        return process

    def launch_of(self, session: Session, number: int) -> Launch:
        """The launch under a new keeper, as the gate or a restore starts one."""
        pid, script = next(self._pids), session.script
        return Launch(
            session=session.name,
            number=number,
            pid=pid,
            birth=pid,
            at_ms=self.time.local_ms,
            folder=script.folder,
            pane=None if session.headless else f"%{session.name}",
            fixed=self.faults.fixed(session.name),
            kept=True,
            headless=session.headless,
            streamed=script.manner is Manner.STREAM,
            waits=script.waits,
            awaited=awaited(session),
            pool=script.pool,
            priority=Priority(script.priority),
        )

    def _pending_step(self) -> None:
        self._step_pending = False
        self.step()
