"""The quick part of the comparison: that it is repeatable, fair and adds up."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from attrs import evolve as replace

import simulations
from simulations import compare, priorities, scenarios, targets
from simulations.metrics import measure
from simulations.policies import MANAGERS, play
from simulations.summary import Results
from simulations.world.accounts import Account
from simulations.world.script import offered
from simulations.world.timeline import HOUR, START_MS


def simulate(*args, **env):
    command = [sys.executable, "-m", "simulations", "--scenario", "burst", "--seeds", "1", *args]
    root = Path(simulations.__file__).parents[1]
    return subprocess.run(
        command, cwd=root, env=env or None, capture_output=True, text=True, check=True
    )


def test_a_seed_gives_the_same_results_in_any_process():
    one, other = (simulate("--json", PYTHONHASHSEED=seed) for seed in "12")
    assert one.stdout == other.stdout
    assert len(json.loads(one.stdout)) == 6
    assert "claude-swap row is left out" in one.stderr


def test_the_command_gives_tables_and_a_plot(tmp_path):
    plot = tmp_path / "plot.png"
    report = simulate("--policy", "ccswitch", "polling", "--plot", str(plot)).stdout
    assert "## burst" in report
    assert "| Probes: at most 0.25 of polling's |" in report
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_no_held_out_seed_is_a_tuning_seed():
    assert max(compare.seeds(1000, held_out=False)) < min(compare.seeds(1000, held_out=True))
    assert scenarios.script("burst", 0) != scenarios.script("burst", 1)


@pytest.mark.parametrize("policy", MANAGERS)
def test_given_time_every_policy_does_the_same_work_once(policy):
    script = scenarios.script("burst", 0)
    sessions = tuple(replace(each, closes_ms=12 * HOUR) for each in script.sessions[:5])
    world = play(replace(script, sessions=sessions, length_ms=12 * HOUR), policy)
    assert world.books.work_points == pytest.approx(sum(map(offered, sessions)))


@pytest.mark.parametrize("policy", MANAGERS)
@pytest.mark.parametrize("scenario", ["burst", "outside"])
def test_every_point_that_is_charged_is_accounted_for(scenario, policy):
    world = play(scenarios.script(scenario, 2), policy)
    books = world.books
    moving = books.lost_points + books.recache_points
    others = books.outside_points + books.probe_points
    charged = sum(account.charged_points for account in world.accounts.values())
    assert charged == pytest.approx(books.work_points + moving + others)


def test_stop_only_reproduces_the_incident():
    """An account passes 100%, and sessions sit for hours while five accounts have room."""
    script = scenarios.script("herd", 1)
    world = play(script, "stop-only")
    assert world.books.peak > 1
    assert sum(stop.until_ms - stop.from_ms > 2 * HOUR for stop in world.books.stops) >= 2
    assert all(Account(each).figures(START_MS).five_hour < 0.1 for each in script.accounts[1:])
    assert [name for name, account in world.accounts.items() if account.tight] == ["alpha"]
    assert play(script, "ccswitch").books.walls == []


def test_a_burst_outruns_polling():
    worlds = (play(scenarios.script("burst", seed), "polling") for seed in range(10))
    assert any(measure(world, "burst", 0, "polling").walls_with_room for world in worlds)


@pytest.mark.parametrize(("probes", "met"), [(25, True), (26, False)])
def test_a_target_is_met_up_to_its_line_and_no_further(probes, met):
    run = measure(play(scenarios.script("burst", 0), "polling"), "burst", 0, "polling")
    runs = replace(run, probes=100), replace(run, policy="ccswitch", probes=probes)
    assert [v.met for v in targets.verdicts(Results(runs)) if "Probes" in v.target] == [met]


def test_priorities_keep_a_person_working_beside_a_batch():
    script = replace(scenarios.shared("shared/1", 12), length_ms=3 * HOUR)
    alike = tuple(replace(each, priority="normal") for each in script.sessions)
    without, given = map(priorities.outcome, (replace(script, sessions=alike), script))
    assert given.minutes_stopped < without.minutes_stopped / 5
    assert without.minutes_stopped > 10
