"""`ccswitch-tick`: one pass of the loop, for launchd or systemd to run every minute."""

import argparse
import contextlib
import os
import signal
import sys
import time
from collections.abc import Iterator
from functools import partial

from attrs import evolve as replace

from ccswitch_core.actions import Action, Reason
from ccswitch_core.decide import decide
from ccswitch_core.events import Clock, Event, Tick, TokensDated
from ccswitch_core.evolve import fold
from ccswitch_core.state import State
from ccswitch_core.units import MINUTE, SECOND
from ccswitch_io import __version__
from ccswitch_io.base import files
from ccswitch_io.base.clock import now_ms
from ccswitch_io.client import endpoint, environment, route
from ccswitch_io.config import config_file
from ccswitch_io.errors import Exit, Problem, printable, reported, say
from ccswitch_io.history import lines, naming
from ccswitch_io.ipc import mailbox, ticks
from ccswitch_io.loop import bindings, effects, places
from ccswitch_io.loop.step import peek, step
from ccswitch_io.store import diagnostics
from ccswitch_io.store.home import Home

# launchd starts no tick while the last one lives, so one that hangs would stop the meter.
DEADLINE_S = 50
SLOW_S = 5
TIDY_EVERY_MS = 15 * MINUTE


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="ccswitch-tick",
        description="Read the meters that are due, look at every session, and move those that "
        "need it. Exits 0 when the pass ran, even if accounts are capped or a probe failed.",
    )
    parser.add_argument("--full", action="store_true", help="probe every account now")
    parser.add_argument(
        "--dry-run", action="store_true", help="probe and look, but only print what would be done"
    )
    parser.add_argument("--loop", action="store_true", help="run a pass every minute until stopped")
    parser.add_argument("--version", action="version", version=f"ccswitch {__version__}")
    args = parser.parse_args()
    if args.loop:
        return reported(partial(_loop, [*["--full"] * args.full, *["--dry-run"] * args.dry_run]))
    local = time.localtime()
    zone = "" if local.tm_zone == "UTC" else local.tm_zone
    tick = Tick(full=args.full, zone=zone, zone_ms=local.tm_gmtoff * SECOND)
    return reported(partial(_one_pass, Home.locate(), tick, args.dry_run))


def _loop(flags: list[str]) -> int:
    """Runs a pass every minute, each in a new process, so that an upgrade takes hold."""
    import subprocess

    home = Home.locate()
    _check_config(home)
    while True:
        started = time.monotonic()
        every_s: float = ticks.EVERY_S
        with contextlib.suppress(Problem, OSError, subprocess.TimeoutExpired):
            every_s = min(every_s, config_file.in_force(home)[0].policy.probe_every_ms / SECOND)
            argv = [sys.executable, "-P", "-m", "ccswitch_io.tick", *flags]
            subprocess.run(argv, check=False, timeout=ticks.EVERY_S)
        time.sleep(max(started + every_s - time.monotonic(), 0))


def _one_pass(home: Home, tick: Tick, dry_run: bool) -> int:
    started = time.monotonic()
    _check_config(home)
    _mention_other_address(home)
    signal.signal(signal.SIGALRM, _overran)
    signal.alarm(DEADLINE_S)
    try:
        if dry_run:
            actions = _dry_run(home, tick)
        else:
            dated = TokensDated(added_ms=config_file.in_force(home)[0].tokens_added_ms(home))
            outcome = step(home, [dated, tick])
            actions = effects.settle(home, outcome)
            if moved := list(places.changes(home, outcome.state)):
                actions += effects.settle(home, step(home, moved))
            places.clear_servers(home)
            _tidy(home)
            ticks.mark(str(home.state))
    except Exception as error:
        diagnostics.note(home, "the tick failed", exc_info=True)
        if not dry_run:
            from ccswitch_io.loop import alarm

            alarm.sound(home, error)
        raise
    finally:
        signal.alarm(0)
    if dry_run or sys.stdout.isatty():
        shown = [*_as_lines(peek(home).state, actions)]
        prefix = "would: " if dry_run else ""
        print("\n".join(prefix + printable(line) for line in shown) or "nothing to do", flush=True)
    # The log has every tick already, and a note would be a third of a usual tick's cost.
    if not dry_run and (took_s := round(time.monotonic() - started, 3)) >= SLOW_S:
        diagnostics.note(home, "tick", took_s=took_s, actions=len(actions))
    return Exit.OK


def _tidy(home: Home) -> None:
    """Removes the notes of deleted conversations, once in `TIDY_EVERY_MS`."""
    last_ms = files.changed_ms(home.state / mailbox.TICKED)
    if last_ms and last_ms // TIDY_EVERY_MS < now_ms() // TIDY_EVERY_MS:
        bindings.forget_the_deleted(home)


def _as_lines(state: State, actions: list[Action]) -> Iterator[str]:
    for action in actions:
        session = naming.known(lines.session_of(action), state)
        label = session.label if session else None
        if line := lines.text(action, detail=True, label=label):
            yield line


def _overran(_signal: int, _frame: object) -> None:
    raise Problem(f"the tick did not end in {DEADLINE_S} s", Exit.FAILED)


def _check_config(home: Home) -> None:
    """Raises if the config is broken, but only warns while the last good one serves sessions."""
    if problem := config_file.in_force(home)[1]:
        if not peek(home).state.sessions:
            raise Problem(problem)
        say(f"{problem}; the last good settings stay in force")


def _mention_other_address(home: Home) -> None:
    settings, _ = config_file.in_force(home)
    if settings.api_base_url or not os.environ.get(environment.ADDRESS):
        return
    if (address := endpoint.of(home, settings)) != endpoint.of_this_shell():
        say(
            f"probes go to {route.shown(address)}, not to this shell's {environment.ADDRESS}; "
            "to change that: ccswitch config set api_base_url URL"
        )


def _dry_run(home: Home, tick: Tick) -> list[Action]:
    """The actions that a pass would take. Only those that read are carried out."""
    outcome = peek(home)
    # What a pause keeps back is said again, though the log may have it already.
    sessions = outcome.state.sessions
    unsaid = {
        n: replace(s, reason=Reason.FINE) for n, s in sessions.items() if s.reason is Reason.PAUSED
    }
    outcome = outcome._replace(state=replace(outcome.state, sessions=sessions | unsaid))
    # With the address spelt out, a probe has no cause to write it down.
    address = endpoint.of(home, outcome.config)
    outcome = outcome._replace(config=replace(outcome.config, api_base_url=address))
    events: list[Event] = [tick]
    taken: list[Action] = []
    for _ in range(effects.ROUNDS):
        batch = [Clock(now_ms=now_ms()), *events]
        actions = decide(outcome.state, batch)
        taken += actions
        state = fold(outcome.state, [*batch, *actions])
        outcome = outcome._replace(state=state, actions=effects.reads(actions))
        if not (events := effects.carry_out(home, outcome, writes=False)):
            break
    return taken
