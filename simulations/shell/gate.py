"""`ccswitch exec --wait`: asks for an account until there is one."""

from functools import partial

from attrs import evolve as replace

from ccswitch_core.actions import Place, Reason, Refuse, Restore
from ccswitch_core.events import Clock, PlaceRequested
from ccswitch_core.evolve import fold
from ccswitch_core.rules import placement
from simulations.shell.machine import Machine
from simulations.shell.process import Process
from simulations.world.session import Session
from simulations.world.timeline import SECOND

READINGS_MS = 9 * SECOND
READINGS_POLL_MS = 700
# The real gate looks every second, which would be most of the cost of a week with no quota left.
ROOM_POLL_MS = 60 * SECOND


class Gate:
    def __init__(self, shell: Machine, session: Session) -> None:
        self.shell, self.time, self.session = shell, shell.time, session
        self.process: Process = shell.spawn(session, 1)

    def ask(self, since_ms: int | None = None) -> None:
        if self.session.closed:
            return
        since_ms = since_ms or self.time.now
        actions = self.shell.step([self._request(final=self.time.now - since_ms > READINGS_MS)])
        match next((each for each in actions if isinstance(each, Place | Refuse)), None):
            case Place(account=account):
                self.session.start(account)
            case Refuse(reason=Reason.POOL):
                self.shell.world.close(self.session)
            case Refuse() as refusal:
                self._wait(refusal)
            case _:
                self.time.after(READINGS_POLL_MS, partial(self.ask, since_ms))

    def _request(self, *, final: bool = False) -> PlaceRequested:
        launch = replace(self.process.launch, at_ms=self.time.local_ms)
        return PlaceRequested(launch=launch, account=self.session.script.account, final=final)

    def _wait(self, refusal: Refuse) -> None:
        left_ms = refusal.until_ms - self.time.local_ms if refusal.until_ms else ROOM_POLL_MS
        self.time.after(min(max(left_ms, SECOND), ROOM_POLL_MS), self._look_for_room)

    def _look_for_room(self) -> None:
        if self.session.closed:
            return
        state = fold(self.shell.state, [Clock(now_ms=self.time.local_ms)])
        match placement.place(state, self._request()):
            case [Refuse() as refusal]:
                self._wait(refusal)
            case _:
                self.ask()


class Restoring:
    """The gate in a restored session's pane. It does not wait for room."""

    def __init__(self, shell: Machine, intent: Restore) -> None:
        self.shell, self.time, self.intent = shell, shell.time, intent
        self.session = shell.processes[intent.session, intent.launch].session
        self.since_ms = self.time.now

    def ask(self) -> None:
        if self.session.closed:
            return
        launch = self.shell.launch_of(self.session, self.intent.launch + 1)
        final = self.time.now - self.since_ms > READINGS_MS
        actions = self.shell.step([PlaceRequested(launch=launch, final=final, restores=True)])
        match next((each for each in actions if isinstance(each, Place | Refuse)), None):
            case Place(account=account):
                self.shell.enrol(Process(self.session, launch))
                self.session.start(account, prompt=self.intent.prompt)
            case None:
                self.time.after(READINGS_POLL_MS, self.ask)
