"""Every kind of limit, and nowhere to go."""

import time

import pytest

from simulations.benchmarks.moves import six_sessions
from tests.e2e.fleet import (
    finished_on,
    idle_turn,
    moved,
    moves,
    one_to,
    ran,
    start,
    stays,
    turn,
    verified,
)


def test_an_account_with_no_five_hour_window_is_left_on_its_week(rig):
    rig.add_account("alpha", use_5h=None, use_7d=0.93, burn_7d=0.03)
    rig.add_account("beta")
    pane = start(rig)
    assert "no 5h limit" in rig.ccswitch("status").stdout
    turn(rig, pane)
    moved(rig, pane)
    assert idle_turn(rig, pane).account == "beta"


def test_paid_overage_is_left_although_no_request_fails(rig):
    rig.add_account("alpha", overage=True)
    rig.add_account("beta")
    pane = start(rig)
    conversation = pane.conversation
    rig.api["alpha"].use_5h = 1.0
    pane.submit("drill repeat 8 echo {i} >>ran; sleep 0.5")
    finished_on(rig, "beta", conversation)
    assert ran(rig) == one_to(8)
    assert not rig.api.requests(status=429)


def test_a_session_on_another_token_than_ccswitch_gave_is_noticed(rig):
    rig.add_account("alpha")
    stranger = rig.api.add("stranger", reset_5h=time.time() + 900, reset_7d=time.time() + 9000)
    pane = start(rig)
    idle_turn(rig, pane)
    rig.client.settings(env={"CLAUDE_CODE_OAUTH_TOKEN": stranger.token})
    rig.wait(lambda: idle_turn(rig, pane).account == "stranger", "the client to take that token")
    alert = rig.wait(lambda: rig.tick() and rig.log("notify"), "the alert")[0]
    assert alert["key"].startswith("wrong-account:")


@pytest.fixture
def parked(rig):
    rig.add_account("alpha", use_5h=0.89, burn_5h=0.02)
    rig.add_account("beta", use_5h=1.0)
    rig.tick("--full")
    pane = start(rig)
    pane.submit("drill repeat 6 echo {i} >>ran; sleep 0.5")
    rig.wait(lambda: rig.log("park"), "the park")
    pane.wait_for("parked until")
    pane.wait_status("idle")
    assert not rig.api.requests(kind="main", status=429)
    assert len(ran(rig)) < 6
    return pane


def test_a_parked_session_wakes_at_the_first_reset_with_no_tick(rig, parked):
    conversation = parked.conversation
    assert rig.status()["sessions"][0]["state"] == "parked"
    rig.api["beta"].reset_5h = int(time.time()) + 5
    rig.tick("--full")
    finished_on(rig, "beta", conversation)
    assert ran(rig) == one_to(6)
    assert moves(rig) == ["wake"]
    assert verified(rig)


def test_a_prompt_overrides_the_park_and_the_session_is_not_woken_later(rig, parked):
    rig.api["alpha"].burn_5h = 0
    idle_turn(rig, parked, "go on")
    assert ran(rig) == one_to(6)
    stays(rig, "park-overridden")
    rig.api["alpha"].use_5h = 0
    rig.tick("--full")
    stays(rig, "fine")
    assert moves(rig) == []


def test_six_sessions_with_subagents_and_a_burst_all_finish_with_no_wall(rig):
    run = six_sessions(rig, calls=10)

    assert (run.each_call_once, run.walls) == (True, 0)
    assert "hard-switch" in moves(rig)
    assert verified(rig)
