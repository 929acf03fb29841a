"""The hard move: in the middle of a turn, with no work lost."""

import pytest

from tests.e2e.fleet import (
    finished_on,
    heat,
    moves,
    one_to,
    ran,
    silence_hooks,
    start,
    stays,
    verified,
)

pytestmark = pytest.mark.usefixtures("pair")


@pytest.mark.parametrize(("tool", "probe"), [("; sleep 0.7", True), ("", True), ("", False)])
def test_a_burst_leaves_at_a_boundary_and_runs_each_tool_once(rig, tool, probe):
    rig.configure(probe=probe)
    alpha = rig.api["alpha"]
    alpha.use_5h, alpha.burn_5h = 0.70, 0.03
    pane = start(rig)
    conversation = pane.conversation
    pane.submit("drill repeat 12 echo {i} >>ran" + tool)
    finished_on(rig, "beta", conversation)
    assert ran(rig) == one_to(12)
    assert alpha.peak_5h <= 0.9401
    assert not rig.api.requests(status=429)
    assert moves(rig) == ["hard-switch"]
    assert not rig.log("tick")
    assert bool(rig.api.requests(kind="probe")) == probe
    assert "hook failed" not in pane.screen(history=True)
    assert verified(rig)


def test_a_running_tool_finishes_first_long_after_the_grace(rig):
    rig.configure(hard_grace_s=0.1)
    pane = start(rig)
    conversation = pane.conversation
    pane.submit("drill sh echo a >>ran; until [ -e go ]; do sleep 0.1; done; echo b >>ran")
    rig.wait(lambda: ran(rig) and "tool_use" in str(rig.client.rows(conversation)), "the tool")
    heat(rig, "alpha", 0.92)
    stays(rig, "tool-running")
    rig.tick()
    assert moves(rig) == []
    (rig.work / "go").touch()
    finished_on(rig, "beta", conversation)
    assert ran(rig) == ["a", "b"]
    assert len(rig.api.requests(kind="main", account="alpha")) == 1


def test_a_reply_that_outlasts_the_grace_is_interrupted_and_told_what_was_cut(rig):
    rig.configure(hard_grace_s=1)
    pane = start(rig)
    conversation = pane.conversation
    pane.submit("drill sh mkdir sub; cd sub -> bg sleep 600 -> gate g")
    rig.wait(lambda: rig.api.reached("g"), "the long reply")
    pane.submit("and mind the tests")
    rig.wait(lambda: "mind the tests" in str(rig.client.rows(conversation)), "the queued message")
    pane.type("my unsent words")
    rig.wait(lambda: pane.draft() == "my unsent words", "the draft")
    heat(rig, "alpha", 0.92)
    request = finished_on(rig, "beta", conversation)
    (told,) = request.notes
    assert request.user_texts[-1] == "continue"
    assert "and mind the tests" in told
    assert "background shells were stopped" in told
    assert rig.log("hard-switch")[0]["cut_shells"]
    assert f"Your shell was in {rig.work / 'sub'}" in told
    (screen,) = (rig.ccswitch_home / "screens").iterdir()
    assert "my unsent words" in screen.read_text()
    pane.wait_for("What you had typed is in")
    assert "mind the tests" not in rig.log_path.read_text()


def test_equal_lines_and_no_grace_interrupt_whatever_runs(rig):
    rig.configure(switch_hard_at=0.8, hard_grace_s=0)
    pane = start(rig)
    conversation = pane.conversation
    pane.submit("drill sh echo a >>ran; sleep 600")
    rig.wait(lambda: ran(rig), "the tool")
    heat(rig, "alpha", 0.81)
    finished_on(rig, "beta", conversation)
    assert moves(rig) == ["hard-switch"]


def test_with_hooks_silent_the_tick_interrupts(rig):
    silence_hooks(rig)
    rig.configure(hard_grace_s=1)
    pane = start(rig)
    conversation = pane.conversation
    pane.submit("drill gate g")
    rig.wait(lambda: rig.api.reached("g"), "the long reply")
    heat(rig, "alpha", 0.92)
    finished_on(rig, "beta", conversation)
    assert not rig.log("hook")


def test_subagents_are_metered_held_at_their_boundaries_and_named(rig):
    alpha = rig.api["alpha"]
    alpha.use_5h, alpha.burn_5h = 0.60, 0.02
    pane = start(rig)
    conversation = pane.conversation
    pane.submit("drill agents 2 repeat 30 echo a >>ran; sleep 0.3; echo b >>ran")
    request = rig.wait(lambda: rig.api.requests(kind="main", account="beta"), "the resume")[0]
    assert request.conversation == conversation
    (move,) = rig.log("hard-switch")
    assert (move["moment"], len(move["cut_agents"])) == ("boundary", 2)
    assert all(agent in " ".join(request.notes) for agent in move["cut_agents"])
    assert ran(rig).count("a") == ran(rig).count("b")
    assert not rig.api.requests(status=429)


def test_a_hold_lets_go_when_the_move_does_not_come(rig):
    alpha = rig.api["alpha"]
    alpha.use_5h, alpha.burn_5h = 0.88, 0.01
    pane = start(rig)
    conversation = pane.conversation
    (rig.ccswitch_home / "tokens" / "beta").write_text("")
    pane.submit("drill repeat 5 sleep 0.5")
    finished_on(rig, "alpha", conversation)
    assert not rig.log("move-confirmed")
    assert rig.log("notify", key="token-unreadable:beta")
