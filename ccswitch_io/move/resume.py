"""The successor: `resume LAUNCH_FOLDER ACCOUNT [check]` ends the old client and becomes the new.

The keeper starts it, so it has the old client's terminal, limits and access. It first proves that a
client could start here, then waits for the dispatcher's handover. It needs neither lock nor log.
"""

import contextlib
import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from attrs import evolve as replace

from ccswitch_core.events import Launched
from ccswitch_core.facts import Process
from ccswitch_io.adapters import processes
from ccswitch_io.base import files
from ccswitch_io.base.clock import now_ms
from ccswitch_io.client import (
    choices,
    environment,
    registry,
    resume_command,
    sources,
    start,
    transcript,
)
from ccswitch_io.client.locate import transcript_of
from ccswitch_io.errors import Exit, Problem, describe, printable, reported
from ccswitch_io.ipc import losses, mailbox
from ccswitch_io.keeper import terminal
from ccswitch_io.keeper.main import VARIABLE as FROM_KEEPER
from ccswitch_io.move import aftermath, brief, checks, keys
from ccswitch_io.store import launches, spool
from ccswitch_io.store.launches import Handover, Record

# The old client's own SessionEnd hooks get this long.
PATIENCE_S = 10
HANDOVER_S = 20
# The dispatcher's last look is good for this long.
FRESH_MS = 2000


class Ready(NamedTuple):
    folder: Path
    record: Record
    checked: checks.Checked


def main() -> int:
    folder, account, *only_check = Path(sys.argv[1]), *sys.argv[2:]
    old = launches.before(folder)
    try:
        if (record := launches.record(folder)) is None:
            raise Problem("this move is over, so there is nothing to resume")
        ready = Ready(folder, record, checks.check(folder, record, account))
        with contextlib.suppress(OSError):
            checks.give_verdict(folder, None)
        if only_check:
            return Exit.OK
        handover = _await_handover(folder, account)
        if not (old / mailbox.MOVING).exists():
            _begin(old, handover)
    except (Problem, OSError, processes.Unreadable) as error:
        if (old / mailbox.MOVING).exists():
            _from_keeper()
            raise Problem(describe(error), Exit.FAILED) from None
        # The old client still has the screen.
        with contextlib.suppress(OSError):
            checks.give_verdict(folder, error)
        return Exit.FAILED
    return _take_over(ready, handover)


def _await_handover(folder: Path, account: str) -> Handover:
    deadline = time.monotonic() + HANDOVER_S
    while time.monotonic() < deadline:
        if (handover := launches.handover(folder)) and handover.account == account:
            return handover
        if not (folder / mailbox.VERDICT).exists():
            sys.exit(Exit.FAILED)  # the dispatcher has given the move up
        time.sleep(checks.POLL_S)
    raise Problem("no handover came")


def _begin(old: Path, handover: Handover) -> None:
    """The last moment at which nothing has been done."""
    if abs(now_ms() - handover.at_ms) > FRESH_MS:
        raise Problem("the checks took too long")
    if not handover.may_have_ended:
        ending = _old_processes(old, handover)
        if not ending or any((old / f"{mailbox.ENDING}{each.pid}").exists() for each in ending):
            raise Problem("the client is ending by itself")
    if handover.read_ns and os.fstat(terminal.FD).st_atime_ns != handover.read_ns:
        raise Problem("someone is typing")
    files.replace(old / mailbox.MOVING, b"")


def _old_processes(old: Path, handover: Handover) -> list[Process]:
    """What was started as `claude` and, if that is a wrapper, the client under it."""
    if (record := launches.record(old)) is None:
        return []
    outer = launches.process(handover.old, record)
    if not processes.is_running(outer.pid, outer.birth):
        return []
    # With no hook to name it, the client's own registry does.
    config_dir, since_ms = environment.config_dir(record.env, record.folder), handover.old.at_ms
    entries = {pid: registry.read(config_dir, pid, since_ms) for pid in registry.pids(config_dir)}
    named = [
        pid for pid, each in entries.items() if each and each.conversation == handover.conversation
    ]
    return [outer, *processes.under(outer.pid, {handover.old_client_pid, *named})]


def _from_keeper() -> dict[str, Any]:
    """Takes the session's own standard error too."""
    told: dict[str, Any] = json.loads(os.environ[FROM_KEEPER])
    os.dup2(told["stderr"], 2)
    os.close(told["stderr"])
    return told


def _take_over(ready: Ready, handover: Handover) -> NoReturn:
    old, told = launches.before(ready.folder), _from_keeper()
    # The parent is another process once the keeper has been killed. Older keepers give no pid.
    keeper = told.get("pid") or os.getppid()
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTIN, signal.SIGTTOU})
    ending, front = _old_processes(old, handover), terminal.front()
    if told["own_group"] and front and ending:
        with contextlib.suppress(OSError):
            os.setpgid(0, front)  # only the group in front may read the terminal
    taken = keys.Taken()
    asked_s = time.monotonic()
    # Two clients must never write one conversation.
    if not processes.end(ending, PATIENCE_S, taken.take):
        raise Problem(f"the old client (pid {handover.old_client_pid}) will not exit", Exit.FAILED)
    if told["own_group"]:
        os.setpgid(0, 0)
        # A keeper that gives its client a group leads one itself.
        for giver in (front, keeper):
            terminal.hand_over(giver or 0, os.getpid())
    argv = _prepare(ready, handover, taken, keeper, killed=time.monotonic() - asked_s >= PATIENCE_S)
    terminal.set_modes(told["modes"])
    _become(ready, handover, argv)


def _prepare(
    ready: Ready, handover: Handover, taken: keys.Taken, keeper: int, *, killed: bool
) -> list[str]:
    """Only now, since the client writes a change of mode as it ends, and the queue is final."""
    folder, record, checked = ready
    old = launches.before(folder)
    path = transcript_of(old, record, handover.conversation)
    # From the old launch's record, so that a second try starts where the first did.
    before = resume_command.in_folder(launches.record(old) or record, record.folder)
    unwritten = killed and handover.keys_since_prompt
    exited = not (killed or record.headless)
    written = transcript.permission_mode(path, exited=exited) if path and not unwritten else None
    mode, guessed = resume_command.mode([handover.screen_mode, written], touched=handover.touched)
    flags = resume_command.flags(before, old, path, mode)
    record = replace(
        record,
        command=[record.command[0], *flags.words],
        settings=json.dumps(json.loads(record.settings) | choices.settings(old)),
        resumed=handover.conversation,
        resumed_bytes=path.stat().st_size if path else 0,
        child=processes.own(),
        terminal=None if record.headless else os.ttyname(terminal.FD),
    )
    cut = aftermath.read(path, before, handover, checked.config.continue_prompt)
    prompt = None if taken.said_stop else cut.prompt
    # If the disk has just filled, the old file still has the user's own settings.
    settings_path = str(launches.settings_of(old))
    with contextlib.suppress(OSError):
        if cut.prompt or cut.notes or cut.agents:
            brief.leave(folder, cut.agents, cut.notes)
            if prompt and (cut.agents or cut.notes) and _hooks_are_off(ready, handover):
                prompt = f"{prompt}\n\n{brief.pointer(folder)}"
        route = checked.route.with_prompt(prompt)
        settings_path = start.write_settings(folder, record, route, checked.config)
    with contextlib.suppress(OSError):
        _announce(folder, record, handover, keeper, tuple(cut.agents))
        stopped = "You pressed Esc or Ctrl-C, so the turn was not continued."
        unsure = f"Its permission mode could not be read, so it is now in {mode} mode."
        lost = [*handover.losses, *cut.told, unsure if guessed else ""]
        lost += [stopped if cut.prompt and not prompt else "", taken.report]
        losses.carry(str(old), str(folder))
        _tell(folder, handover.notice, lost)
    # A session that has said nothing has no transcript, and only `--session-id` brings it back.
    which = ["--resume" if path else "--session-id", handover.conversation]
    flags = flags.with_prompt(prompt)
    return [record.command[0], *which, "--settings", settings_path, *flags.words]


def _hooks_are_off(ready: Ready, handover: Handover) -> bool:
    none_ran = not (launches.before(ready.folder) / mailbox.CLIENT).exists()
    turned_off = sources.setting(ready.checked.route.sources, "disableAllHooks")
    return bool(turned_off) or (handover.old.kept and none_ran)


def _announce(
    folder: Path, record: Record, handover: Handover, keeper: int, agents: tuple[str, ...]
) -> None:
    launches.write(folder, record)
    launch = replace(
        handover.old,
        number=handover.old.number + 1,
        pid=keeper,
        birth=processes.birth(keeper) or 0,
        at_ms=now_ms(),
        folder=record.folder,
        conversation=handover.conversation,
        kept=True,
        awaited=agents,
    )
    spool.put(launches.home_of(folder, record), Launched(launch=launch, account=handover.account))


def _tell(folder: Path, opening: str, lost: list[str]) -> None:
    """The person, through the new client's first hook."""
    notice = {"systemMessage": printable(" ".join(filter(None, (opening, *lost))))}
    files.replace(folder / mailbox.NOTICE, json.dumps(notice).encode())
    losses.add(str(folder), [*map(printable, lost)])


def _become(ready: Ready, handover: Handover, argv: list[str]) -> NoReturn:
    folder, record, checked = ready
    if not os.isatty(0):
        # The first client has taken the prompt from it.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if not record.headless:
        prompted = "--" in argv and not argv[-1].startswith("/compact")
        _hold_keys(ready, prompted=prompted and not _hooks_are_off(ready, handover))
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    start.become(argv, start.variables(folder, record, handover.account, checked.token))


def _hold_keys(ready: Ready, *, prompted: bool) -> None:
    folder, record, _ = ready
    config_dir, pid, at_ms = (
        environment.config_dir(record.env, record.folder),
        os.getpid(),
        now_ms(),
    )

    def is_up() -> bool:
        told = files.read_object(folder / mailbox.CLIENT).get("pid")
        return registry.read(config_dir, told or pid, at_ms) is not None

    def show(report: str) -> None:
        _tell(folder, files.read_object(folder / mailbox.NOTICE).get("systemMessage", ""), [report])

    is_ready = (folder / mailbox.FIRST_PROMPT).exists if prompted else is_up
    with contextlib.suppress(OSError):
        keys.hold_until(is_ready, is_up, show)


if __name__ == "__main__":
    sys.exit(reported(main))
