"""Subagents go on after a move. The model is a stand-in, and does as it is told or not at will."""

from unittest.mock import ANY

import psutil
import pytest

from simulations.benchmarks import subagents
from tests.e2e.fleet import (
    WAIT,
    finished_on,
    gate,
    heat,
    one_to,
    ran,
    silence_hooks,
    start,
    verified,
)


@pytest.mark.parametrize("what", subagents.CROSSINGS)
def test_eight_subagents_run_each_tool_call_exactly_once(what):
    assert subagents.cross(what) == []


@pytest.fixture
def moved_with_two(rig):
    """Moves a session while its two subagents are in their first tool call."""

    def move():
        rig.add_accounts("alpha", "beta")
        pane = start(rig)
        pane.submit(rig.api.script("two", f"agents 2 repeat 2 echo {{i}} >>ran{{n}}; {WAIT}"))
        rig.wait(lambda: ran(rig, "ran1") and ran(rig, "ran2") and rig.api.finished(), "the tools")
        heat(rig, "alpha", 0.92)
        (rig.work / "go").touch()
        return pane

    return move


def test_a_subagent_that_is_left_out_comes_back_after_one_reminder(rig, moved_with_two):
    rig.api.forgets_a_subagent("once")
    moved_with_two()
    rig.wait(lambda: ran(rig, "ran1") == ran(rig, "ran2") == one_to(2), "both to finish")
    brief, *_, reminder = rig.api.requests(kind="main", account="beta")[-1].notes
    (move,) = rig.log("hard-switch")
    assert all(f"subagent {agent}: Drill agent" in brief for agent in move["cut_agents"])
    assert ("SendMessage" in brief, "MCP servers have restarted" in brief) == (True, True)
    assert reminder.count("- subagent") == 1
    back = rig.wait(lambda: (found := rig.log("hook", continued=True))[1:] and found, "the record")
    assert {line["agent"] for line in back} == set(move["cut_agents"])
    assert rig.ccswitch("log").stdout.count("was continued") == 2
    assert (rig.log("notify"), verified(rig)) == ([], True)


def test_the_operator_is_told_of_one_that_is_left_out_again(rig, moved_with_two):
    rig.api.forgets_a_subagent("always")
    pane = moved_with_two()
    (told,) = rig.wait(lambda: rig.log("notify"), "the operator to be told")
    (back,) = rig.log("hook", continued=True)
    (left,) = set(rig.log("hard-switch")[0]["cut_agents"]) - {back["agent"]}
    assert (told["key"].split(":")[0], told["message"].split()[-1]) == ("subagents-left-out", left)
    pane.wait_status("idle")
    assert len(rig.log("hook", reminded=True)) == 1
    message = f'{{"to": "{left}", "summary": "Go on", "message": "Go on."}}'
    pane.submit(rig.api.script("by-hand", f"tool SendMessage {message}"))
    rig.wait(lambda: rig.tick() and rig.log("resolved"), "the alert to end")


def test_a_headless_jobs_subagents_go_on_after_a_wall(rig):
    rig.add_account("alpha", use_5h=0.7, burn_5h=0.05)
    rig.add_account("beta")
    done = rig.run(*gate("-p", "drill agents 2 repeat 6 echo {i} >>ran{n}"))
    assert ran(rig, "ran1") == ran(rig, "ran2") == one_to(6)
    assert "limit" not in done.stdout
    assert rig.api.requests(kind="subagent", status=429)


def test_shells_are_named_by_command_and_folder_and_never_in_a_command_line(rig):
    rig.add_accounts("alpha", "beta")
    (rig.work / "sub").mkdir()
    pane = start(rig)
    conversation = pane.conversation
    steps = ["bg true", "agent bg sleep 601 => gate never", "sh cd sub", "bg sleep 602", "gate g"]
    pane.submit(rig.api.script("shells", *steps))
    rig.wait(lambda: rig.api.reached("g") and rig.api.reached("never"), "the long replies")
    rig.configure(hard_grace_s=0)
    heat(rig, "alpha", 0.92)
    (brief,) = finished_on(rig, "beta", conversation).notes
    assert f"in {rig.work}/sub: sleep 602" in brief
    assert f"in {rig.work}: sleep 601" in brief
    assert ": true" not in brief
    assert psutil.Process(pane.wait_ready()["pid"]).cmdline()[5:] == [
        *("continue", "--model", ANY, "--effort", ANY, "--permission-mode", "default")
    ]


def test_with_hooks_silent_the_prompt_points_at_a_file(rig):
    rig.add_accounts("alpha", "beta")
    silence_hooks(rig)
    rig.configure(hard_grace_s=0)
    pane = start(rig)
    conversation = pane.conversation
    pane.submit("drill bg sleep 603 -> gate g")
    rig.wait(
        lambda: rig.api.reached("g") and "backgroundTaskId" in str(rig.client.rows(conversation)),
        "the shell",
    )
    heat(rig, "alpha", 0.92)
    told = finished_on(rig, "beta", conversation).user_texts[-1]
    assert "sleep 603" not in told
    with open(told.split()[-1].rstrip(")")) as brief:
        assert "sleep 603" in brief.read()


def test_a_report_that_was_still_on_its_way_is_handed_over_and_its_subagent_left_alone(rig):
    rig.add_accounts("alpha", "beta")
    pane = start(rig)
    conversation = pane.conversation
    pane.submit(rig.api.script("job", "agent gate g => say MY-FINDINGS", f"sh touch up; {WAIT}"))
    rig.wait(lambda: rig.api.reached("g") and (rig.work / "up").exists(), "both to be at work")
    heat(rig, "alpha", 0.92)
    rig.api.release("g")
    rig.wait(lambda: "<status>completed" in str(rig.client.rows(conversation)), "the report")
    (rig.work / "go").touch()
    (brief,) = finished_on(rig, "beta", conversation).notes
    assert ("MY-FINDINGS" in brief, "- subagent" in brief) == (True, False)


def test_a_subagent_that_its_parent_waits_for_goes_on(rig):
    rig.add_accounts("alpha", "beta")
    pane = start(rig, env={"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"})
    pane.submit(rig.api.script("job", f"agent repeat 3 echo {{i}} >>ran; {WAIT}"))
    rig.wait(lambda: ran(rig), "its first tool")
    heat(rig, "alpha", 0.92)
    (rig.work / "go").touch()
    rig.wait(lambda: rig.api.requests(kind="subagent", account="beta", final=True), "its end")
    assert ran(rig) == one_to(3)
