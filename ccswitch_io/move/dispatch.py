"""Has a successor started and checked, takes a last look, and then orders the kill."""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path

from attrs import evolve as replace

from ccswitch_core.actions import Force, Moment, Respawn
from ccswitch_core.events import Clock, Dispatched, Event, TokenChecked
from ccswitch_core.evolve import fold
from ccswitch_core.facts import Boundary, Process
from ccswitch_core.fold.turn import read_turn
from ccswitch_core.rules import kill_proof, last_check, rehearsal
from ccswitch_core.state import Phase, Session, State
from ccswitch_io.adapters import processes
from ccswitch_io.base import clock
from ccswitch_io.base.clock import now_ms
from ccswitch_io.client import children
from ccswitch_io.client.hooks import STOPPED
from ccswitch_io.client.locate import own_rows
from ccswitch_io.client.resume_command import start_again
from ccswitch_io.client.route import Route
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Problem, describe
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.move import brief, checks, look, notice, orders
from ccswitch_io.move.look import Look
from ccswitch_io.move.rehearsal import LIMIT_S, Rehearsal
from ccswitch_io.store import installation, launches
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Handover, Record
from ccswitch_io.terminal import screen

# Gives the state with a fresh look at the session in it.
Observe = Callable[[], State]
_HOOKS_S, _WRITE_S = 16, 5


def dispatch(home: Home, config: Config, intent: Respawn, observe: Observe) -> list[Event]:
    move = _Dispatch(home, config, intent, observe)
    pane = problem = None
    try:
        with orders.alone(move.old, orders.BEGIN_S + 1):
            pane = move.run()
    except (Problem, OSError) as error:
        problem = describe(error)
        if isinstance(error, checks.NoToken):
            move.events.append(TokenChecked(account=intent.to, problem=problem))
    done = Dispatched(session=intent.session, launch=intent.launch, problem=problem, pane=pane)
    return [*move.events, done]


class _Dispatch:
    def __init__(self, home: Home, config: Config, intent: Respawn, observe: Observe) -> None:
        self.home, self.config, self.intent, self.observe = home, config, intent, observe
        self.old = launches.numbered(home, intent.session, intent.launch)
        self.new = launches.numbered(home, intent.session, intent.launch + 1)
        self.mark = self.old / mailbox.MOVING
        self.works_in = ""
        self.events: list[Event] = []
        self.rehearsal: Rehearsal | None = None
        self.successor = [*installation.python(), "-m", "ccswitch_io.move.resume"]
        self.successor += [str(self.new), intent.to]
        self.order = {"argv": self.successor, "launch": str(self.new), "mark": str(self.mark)}

    def run(self) -> Process | None:
        """Returns once the kill is ordered, with the pane's own process if there is a pane."""
        session = self.observe().sessions.get(self.intent.session)
        if session is None:
            raise Problem("the session has ended")
        if (record := launches.record(self.old)) is None:
            raise Problem("the record of its launch is gone")
        if self.mark.exists():
            raise Problem("its last restart is still under way")
        record, self.works_in = start_again(session, self.old, record)
        for name in (mailbox.HANDOVER, mailbox.VERDICT):
            (self.new / name).unlink(missing_ok=True)
        launches.write(self.new, record)
        if self.intent.rehearse:
            self.rehearsal = Rehearsal(self.old, session, record)
        restart = self._through_keeper if session.launch.kept else self._through_tmux
        pid = restart(session, record)
        with contextlib.suppress(processes.Unreadable):
            return Process(pid=pid, birth=processes.birth(pid) or 0) if pid else None
        return None

    def _rehearsing(self, argv: list[str]) -> list[str]:
        """The command that starts the rehearsal, if there is one, and then becomes `argv`."""
        return [*self.rehearsal.command, *argv] if self.rehearsal else argv

    def _through_keeper(self, session: Session, record: Record) -> int:
        argv = self._rehearsing(self.successor)
        order = orders.give(self.home, session.launch.pid, {**self.order, "argv": argv})
        try:
            silence = f"its keeper does not answer; any errors are in {self.new / mailbox.STDERR}"
            # The successor shares the machine with the rehearsal, and so may take as long.
            self._await_checks(LIMIT_S if self.rehearsal else checks.VERDICT_S, silence)
            seen = self._hand_over(session, record)
            checks.await_verdict(self.new, self.mark, orders.BEGIN_S, "its keeper does not answer")
        except (Problem, OSError):
            for path in (order, self.new / mailbox.HANDOVER, self.new / mailbox.VERDICT):
                path.unlink(missing_ok=True)
            raise
        return seen.pane_pid

    def _through_tmux(self, session: Session, record: Record) -> int:
        """Moves a client that has no keeper, by starting one in place of its pane's process."""
        server, pane = look.server(record), session.launch.pane
        if server is None or pane is None:
            raise Problem("it has no keeper, and is not in tmux")
        server.succeeds(self._rehearsing([*self.successor, "check"]), checks.VERDICT_S)
        self._await_checks(0, "ccswitch does not start when tmux runs it")
        seen = self._hand_over(session, record)
        if session.launch.number == 1 and seen.pane_pid != session.launch.pid:
            record = replace(record, shell=[*processes.command_line(seen.pane_pid), "sh"][0])
            launches.write(self.new, record)
        plan = {"launch": str(self.new), "order": self.order, "shell": bool(record.shell)}
        launches.mark_moving(self.old)
        pid = None
        try:
            keeper = ["/usr/bin/env", f"{spawn.PLAN}={json.dumps(plan)}", *spawn.keeper()]
            if (pid := server.respawn(pane, seen.pane_pid, keeper)) is None:
                raise Problem("its pane now holds another process")
            return pid
        finally:
            if pid is None:
                self.mark.unlink()

    def _await_checks(self, limit_s: float, silence: str) -> None:
        checks.await_verdict(self.new, self.new / mailbox.VERDICT, limit_s, silence)
        if self.rehearsal:
            self.events.append(result := self.rehearsal.result(self._can_wait))
            if result.problem:
                raise Problem(result.problem)

    def _can_wait(self) -> bool:
        """False once the session needs a heal, which an open move would hold up."""
        session = (state := self.observe()).sessions.get(self.intent.session)
        return session is not None and rehearsal.can_wait(state, session)

    def _last_look(self, session: Session, record: Record) -> tuple[State, Look]:
        """Looks at the session once more, and raises a Problem if the core now sees an obstacle."""
        seen = look.at(self.old, session, record)
        state = fold(self.observe(), [seen.as_event(session.launch), Clock(now_ms=now_ms())])
        if obstacle := last_check.obstacle(state, self.intent):
            raise Problem(obstacle)
        return state, seen

    def _hand_over(self, session: Session, record: Record) -> Look:
        """Orders the kill. The slow reading comes first, to make the last look a late one."""
        intent, launch = self.intent, session.launch
        own = own_rows(self.old, record, intent.conversation, session.run.since_ms)
        if launch.is_job and not own:
            raise Problem("its conversation is not on disk")
        client = launches.client_pid(self.old, launch, record)
        if intent.moment is Moment.PROMPT:
            _await_other_hooks(self.old, session, record)
        notes = brief.unread(self.old)
        if intent.force is not Force.POLITE:
            prompt = session.run.held_prompt
            hooks = children.hooks(client, self.old, Route.of_record(record), bool(prompt))
            notes += brief.cut_work(self.old, own, intent.cut_shells, hooks)
        state, seen = self._last_look(session, record)
        if intent.moment is Moment.PROMPT:
            _stop_prompt(self.old, session, record, intent.to)
            state, seen = self._last_look(session, record)
        handover = Handover(
            old=launch,
            old_client_pid=client,
            conversation=intent.conversation,
            account=intent.to,
            prompt=self.config.continue_prompt if intent.prompt else None,
            notice=f"ccswitch: {intent.why}.",
            losses=notice.losses(self.home, self.old, state, intent, seen),
            screen_mode=screen.read(seen.screen).mode,
            at_ms=now_ms(),
            may_have_ended=launch.headless and intent.moment is Moment.STOPPED,
            agents=list(intent.cut_agents),
            notes=notes,
            touched=not (launch.headless or seen.keys.never),
            keys_since_prompt=bool(seen.keys.last_ms),
            read_ns=seen.keys.read_ns if kill_proof.yields_to_a_key(intent) else 0,
            since_ms=session.run.since_ms,
            works_in=self.works_in,
        )
        launches.write(self.new, handover)
        return seen


def _held(session: Session) -> Boundary:
    if session.run.held_prompt is None:
        raise Problem("the session went on before the restart")
    return session.run.held_prompt


def _await_other_hooks(folder: Path, session: Session, record: Record) -> None:
    """Waits for the user's own hooks to finish with the prompt that ours holds.

    The client obeys the first hook that stops a prompt, and ignores any that blocks it later. So
    ours must be the last, or a prompt that the user's hook forbids would be answered.
    """
    client, route = launches.client_pid(folder, session.launch, record), Route.of_record(record)
    since_ms = _held(session).since_ms

    def have_ended() -> bool:
        running = children.hooks(client, folder, route, at_prompt=True)
        return not any(hook.is_for(since_ms) for hook in running)

    if not clock.until(have_ended, _HOOKS_S):
        raise Problem("a hook of yours is still checking its prompt")


def _stop_prompt(folder: Path, session: Session, record: Record, to: str) -> None:
    """Has our hook stop the prompt that it holds, and returns once that prompt is on disk."""
    prompt = _held(session)
    reason = f"{STOPPED} {to}, where this prompt will be answered."
    mailbox.STOP.of(prompt.id).write(folder, {"reason": reason})

    def is_stopped() -> bool:
        own = own_rows(folder, record, session.conversation or "", prompt.since_ms)
        return own is not None and read_turn(own.latest_turn()).phase is Phase.UNANSWERED

    if not clock.until(is_stopped, _WRITE_S):
        raise Problem("its prompt was not stopped")
