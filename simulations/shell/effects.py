"""Carries out a step's actions side by side. Outcomes that come close together make one step."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import assert_never

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.evolve import evolve
from ccswitch_core.facts import Reading, Window
from ccswitch_core.rules import last_check
from simulations.shell.faults import ProbeFate, RespawnFate
from simulations.shell.gate import Restoring
from simulations.shell.hooks import Hooks
from simulations.shell.machine import STEP_START_MS, Machine
from simulations.shell.process import Process
from simulations.world.accounts import Figures
from simulations.world.timeline import SECOND

PROBE_MS = 600
PROBE_TIMEOUT_MS = 6 * SECOND
INSPECT_MS = 50
# The successor starts, and makes its checks, while the old client still runs.
CHECKS_MS = 350
REHEARSAL_MS = 450

Job = tuple[int, Callable[[], Sequence[on.Event]]]


class Effects:
    def __init__(self, shell: Machine, hooks: Hooks) -> None:
        self.shell, self.time, self.hooks = shell, shell.time, hooks

    def carry_out(self, actions: Sequence[do.Action]) -> None:
        jobs = [job for action in actions if (job := self._job(action))]
        jobs.sort(key=lambda job: job[0])
        for delay_ms, together in groupby(jobs, key=lambda job: job[0]):
            self.time.after(delay_ms, partial(self._finish, [work for _, work in together]))

    def _finish(self, works: Sequence[Callable[[], Sequence[on.Event]]]) -> None:
        if outcomes := [event for work in works for event in work()]:
            self.shell.step(outcomes)

    def _job(self, action: do.Action) -> Job | None:
        match action:
            case do.Probe():
                return self._probe(action.account)
            case do.Inspect():
                process = self.shell.current[action.session]
                return INSPECT_MS, lambda: [self._look(process)]
            case do.Rehearse():
                number = self.shell.current[action.session].number
                return REHEARSAL_MS, lambda: [on.Rehearsed(session=action.session, launch=number)]
            case do.Respawn():
                return REHEARSAL_MS if action.rehearse else CHECKS_MS, partial(
                    self._dispatch, action
                )
            case do.Restore():
                return INSPECT_MS, partial(self._reopen, action)
            case do.WakeAt():
                self._step_at(action.at_ms)
            case do.Notify() | do.Resolve() | do.MoveConfirmed():
                pass  # the world has no operator, and no handover to remove
            case _ if isinstance(action, do.OnlyLogged):
                pass
            case _:
                assert_never(action)
        return None

    def _reopen(self, intent: do.Restore) -> list[on.Event]:
        self.time.after(STEP_START_MS, Restoring(self.shell, intent).ask)
        return [on.Reopened(session=intent.session)]

    def _step_at(self, at_ms: int) -> None:
        if self.shell.published.wake_ms != at_ms:
            return
        if (left_ms := at_ms - self.time.local_ms) > 0:
            self.time.after(left_ms, partial(self._step_at, at_ms))
        else:
            self.shell.step_soon()

    def _probe(self, name: str) -> Job | None:
        fate = self.shell.faults.probe(name)
        if fate is ProbeFate.LOST:
            return None
        if fate is ProbeFate.TIMES_OUT:
            return PROBE_TIMEOUT_MS, lambda: [on.Probed(account=name, error="the request failed")]
        if fate is ProbeFate.ANSWERED:
            answer = self.shell.world.probe(name)
        else:
            answer = 429 if fate is ProbeFate.THROTTLED else 404
        event = _probed(name, answer, self.time.local_ms)
        return PROBE_MS, lambda: [event]

    def _look(self, process: Process) -> on.PaneSeen:
        pane = self.shell.faults.pane(process.name, process.pane)
        key_ms = self.time.local_ms if process.session.typing else 0
        return on.PaneSeen(session=process.name, launch=process.number, pane=pane, key_ms=key_ms)

    def _dispatch(self, intent: do.Respawn) -> list[on.Event]:
        process = self.shell.processes[intent.session, intent.launch]
        fate = self.shell.faults.respawn(intent)
        if fate is RespawnFate.LOST:
            return []
        problem = "tmux refused" if fate is RespawnFate.REFUSED else None
        problem = self.shell.faults.jam(intent) or problem or self._problem(process, intent)
        if problem is None and intent.moment is do.Moment.PROMPT:
            self.hooks.stop_prompt(process)
            problem = self._problem(process, intent)
        if problem is None:
            process.killed = True
            if process.session.main:
                process.session.kill()
            relaunch = partial(self._relaunch, process, intent, fate)
            self.time.after(process.session.script.restart_ms, relaunch)
        return [on.Dispatched(session=intent.session, launch=intent.launch, problem=problem)]

    def _problem(self, process: Process, intent: do.Respawn) -> str | None:
        state = evolve(self.shell.survey(only=process.name).state, self._look(process))
        return last_check.obstacle(state, intent)

    def _relaunch(self, old: Process, intent: do.Respawn, fate: RespawnFate) -> None:
        shell, session = self.shell, old.session
        if fate is not RespawnFate.VANISHES:
            new = shell.spawn(session, old.number + 1)
            shell.spool.append(on.Launched(launch=new.launch, account=intent.to))
            if fate is RespawnFate.STARTS:
                done = on.Resumed(session=new.name, launch=new.number, prompt=intent.prompt)
                shell.spool.append(done)
                session.start(intent.to, prompt=intent.prompt)
                return
            if fate is RespawnFate.EXITS:
                new.killed = True
                shell.spool.append(on.Gone(session=new.name, launch=new.number, status=1))
                shell.step_soon()


def _probed(name: str, answer: Figures | int, at_ms: int) -> on.Probed:
    if isinstance(answer, int):
        return on.Probed(account=name, status=answer)
    limit, until_ms = answer.wall or (None, None)
    reading = Reading(
        at_ms=at_ms,
        five_hour=_window(answer.five_hour, answer.five_hour_resets_ms),
        week=_window(answer.week, answer.week_resets_ms),
        overage=answer.billed,
        rejected=limit,
        rejected_until_ms=until_ms,
    )
    return on.Probed(account=name, status=429 if limit else 200, reading=reading)


def _window(share: float | None, resets_ms: int) -> Window | None:
    return None if share is None else Window(used_bp=round(share * 10_000), resets_ms=resets_ms)
