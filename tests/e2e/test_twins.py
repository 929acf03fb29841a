"""A few runs of `bin/dev twins`, and proof that it sees a fault."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from simulations.twins import catalogue, client_help, runs, sdk, shrink, trial


def test_the_twins_agree():
    found = client_help.read()
    assert set(found.keys) <= set(catalogue.KEYS)
    assert {"/clear", "/model", "/workflows"} <= set(found.commands)
    result = trial.run(runs.draw(2, found.commands))
    assert (result.aspect, result.cut_short) == (None, None), result.detail
    assert result.moves


def test_a_program_on_the_sdk_is_told_the_same_by_both():
    steps = ["set_model opus", "wall own tool", "set_permission_mode dontAsk", "hot write"]
    result = sdk.run([sdk.FIRST, "words", *steps, "warm interrupt", "guarded"])
    assert result.aspect is None, result.detail
    assert result.moves == ["walled-heal", "hard-switch", "deferred-restart"]


@pytest.mark.parametrize(
    ("plant", "steps", "aspect"),
    [
        ("forgets-the-mode", ["shift+tab", "now"], "mode"),
        ("widens-the-mode", ["now"], "mode"),
        ("drops-a-guard", ["skill with a guard", "now"], "forbidden commands"),
        ("cannot-move", ["wall tools"], "progress"),
    ],
)
def test_the_twins_see_a_fault_that_is_planted(plant, steps, aspect):
    result = trial.run(steps, plant)
    assert (result.aspect, result.moves) == (aspect, ["manual-move"] * ("now" in steps))
    assert "now" in steps or "cannot be moved" in result.detail


def test_a_run_is_cut_down_to_the_steps_that_matter():
    def differs(run):
        return "b" in run and not {"e", "f"}.isdisjoint(run)

    with ThreadPoolExecutor(1) as pool:
        assert shrink.shortest(tuple("abcdefg"), differs, pool) == ("b", "e")
