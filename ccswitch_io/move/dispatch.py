"""Checks all that can be checked, and then has tmux replace the pane's process with `resume`."""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from attrs import evolve as replace

from ccswitch_core.actions import Respawn
from ccswitch_core.events import Clock, Dispatched, Event, PaneSeen, TokenChecked
from ccswitch_core.evolve import fold
from ccswitch_core.facts import Process
from ccswitch_core.rules import kill_proof
from ccswitch_core.state import Session, State
from ccswitch_io.adapters import processes, tmux
from ccswitch_io.adapters.tmux import Tmux
from ccswitch_io.base import files
from ccswitch_io.base.clock import now_ms
from ccswitch_io.client import resume_command, screen
from ccswitch_io.client.locate import registry_entry, transcript_of
from ccswitch_io.config import tokens
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Problem, describe, without_tokens
from ccswitch_io.move import panes, resume
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from ccswitch_io.store.launches import Handover, Record

SCREENS_KEPT = 100
# Gives the state with a fresh look at the session in it.
Observe = Callable[[], State]


class _NoToken(Problem):
    pass


def dispatch(home: Home, config: Config, intent: Respawn, observe: Observe) -> list[Event]:
    events: list[Event] = []
    pane = problem = None
    try:
        pane = _dispatch(home, config, intent, observe)
    except (Problem, OSError) as error:
        problem = describe(error)
        if isinstance(error, _NoToken):
            events.append(TokenChecked(account=intent.to, problem=problem))
    done = Dispatched(session=intent.session, launch=intent.launch, problem=problem, pane=pane)
    return [*events, done]


def _dispatch(home: Home, config: Config, intent: Respawn, observe: Observe) -> Process | None:
    old = launches.folder_of(home, intent.session, intent.launch)
    new = launches.folder_of(home, intent.session, intent.launch + 1)
    record = launches.record(old)
    if record is None or (server := panes.server(record)) is None:
        raise Problem("the record of its launch is gone")
    _check_from_tmux(home, config, intent.to, server, old)
    session = observe().sessions.get(intent.session)
    if session is None or session.launch.pane is None:
        raise Problem("the session has ended")
    record = _checked(server, session, old, record)
    resume.checked_route(home, config, record)
    look = panes.look(server, session.launch)
    if not look.pane_pid:
        raise Problem(f"its pane is {look.pane}")
    if session.launch.number == 1 and look.pane_pid != session.launch.pid:
        record = replace(record, shell=processes.started_as(look.pane_pid) or "sh")
    launches.write(new, record)
    launches.write(new, _handover(home, config, session, intent, record, look))
    _ask_the_core(observe, intent, look)
    command = resume.pane_command(new, intent.conversation)
    if (pid := server.respawn(session.launch.pane, look.pane_pid, command)) is None:
        raise Problem("its pane now holds another process")
    with contextlib.suppress(processes.Unreadable):
        return Process(pid=pid, birth=processes.birth(pid) or 0)
    return None


def _check_from_tmux(home: Home, config: Config, account: str, server: Tmux, old: Path) -> None:
    """A pane may be shut out of a folder or a keychain that this process can open."""
    python = [*resume.found_as_here(), sys.executable, "-P"]
    if not server.succeeds([*python, "-c", "import ccswitch_io"], timeout_s=tmux.TIMEOUT_S):
        raise Problem("ccswitch does not start when tmux runs it")
    if account in config.token_commands:
        check = [*python, "-m", "ccswitch_io.move.token_check", str(old), account]
        if not server.succeeds(check, timeout_s=tokens.COMMAND_S + 4):
            raise _NoToken("its token_command gives no token when tmux runs it")
        return
    try:
        tokens.read(home, account, None)
    except Problem as problem:
        raise _NoToken(str(problem)) from None


def _checked(server: Tmux, session: Session, old: Path, record: Record) -> Record:
    """The record for the new launch, once it is known that the client can start from it."""
    entry = registry_entry(session, old, record)
    if entry and entry.folder and resume_command.makes_a_worktree(record.command[1:]):
        record = replace(record, folder=entry.folder)
    if lack := _lack(server, record.folder):
        raise Problem(f"its folder {lack}: {record.folder}")
    for name in resume_command.needed_files(record.command[1:]):
        if lack := _lack(server, os.path.join(record.folder, os.path.expanduser(name))):
            raise Problem(f"a resume needs {name}, which {lack}")
    program, path = record.command[0], record.env.get("PATH", os.defpath)
    program = os.path.join(record.folder, program) if "/" in program else program
    find = ["/usr/bin/env", f"PATH={path}", "/bin/sh", "-c", 'command -v "$0"', program]
    if not (shutil.which(program, path=path) or server.succeeds(find, tmux.TIMEOUT_S)):
        raise Problem(f"{program} is no longer on its PATH")
    return record


def _lack(server: Tmux, path: str) -> str | None:
    """macOS may keep the tick out of a folder that a pane can open, so tmux has the last word."""
    # A pipe from `<(...)` was the old process's own, whatever is open under that name now.
    if path.startswith(("/dev/", "/proc/")):
        return "is gone"
    try:
        os.stat(path)
    except PermissionError:
        return None if server.succeeds(["test", "-e", path], tmux.TIMEOUT_S) else "is out of reach"
    except OSError:
        return "is gone"
    return None


def _ask_the_core(observe: Observe, intent: Respawn, look: panes.Look) -> None:
    seen = PaneSeen(session=intent.session, launch=intent.launch, pane=look.pane)
    state = fold(observe(), [seen, Clock(now_ms=now_ms())])
    if objection := kill_proof.objection(state, intent):
        raise Problem(objection)


def _handover(
    home: Home, config: Config, session: Session, intent: Respawn, record: Record, look: panes.Look
) -> Handover:
    old = launches.folder_of(home, intent.session, intent.launch)
    shown = screen.read(look.screen)
    notice = f"ccswitch: {intent.why}."
    if intent.prompt or shown.draft:
        saved = _save_screen(home, f"{old.name}.txt", look.screen)
        notice += f" What you had typed is in {saved}" if shown.draft else ""
    path = transcript_of(old, record, intent.conversation)
    return Handover(
        old=session.launch,
        old_client_pid=launches.client_pid(old, session.launch),
        conversation=intent.conversation,
        account=intent.to,
        prompt=resume_command.prompt(intent, config.continue_prompt, path, record),
        notice=notice,
        screen_mode=shown.mode,
    )


def _save_screen(home: Home, name: str, shown: str) -> Path:
    home.screens.mkdir(mode=0o700, exist_ok=True)
    files.replace(home.screens / name, without_tokens(screen.plain(shown)).encode())
    files.prune(home.screens, SCREENS_KEPT)
    return home.screens / name
