"""What runs in a restored session's pane: `restoring LAUNCH_FOLDER`, with the lost launch's folder.

It is a gate for a conversation that exists, and so it does not fail open: only the log can say that
no other pane has got there first. Until it has its account it writes nothing.
"""

import contextlib
import os
import shutil
import sys
from pathlib import Path
from typing import NoReturn

from attrs import evolve as replace

import ccswitch_io.base.startup  # noqa: F401
from ccswitch_core.actions import Reason, Refuse, Restore
from ccswitch_core.events import Event, Gone, PlaceRequested, Reopened
from ccswitch_core.facts import Launch, Pane
from ccswitch_core.rules.restore import CAUSES
from ccswitch_core.state import Ended
from ccswitch_io.adapters import processes
from ccswitch_io.base.clock import now_ms, until
from ccswitch_io.client import resume_command, transcript
from ccswitch_io.client.locate import Clients, is_unwritten_fork, own_rows, transcript_of
from ccswitch_io.errors import Exit, Problem, describe, reported
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.launch import admission, keeping
from ccswitch_io.loop import places
from ccswitch_io.loop.step import peek
from ccswitch_io.move import aftermath, brief, checks, notice, relaunch
from ccswitch_io.move.look import Look
from ccswitch_io.restore import reopen, surroundings
from ccswitch_io.store import launches, spool
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Handover, Record
from ccswitch_io.terminal import person, screen

# The old client's own SessionEnd hooks get this long.
PATIENCE_S = 15
_POLL_S = 0.05
_OF_THE_PANE = ("TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION")


def main() -> int:
    old = Path(sys.argv[1])
    if (record := launches.record(old)) is None:
        return Exit.OK  # it has been restored, or forgotten
    home, name = launches.home_of(old, record), mailbox.ids_of(str(old))["session"]
    undone: list[Event] = []
    try:
        state = peek(home, only=name).state
        known = state.lost.get(name)
        if known and known.intent and name not in state.sessions:
            _Restoring(home, old, record, known, known.intent).run(undone)
    except (Problem, OSError, processes.Unreadable) as error:
        for event in (*undone, Reopened(session=name, problem=describe(error))):
            spool.put(home, event)
        spawn.step_for(str(old))
        raise Problem(describe(error), Exit.FAILED) from None
    return Exit.OK


class _Restoring:
    def __init__(
        self, home: Home, old: Path, record: Record, known: Ended, intent: Restore
    ) -> None:
        self.home, self.old, self.before = home, old, record
        self.known, self.intent = known, intent
        self.new = launches.numbered(home, intent.session, intent.launch + 1)

    def run(self, undone: list[Event]) -> None:
        """Starts the session's client. It returns only if the core refuses that here."""
        self._await_old_client()
        path = transcript_of(self.old, self.before, self.intent.conversation)
        if path is None and self.known.session.run.transcript_size:
            raise Problem("its conversation is no longer on disk")
        if is_unwritten_fork(self.before, path):
            raise Problem("it was a fork with no prompt yet, so fork that conversation again")
        worktree = transcript.worktree(path) if path else None
        told = mailbox.METER.read(self.old).get("folder")
        folder = resume_command.folder_now(self.before, worktree, told)
        record = _in_this_pane(resume_command.in_folder(self.before, folder))
        config, route = checks.check_all_but_the_token(self.new, record)
        if record.limits:
            surroundings.set_up(record.limits)
        handover = self._handover(path, config.continue_prompt)
        works_in = resume_command.where_it_works(self.before, worktree, told)
        handover = replace(handover, works_in=works_in)
        cut = aftermath.read(path, self.before, handover, config.continue_prompt)
        request = PlaceRequested(launch=self._launch(record, tuple(cut.agents)), restores=True)
        verdict = admission.through_the_log(self.home, request, [])
        if isinstance(verdict, Refuse):
            if verdict.reason is Reason.POOL:
                raise Problem(verdict.why)
            return
        undone.append(Gone(session=self.intent.session, launch=request.launch.number))
        token = checks.token(self.new, record, config, verdict.account)
        ready = relaunch.Ready(self.new, record, checks.Checked(config, route, token))
        self._start(ready, replace(handover, account=verdict.account))

    def _await_old_client(self) -> None:
        """Waits for the old client to end, since two must never write one conversation."""
        old = launches.process(self.known.session.launch, self.before)

        def has_gone() -> bool:
            return not (processes.is_running(old.pid, old.birth) or self._is_open_in_old_client())

        if not until(has_gone, PATIENCE_S, _POLL_S):
            raise Problem(f"its old client (pid {old.pid}) is still running")

    def _is_open_in_old_client(self) -> bool:
        pid = launches.client_pid(self.old, self.known.session.launch, self.before)
        return pid in Clients().having(self.intent.conversation, self.before)

    def _was_killed(self) -> bool:
        """True if the old client had no time to end, and so did not write its mode."""
        return bool(mailbox.END.read(self.old).get("killed", True))

    def _handover(self, path: Path | None, continue_prompt: str) -> Handover:
        session, intent = self.known.session, self.intent
        own = own_rows(self.old, self.before, intent.conversation, session.run.since_ms)
        cut = brief.cut_work(self.old, own, session.run.shells)
        # The status line keeps the screen after each key, which may have changed the mode.
        shown = mailbox.SCREEN.read(self.old).get("screen") or ""
        mode = screen.read(shown).mode if self._was_killed() or path is None else None
        pressed = mailbox.KEYS.read(self.old)
        unseen = not pressed or ("key_ms" in pressed and not pressed.get("prompted"))
        return Handover(
            old=session.launch,
            old_client_pid=launches.client_pid(self.old, session.launch, self.before),
            conversation=intent.conversation,
            account=session.account,
            prompt=continue_prompt if intent.prompt else None,
            notice=f"ccswitch: this session is back; it was lost when {CAUSES[self.known.cause]}.",
            screen_mode=mode,
            touched=not pressed or "key_ms" in pressed or bool(pressed.get("used")),
            keys_since_prompt=unseen and mode is None,
            at_ms=self.known.at_ms,
            since_ms=session.run.since_ms,
            agents=list(intent.cut_agents),
            notes=[*brief.unread(self.old), *cut],
        )

    def _launch(self, record: Record, awaited: tuple[str, ...]) -> Launch:
        old, own, pane = self.known.session.launch, processes.own(), record.env.get("TMUX_PANE")
        return replace(
            old,
            number=old.number + 1,
            pid=own.pid,
            birth=own.birth,
            at_ms=now_ms(),
            folder=record.folder,
            pane=pane,
            window=old.window or places.window_of(record, pane),
            conversation=self.intent.conversation,
            kept=True,
            awaited=awaited,
            scripted=False,
            confined=None,
        )

    def _start(self, ready: relaunch.Ready, handover: Handover) -> NoReturn:
        # An earlier try may have left its marks there.
        shutil.rmtree(self.new, ignore_errors=True)
        launches.write(self.new, ready.record)
        lost = notice.about_the_draft(self.home, self.old, Look(Pane.UNSEEN), prompted=False)
        if handover.old.scripted:
            lost["script"] = "The script that had started it does not go on."
        if handover.old.confined:
            lost["confinement"] = f"It no longer runs {handover.old.confined}."
        keeping.fork(self.new, ready.record)
        handover = replace(handover, losses=lost)
        argv = relaunch.prepare(ready, handover, person.Taken(), killed=self._was_killed())
        relaunch.become(ready, handover.account, argv)


def _in_this_pane(record: Record) -> Record:
    env = {name: value for name, value in record.env.items() if name not in _OF_THE_PANE}
    env |= {name: os.environ[name] for name in _OF_THE_PANE if name in os.environ}
    with contextlib.suppress(KeyError):
        # The agent has another socket after a reboot.
        if not os.path.exists(env["SSH_AUTH_SOCK"]):
            env["SSH_AUTH_SOCK"] = os.environ["SSH_AUTH_SOCK"]
    tmux = reopen.server(record)
    return replace(
        record,
        env=env,
        tmux=tmux.program,
        socket=tmux.socket,
        terminal=os.ttyname(1),
        # When the client ends, the person is back at a prompt, as they would have been.
        shell=record.shell or record.typed_in,
        script=[],
        child=None,
    )


if __name__ == "__main__":
    sys.exit(reported(main))
