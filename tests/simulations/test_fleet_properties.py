"""The properties hold for random fleets under faults, and in every saved scenario."""

import os
import subprocess
import sys

import pytest
from attrs import evolve as replace

from ccswitch_core.actions import Respawn
from ccswitch_core.decide import decide
from simulations.properties import scenario
from simulations.properties.broken import Broken
from simulations.properties.search import report, search

ROOT = scenario.SAVED.parents[2]
INCIDENT = scenario.SAVED / "incident.txt"


@pytest.mark.parametrize("seed", [1, 2])
def test_every_property_holds_for_random_fleets(seed):
    if failed := search(seed, runs=15, shrink=False):
        pytest.fail(f"save this in {scenario.SAVED}:\n\n{report(failed)}", pytrace=False)


@pytest.mark.parametrize("path", sorted(scenario.SAVED.iterdir()), ids=lambda path: path.stem)
def test_a_saved_scenario_holds_and_shows_todays_decisions(path):
    text = path.read_text(encoding="utf-8")
    assert scenario.with_decisions(text) == text, "to save them, play it with --rewrite"


def test_a_saved_scenario_that_has_lost_its_dashes_does_not_pass_unplayed():
    text = INCIDENT.read_text(encoding="utf-8").replace("\n----\n", "\n")
    with pytest.raises(ValueError, match="a line that reads ----"):
        scenario.with_decisions(text)


def test_a_scenario_shows_a_change_of_policy_and_not_one_of_wording():
    def reworded(state, events):
        actions = decide(state, events)
        return [replace(a, why="otherwise") if isinstance(a, Respawn) else a for a in actions]

    text = (scenario.SAVED / "moves-at-a-prompt.txt").read_text(encoding="utf-8")
    assert scenario.with_decisions(text, reworded) == text
    other = text.partition("\nexpect-")[0].replace("\n----\n", "\n----\nlines 40% 60% 97%\n") + "\n"
    assert scenario.with_decisions(other) != other


def test_another_process_makes_the_same_decisions():
    """A set's order changes with the hash seed, which a second call in one process cannot show."""
    one, other = (
        subprocess.run(
            [sys.executable, "-m", "simulations.properties", "--trace", INCIDENT],
            cwd=ROOT,
            env={**os.environ, "PYTHONHASHSEED": seed},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        for seed in "12"
    )
    assert "walled-heal" in one
    assert one == other


@pytest.mark.parametrize(
    "line",
    ["expect-walls 1", "expect-peak-under 50%", "expect-restarts s1 wake", "expect-working s1"],
)
def test_an_expectation_that_is_not_met_fails(line):
    with pytest.raises(Broken, match="expected"):
        scenario.play(["account alpha 60%", "open s1 turns=1", "wait 10m", line])


@pytest.mark.parametrize("line", ["dance", "wait", "wait 5", "policy pork=no", "policy park=0"])
def test_a_step_that_cannot_be_read_is_named(line):
    with pytest.raises(ValueError, match=f"cannot read the step '{line}'"):
        scenario.parse(line)


def test_a_scenario_must_open_with_prose():
    with pytest.raises(ValueError, match="opens with prose"):
        scenario.steps_of("\n----\nwait 1m\n")
