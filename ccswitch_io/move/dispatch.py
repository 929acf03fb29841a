"""Has a successor started and checked, takes a last look, and then orders the kill."""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path

from attrs import evolve as replace

from ccswitch_core.actions import Force, Moment, Respawn
from ccswitch_core.events import Clock, Dispatched, Event, TokenChecked
from ccswitch_core.evolve import fold
from ccswitch_core.facts import Process
from ccswitch_core.rules import last_check
from ccswitch_core.state import Session, State
from ccswitch_io.adapters import processes
from ccswitch_io.base import files
from ccswitch_io.base.clock import now_ms
from ccswitch_io.client import resume_command, transcript
from ccswitch_io.client.locate import registry_entry, transcript_of
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Problem, describe
from ccswitch_io.ipc import mailbox, screen, spawn
from ccswitch_io.keeper import signals
from ccswitch_io.move import brief, checks, look, notice
from ccswitch_io.move.look import Look
from ccswitch_io.store import installation, launches
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Handover, Record

# Longer than a successor takes a handover to be fresh.
BEGIN_S = 4
# Gives the state with a fresh look at the session in it.
Observe = Callable[[], State]


def dispatch(home: Home, config: Config, intent: Respawn, observe: Observe) -> list[Event]:
    events: list[Event] = []
    pane = problem = None
    try:
        pane = _Dispatch(home, config, intent, observe).run()
    except (Problem, OSError) as error:
        problem = describe(error)
        if isinstance(error, checks.NoToken):
            events.append(TokenChecked(account=intent.to, problem=problem))
    done = Dispatched(session=intent.session, launch=intent.launch, problem=problem, pane=pane)
    return [*events, done]


class _Dispatch:
    def __init__(self, home: Home, config: Config, intent: Respawn, observe: Observe) -> None:
        self.home, self.config, self.intent, self.observe = home, config, intent, observe
        self.old = launches.numbered(home, intent.session, intent.launch)
        self.new = launches.numbered(home, intent.session, intent.launch + 1)
        self.mark = self.old / mailbox.MOVING
        self.works_in = ""
        self.successor = [*installation.python(), "-m", "ccswitch_io.move.resume"]
        self.successor += [str(self.new), intent.to]
        self.order = {"argv": self.successor, "launch": str(self.new), "mark": str(self.mark)}

    def run(self) -> Process | None:
        """The pane's own process, if the session has a pane."""
        session, record = (
            self.observe().sessions.get(self.intent.session),
            launches.record(self.old),
        )
        if session is None:
            raise Problem("the session has ended")
        if record is None:
            raise Problem("the record of its launch is gone")
        if self.mark.exists():
            raise Problem("its last restart is still under way")
        entry = registry_entry(session, self.old, record)
        path = transcript_of(self.old, record, self.intent.conversation)
        worktree = transcript.worktree(path) if path else None
        reported = entry.folder if entry else None
        self.works_in = resume_command.where_it_works(record, worktree, reported)
        folder = resume_command.folder_now(record, worktree, reported)
        record = resume_command.in_folder(record, folder)
        for name in (mailbox.HANDOVER, mailbox.VERDICT):
            (self.new / name).unlink(missing_ok=True)
        launches.write(self.new, record)
        restart = self._through_keeper if session.launch.kept else self._through_tmux
        pid = restart(session, record)
        with contextlib.suppress(processes.Unreadable):
            return Process(pid=pid, birth=processes.birth(pid) or 0) if pid else None
        return None

    def _through_keeper(self, session: Session, record: Record) -> int:
        keeper = session.launch.pid
        order = Path(mailbox.order_for(str(self.home.state), keeper))
        files.replace(order, json.dumps(self.order).encode())
        try:
            signals.send(keeper, signals.NUDGE)
            silence = f"its keeper does not answer; any errors are in {self.new / mailbox.STDERR}"
            self._await_checks(checks.VERDICT_S, silence)
            seen = self._hand_over(session, record)
            checks.await_verdict(self.new, self.mark, BEGIN_S, "its keeper does not answer")
        except (Problem, OSError):
            for path in (order, self.new / mailbox.HANDOVER, self.new / mailbox.VERDICT):
                path.unlink(missing_ok=True)
            raise
        return seen.pane_pid

    def _through_tmux(self, session: Session, record: Record) -> int:
        """A client with no keeper gets one, in place of its pane's process."""
        server, pane = look.server(record), session.launch.pane
        if server is None or pane is None:
            raise Problem("it has no keeper, and is not in tmux")
        server.succeeds([*self.successor, "check"], checks.VERDICT_S)
        self._await_checks(0, "ccswitch does not start when tmux runs it")
        seen = self._hand_over(session, record)
        if session.launch.number == 1 and seen.pane_pid != session.launch.pid:
            record = replace(record, shell=[*processes.command_line(seen.pane_pid), "sh"][0])
            launches.write(self.new, record)
        plan = {"launch": str(self.new), "order": self.order, "shell": bool(record.shell)}
        files.replace(self.mark, b"")
        pid = None
        try:
            if (pid := server.respawn(pane, seen.pane_pid, spawn.keeper(plan))) is None:
                raise Problem("its pane now holds another process")
            return pid
        finally:
            if pid is None:
                self.mark.unlink()

    def _await_checks(self, limit_s: float, silence: str) -> None:
        checks.await_verdict(self.new, self.new / mailbox.VERDICT, limit_s, silence)

    def _hand_over(self, session: Session, record: Record) -> Look:
        """The slow reading comes first, so that the last look is as late as it can be."""
        intent, launch = self.intent, session.launch
        path = transcript_of(self.old, record, intent.conversation)
        if launch.headless and not path:
            raise Problem("its conversation is not on disk")
        notes = brief.unread(self.old)
        if intent.force is not Force.POLITE:
            start = record.own_rows_from(intent.conversation)
            notes += brief.cut_work(self.old, path, start, launch.at_ms, intent.cut_shells)
        seen = look.at(self.old, session, record)
        state = fold(self.observe(), [seen.as_event(launch), Clock(now_ms=now_ms())])
        if objection := last_check.objection(state, intent):
            raise Problem(objection)
        handover = Handover(
            old=launch,
            old_client_pid=launches.client_pid(self.old, launch, record),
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
            read_ns=0 if intent.force is Force.FORCED else seen.keys.read_ns,
            works_in=self.works_in,
        )
        launches.write(self.new, handover)
        return seen
