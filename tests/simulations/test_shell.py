"""The simulated shell: it writes a log that replays, and can fail."""

import json

import pytest
from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core.decide import decide
from ccswitch_core.evolve import fold
from ccswitch_core.state import State
from ccswitch_io.store import codec
from simulations import scenarios
from simulations.shell.driver import Shell
from simulations.shell.effects import PROBE_MS
from simulations.shell.faults import Faults, ProbeFate
from simulations.shell.move import Fate
from simulations.world.fleet import World
from simulations.world.script import AccountScript, Request, Script, SessionScript, Turn
from simulations.world.timeline import HOUR, MINUTE, SECOND, START_MS

STEP = Request(points=0.5, stream_ms=5 * SECOND, tool_ms=5 * SECOND, context_tokens=50_000)
# One turn of ten minutes, which would take its account from 75% to 105%.
SCRIPT = Script(
    accounts=(AccountScript(name="alpha", five_hour=0.75), AccountScript(name="beta")),
    sessions=(
        SessionScript(
            name="s", turns=(Turn(0, (STEP,) * 60),), opens_ms=0, closes_ms=HOUR, account="alpha"
        ),
    ),
    length_ms=HOUR,
)


def played(script=SCRIPT, meanwhile=lambda world: None, **how):
    world, batches = World(script), []
    Shell(world, on_batch=batches.append, **how)
    world.time.run_until(START_MS + MINUTE)
    meanwhile(world)
    world.run()
    return world, batches


def kinds(batches):
    return [a.kind for batch in batches for a in batch.actions if isinstance(a, do.Respawn)]


def faults(**seams):
    return type("Planted", (Faults,), {k: staticmethod(v) for k, v in seams.items()})()


def test_replay_of_the_batches_agrees():
    world, batches = played(scenarios.script("burst", 0))
    state = State()
    for events, actions in batches:
        lines = [json.dumps(codec.encode(each)) for each in events]
        assert decide(state, [codec.decode(json.loads(line)) for line in lines]) == actions
        state = fold(state, [*events, *actions])
    assert state == world.manager.state
    assert kinds(batches)


def test_a_move_at_a_boundary_loses_nothing():
    world, batches = played()
    assert kinds(batches) == ["hard-switch"]
    assert (world.books.work_points, world.books.lost_points) == (30, 0)
    assert world.books.peak < 0.92


def test_a_wall_is_healed_as_fast_as_with_the_real_client():
    world, batches = played(meanwhile=lambda world: world.spend_outside("alpha", 30))
    (wall,), (kill,) = world.books.walls, world.books.kills
    assert kinds(batches) == ["walled-heal"]
    # The stand-in, against which the real client was timed, answers a probe at once.
    took_ms = kill.at_ms + SCRIPT.sessions[0].restart_ms - wall.at_ms - PROBE_MS
    assert SECOND <= took_ms <= 2 * SECOND


def test_with_nowhere_to_go_it_parks_and_is_woken_at_the_reset():
    alone = (AccountScript(name="alpha", five_hour=0.75, five_hour_resets_ms=30 * MINUTE),)
    world, batches = played(replace(SCRIPT, accounts=alone))
    assert (kinds(batches), world.books.walls, world.books.work_points) == (["wake"], [], 30)


def test_a_planted_decide_is_the_one_that_runs():
    def never_moves(state, events):
        return [a for a in decide(state, events) if isinstance(a, do.Place | do.Probe)]

    assert played(decide=never_moves)[0].books.walls


@pytest.mark.parametrize(
    "seams",
    [
        {"hook_copies": lambda event: 0},
        {"hook_copies": lambda event: 2},
        {"silent": lambda session: True},
        {"tick_lost": lambda: True},
    ],
)
def test_the_work_gets_done_with_a_witness_missing(seams):
    assert played(faults=faults(**seams))[0].books.work_points == 30


@pytest.mark.parametrize("fate", ProbeFate)
def test_the_work_gets_done_after_a_run_of_failed_probes(fate):
    fates = iter([fate] * 4)
    planted = faults(probe=lambda account: next(fates, ProbeFate.ANSWERED))
    assert played(faults=planted)[0].books.work_points == 30


@pytest.mark.parametrize(
    ("fate", "reason"),
    [
        (Fate.REFUSED, "not-dispatched"),
        (Fate.LOST, "not-dispatched"),
        (Fate.EXITS, "relaunch-failed"),
        (Fate.VANISHES, "relaunch-failed"),
        (Fate.DIALOG, "needs-you"),
    ],
)
def test_each_failed_respawn_reaches_the_core_as_it_would(fate, reason):
    _, batches = played(faults=faults(respawn=lambda intent: fate))
    failed = {a.reason for b in batches for a in b.actions if isinstance(a, do.MoveFailed)}
    assert failed == {reason}


def test_a_crash_after_the_intent_kills_nothing():
    crash = faults(crashes=lambda actions: any(isinstance(a, do.Respawn) for a in actions))
    world, batches = played(faults=crash)
    assert kinds(batches)
    assert world.books.kills == []


@pytest.mark.parametrize(
    ("upset", "kind"),
    [
        (lambda w: setattr(w, "outage_until_ms", w.time.now + 4 * MINUTE), "wedge-heal"),
        (lambda w: setattr(w.accounts["alpha"], "revoked", True), "auth-heal"),
        (lambda w: setattr(w.time, "skew_ms", -HOUR), "hard-switch"),
        (lambda w: w.time.sleep(20 * MINUTE), "hard-switch"),
    ],
)
def test_the_worlds_own_faults_reach_the_core(upset, kind):
    world, batches = played(meanwhile=upset)
    assert (kinds(batches)[0], world.books.work_points) == (kind, 30)
