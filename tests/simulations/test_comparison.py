"""The quick part of the comparison: that it is repeatable, fair and adds up."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from attrs import evolve as replace

import simulations
from ccswitch_core.fold import learning
from simulations import compare, priorities, scenarios, targets
from simulations.metrics import Run, measure
from simulations.policies import MANAGERS, play
from simulations.summary import Results, mean, ratio
from simulations.world.accounts import Account
from simulations.world.script import AccountScript, Script, offered
from simulations.world.timeline import DAY, HOUR, START_MS
from simulations.worlds import WORLDS


def simulate(*args, **env):
    command = [sys.executable, "-m", "simulations", "--scenario", "herd", "--seeds", "1", *args]
    root = Path(simulations.__file__).parents[1]
    return subprocess.run(
        command, cwd=root, env=env or None, capture_output=True, text=True, check=True
    )


def test_a_seed_gives_the_same_results_in_any_process():
    one, other = (simulate("--world", "harsh", "--json", PYTHONHASHSEED=seed) for seed in "12")
    assert one.stdout == other.stdout
    assert len(json.loads(one.stdout)) == 8
    assert "claude-swap row is left out" in one.stderr


def test_the_command_gives_tables_and_a_plot(tmp_path):
    plot = tmp_path / "plot.png"
    chosen = "--world", "base", "--policy", "ccswitch", "reactive", "--by-scenario"
    report = simulate(*chosen, "--plot", str(plot)).stdout
    assert "### herd" in report
    assert "| Walls with room, of reactive's: none | 0.00 |" in report
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_the_ablation_shows_what_a_rule_changes():
    last = simulate("--world", "base", "--ablate", "fewer-probes").stdout.splitlines()[-1]
    name, *_, probes, _ = last.strip("| ").split(" | ")
    assert (name, int(probes) > 100) == ("without fewer-probes", True)


@pytest.mark.parametrize("world", [name for name in WORLDS if name != "base"])
def test_a_world_changes_how_a_run_goes_and_not_its_demand(world):
    runs = Run("base", "burst", 1), Run(world, "burst", 1)
    base, other = (measure(play(run.script(), "headroom"), run, "") for run in runs)
    assert base.offered_points == other.offered_points
    assert replace(other, world="base") != base


@pytest.mark.parametrize("scenario", ["overload", "mixed"])
def test_no_baseline_does_more_work_than_the_reference(scenario):
    script = scenarios.script(scenario, 2)
    work = {name: play(script, name).books.work_points for name in MANAGERS if name != "ccswitch"}
    assert max(work, key=work.get) == "reference"


@pytest.mark.parametrize(("world", "cost", "lag_s"), [("cheap", 100, 0), ("harsh", 900, 45)])
def test_the_core_learns_what_its_world_is_like(world, cost, lag_s):
    state = play(Run(world, "herd", 0).script(), "ccswitch").manager.state
    assert learning.recache_bp(state) == pytest.approx(cost, rel=0.25)
    assert learning.lag_ms(state) / 1000 == pytest.approx(lag_s, abs=15)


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
    assert any(world.books.walls for world in worlds)


@pytest.fixture(scope="module")
def result():
    run = Run("base", "burst", 0)
    return measure(play(run.script(), "reactive"), run, "reactive")


@pytest.mark.parametrize(("cuts", "met"), [(25, True), (26, False)])
def test_a_target_is_met_up_to_its_line_and_no_further(result, cuts, met):
    runs = replace(result, turns_cut=100), replace(result, policy="ccswitch", turns_cut=cuts)
    verdicts = targets.verdicts(Results(runs), "base")
    assert [each.met for each in verdicts if "Turns cut" in each.target] == [met]


@pytest.mark.parametrize(
    ("target", "ours", "met"),
    [
        ("Work in ultra", {"work_points": 100}, True),
        ("Work in ultra", {"work_points": 99.9}, False),
        ("in ultra, of reactive's", {"minutes_stopped": 50}, True),
        ("in ultra, of reactive's", {"minutes_stopped": 51}, False),
        ("stopped in ultra, of the best", {"minutes_stopped": 81}, False),
        ("in mid-turn", {"restarts_mid_turn": 51}, False),
        ("warned of", {"long_stops": 5, "long_stops_warned_of": 4}, True),
        ("warned of", {"long_stops": 4, "long_stops_warned_of": 3}, False),
        ("were false", {"warnings": 3, "false_warnings": 1}, False),
    ],
)
def test_the_weeks_have_targets_of_their_own(result, target, ours, met):
    usual = {"work_points": 100, "minutes_stopped": 100, "restarts_mid_turn": 100}
    reactive = replace(result, scenario="ultra", **usual)
    soonest = replace(reactive, policy="soonest", work_points=90, minutes_stopped=80)
    runs = reactive, soonest, replace(reactive, policy="ccswitch", **ours)
    verdicts = targets.verdicts(Results(runs), "base")
    assert [each.met for each in verdicts if target in each.target] == [met]


def test_the_weeks_ask_for_a_little_less_than_their_accounts_hold():
    for name in scenarios.WEEKS:
        scripts = [scenarios.script(name, seed) for seed in range(2)]
        asked = sum(offered(each) for script in scripts for each in script.sessions)
        weekly = ((script, each) for script in scripts for each in script.accounts)
        held = sum(
            100 * each.size * each.windows_in_a_week * script.length_ms / (7 * DAY)
            for script, each in weekly
        )
        assert 0.7 < asked / held < 1, name


def test_expired_quota_is_what_a_week_had_left_at_its_reset():
    account = AccountScript(name="alpha", windows_in_a_week=5, week=0.6, week_resets_ms=HOUR)
    script = Script(accounts=(account,), sessions=(), length_ms=2 * HOUR)
    found = measure(play(script, "reference"), Run("base", "ultra", 0), "reference")
    assert found.expired_points == pytest.approx(200)


def test_a_long_scenario_weighs_as_much_as_a_short_one(result):
    runs = [
        replace(result, scenario=name, seed=seed, offered_points=demand, work_points=work)
        for name, demand, works in (("short", 10, (10, 10)), ("long", 5000, (2000, 3000)))
        for seed, work in enumerate(works)
    ]
    sample = Results(runs).sample("work_points")
    assert mean(sample) == (750, 50)
    assert ratio(sample, sample) == (1, 0), "seeds are compared one with one"


def test_priorities_keep_a_person_working_beside_a_batch():
    script = replace(scenarios.shared("shared/1", 12), length_ms=3 * HOUR)
    alike = tuple(replace(each, priority="normal") for each in script.sessions)
    without, given = map(priorities.outcome, (replace(script, sessions=alike), script))
    assert given.minutes_stopped < without.minutes_stopped / 5
    assert without.minutes_stopped > 10
