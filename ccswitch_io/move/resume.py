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
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from attrs import evolve as replace

import ccswitch_io.base.startup  # noqa: F401
from ccswitch_core.events import Launched
from ccswitch_core.facts import Process
from ccswitch_io.adapters import processes
from ccswitch_io.base.clock import now_ms
from ccswitch_io.client import children, environment, registry
from ccswitch_io.errors import Exit, Problem, describe, reported
from ccswitch_io.ipc import mailbox
from ccswitch_io.keeper.main import VARIABLE as FROM_KEEPER
from ccswitch_io.move import checks, relaunch
from ccswitch_io.move.aftermath import Cut
from ccswitch_io.move.relaunch import Ready
from ccswitch_io.store import launches, spool
from ccswitch_io.store.launches import Handover, Record
from ccswitch_io.terminal import device, person

# The old client's own SessionEnd hooks get this long.
PATIENCE_S = 10
# Its MCP servers get this long after it. They are never ended by ccswitch.
SERVERS_S = 10
HANDOVER_S = 20
# The dispatcher's last look is good for this long.
FRESH_MS = 2000
_POLL_S = 0.005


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
        if not mailbox.MOVING.exists(old):
            _begin(old, handover)
    except (Problem, OSError, processes.Unreadable) as error:
        if mailbox.MOVING.exists(old):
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
        if not mailbox.VERDICT.exists(folder):
            sys.exit(Exit.FAILED)  # the dispatcher has given the move up
        time.sleep(_POLL_S)
    raise Problem("no handover came")


def _begin(old: Path, handover: Handover) -> None:
    """Makes the last checks, and leaves the mark after which the old client is ended."""
    if abs(now_ms() - handover.at_ms) > FRESH_MS:
        raise Problem("the checks took too long")
    if not handover.may_have_ended:
        ending = _old_processes(old, handover)
        if not ending or any(mailbox.ENDING.of(each.pid).exists(old) for each in ending):
            raise Problem("the client is ending by itself")
    if handover.read_ns and os.fstat(device.FD).st_atime_ns != handover.read_ns:
        raise Problem("someone is typing")
    launches.mark_moving(old)


def _old_processes(old: Path, handover: Handover) -> list[Process]:
    """The process that was started as `claude` and, if that is a wrapper, the client under it."""
    if (record := launches.record(old)) is None:
        return []
    outer = launches.process(handover.old, record)
    if not processes.is_running(outer.pid, outer.birth):
        return []
    config_dir = environment.config_dir(record.env, record.folder)
    # With no hook to name it, the client's own registry does.
    named = registry.having(config_dir, handover.conversation, handover.old.at_ms)
    return [outer, *processes.under(outer.pid, {handover.old_client_pid, *named})]


def _from_keeper() -> dict[str, Any]:
    """What the keeper says of the terminal. From here on, errors go to the session's screen."""
    told: dict[str, Any] = json.loads(os.environ[FROM_KEEPER])
    os.dup2(told["stderr"], 2)
    os.close(told["stderr"])
    return told


def _take_over(ready: Ready, handover: Handover) -> NoReturn:
    old, told = launches.before(ready.folder), _from_keeper()
    keeper = told["pid"]  # not the parent, which is another process if the keeper was killed
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTIN, signal.SIGTTOU})
    ending, front = _old_processes(old, handover), device.front()
    if told["own_group"] and front and ending:
        with contextlib.suppress(OSError):
            os.setpgid(0, front)  # only the group in front may read the terminal
    taken = person.Taken()
    if not ready.record.headless:
        taken.start()
    servers = [pid for each in ending[-1:] for pid in children.servers(each.pid)]
    closing = [*processes.under(ending[-1].pid, servers)] if servers else []
    asked_s = time.monotonic()
    # Two clients must never write one conversation.
    if not processes.end(ending, PATIENCE_S, taken.keep_raw):
        raise Problem(f"the old client (pid {handover.old_client_pid}) will not exit", Exit.FAILED)
    killed = time.monotonic() - asked_s >= PATIENCE_S
    # A server that is still closing may hold a lock or a port that its next one needs.
    processes.await_end(closing, SERVERS_S, taken.keep_raw)
    if told["own_group"]:
        os.setpgid(0, 0)
        # A keeper that gives its client a group leads one itself.
        for giver in (front, keeper):
            device.hand_over(giver or 0, os.getpid())
    announce = partial(_announce, ready.folder, handover, keeper)
    argv = relaunch.prepare(ready, handover, taken, killed=killed, announce=announce)
    device.set_modes(told["modes"])
    relaunch.become(ready, handover.account, argv)


def _announce(folder: Path, handover: Handover, keeper: int, record: Record, cut: Cut) -> None:
    launch = replace(
        handover.old,
        number=handover.old.number + 1,
        pid=keeper,
        birth=processes.birth(keeper) or 0,
        at_ms=now_ms(),
        folder=record.folder,
        conversation=handover.conversation,
        kept=True,
        awaited=tuple(cut.agents),
    )
    spool.put(launches.home_of(folder, record), Launched(launch=launch, account=handover.account))


if __name__ == "__main__":
    sys.exit(reported(main))
