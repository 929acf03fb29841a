"""Carries out actions, and feeds their outcomes to the next step until nothing is left to do."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, assert_never

from ccswitch_core import actions as do
from ccswitch_core.actions import Action
from ccswitch_core.events import Event, PaneSeen, Probed, TokenChecked
from ccswitch_core.facts import Pane
from ccswitch_core.rules import room
from ccswitch_core.state import State
from ccswitch_io.client import endpoint
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Problem
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.loop.step import Outcome, peek, step
from ccswitch_io.store import codec, diagnostics, launches
from ccswitch_io.store.home import Home

PROBE_S = 8
PANE_S = 15
DISPATCH_S = 20
NOTIFY_S = 7
# After this long, or this many rounds, what is left goes to a new process.
SETTLE_S = 15
ROUNDS = 8


class Job(NamedTuple):
    run: Callable[[], Sequence[Event] | None]
    limit_s: float
    # What to report if it fails or does not end in time.
    otherwise: Sequence[Event] = ()


def settle(home: Home, outcome: Outcome) -> list[Action]:
    """Act, step and act again. Returns every action that was taken."""
    taken = list(outcome.actions)
    deadline = time.monotonic() + SETTLE_S
    for _ in range(ROUNDS):
        if not (events := carry_out(home, outcome)):
            return taken
        outcome = step(home, events)
        taken += outcome.actions
        if time.monotonic() > deadline:
            break
    hand_over(home, outcome.actions)
    return taken


def reads(actions: Sequence[Action]) -> list[Action]:
    """The actions that only look, and change nothing."""
    return [action for action in actions if isinstance(action, do.Probe | do.Inspect)]


def hand_over(home: Home, actions: Sequence[Action]) -> None:
    """Leave the actions to a detached worker, for a caller that must not wait."""
    if work := [json.dumps(codec.encode(a)) for a in actions if not isinstance(a, do.OnlyLogged)]:
        spawn.detach([*spawn.worker(str(home.state), str(home.config_dir)), *work])


def submit(home: Home, events: Sequence[Event] = ()) -> None:
    """A step whose actions a worker carries out: the caller may be in a pane that they restart."""
    hand_over(home, step(home, events).actions)


def carry_out(home: Home, outcome: Outcome) -> list[Event]:
    """All at once, each under its deadline. Threads that hang are left behind."""
    jobs = [job for action in outcome.actions for job in _jobs(home, outcome, action)]
    results: dict[int, Sequence[Event]] = {}

    def work(n: int) -> None:
        try:
            results[n] = jobs[n].run() or ()
        except Exception:  # noqa: BLE001 (one failed action must not stop the others)
            diagnostics.note(home, "an action failed", exc_info=True)

    threads = [threading.Thread(target=work, args=(n,), daemon=True) for n in range(len(jobs))]
    started = time.monotonic()
    for thread in threads:
        thread.start()
    for thread, job in zip(threads, jobs, strict=True):
        thread.join(max(started + job.limit_s - time.monotonic(), 0))
    return [event for n, job in enumerate(jobs) for event in results.get(n, job.otherwise)]


def _jobs(home: Home, outcome: Outcome, action: Action) -> Iterator[Job]:
    """Adapters are imported here: most steps need none, and httpx alone doubles their time."""
    if isinstance(action, do.OnlyLogged):
        return
    config, sessions = outcome.config, outcome.state.sessions
    match action:
        case do.Probe():
            silent = Probed(account=action.account, error=f"no answer in {PROBE_S} s")
            yield Job(partial(_probe, home, config, action.account), PROBE_S, [silent])
        case do.Inspect():
            from ccswitch_io.move import look

            if session := sessions.get(action.session):
                number = session.launch.number
                blind = PaneSeen(session=session.id, launch=number, pane=Pane.UNREADABLE)
                yield Job(partial(look.inspect, home, session), PANE_S, [blind])
        case do.Respawn():
            from ccswitch_io.move import dispatch

            observe = partial(_observe, home, action.session)
            yield Job(partial(dispatch.dispatch, home, config, action, observe), DISPATCH_S)
        case do.Restore():
            from ccswitch_io.move import reopen

            yield Job(partial(reopen.reopen, home, outcome.state, action), DISPATCH_S)
        case do.Notify():
            from ccswitch_io.adapters import notify
            from ccswitch_io.move import look

            servers = look.servers(home)
            for delivery in notify.deliveries(action, config.notify_command, servers):
                yield Job(delivery, NOTIFY_S)
        case do.Resolve():
            if note := room.ending(outcome.state, action.key):
                yield from _jobs(home, outcome, note)
        case do.WakeAt():
            folders = str(home.state), str(home.config_dir)
            spawn.detach(spawn.command("--at", str(action.at_ms), *folders))
        case do.MoveConfirmed():
            # A handover is used once: a later `respawn-pane` by hand would run it again.
            if session := sessions.get(action.session):
                folder = launches.folder_of(home, session.launch)
                (folder / mailbox.HANDOVER).unlink(missing_ok=True)
        case _:
            assert_never(action)


def _observe(home: Home, session: str) -> State:
    return peek(home, only=session).state


def _probe(home: Home, config: Config, account: str) -> list[Event]:
    from ccswitch_io.adapters.probe import probe

    try:
        token = config.token(home, account)
    except Problem as problem:
        return [TokenChecked(account=account, problem=str(problem))]
    url = endpoint.of(home, config)
    probed = probe(url, config.probe_model, account, token)
    if probed.reading:
        endpoint.keep(home, config, url)
    return [probed]
