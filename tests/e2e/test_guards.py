"""What limited the old client limits the new one: skills, a wrapper's flags, and the mode."""

import json

import pytest

from tests.e2e.fleet import (
    WAIT,
    finished_on,
    gate,
    heat,
    idle_turn,
    metered_turn,
    moved,
    moves,
    ran,
    start,
    stays,
    verified,
    wrap,
)

pytestmark = pytest.mark.usefixtures("pair")

GUARD = """hooks:
  PreToolUse:
    - matcher: Bash
      hooks:
        - type: command
          command: '"$CLAUDE_PLUGIN_ROOT/guard"'
"""
TRY = "drill sh echo guarded >>ran -> sh echo free >>ran -> say tried"
DENY = {"permissions": {"deny": ["Bash(printf:*)"]}}
PRINTS = "drill sh printf 'denied ' >>ran -> sh echo free >>ran -> say tried"


def skill(rig, name, front, body="Take care."):
    folder = rig.work / ".claude" / "skills" / name
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(f"---\ndescription: Use when: ever\n{front}\n---\n{body}\n")
    (folder / "guard").write_text("#!/bin/sh\n! grep -q guarded || exit 2\n")
    (folder / "guard").chmod(0o755)
    return folder


def use(rig, pane, command):
    before = len(rig.api.requests(kind="main"))
    pane.submit(command)
    rig.wait(lambda: rig.api.requests(kind="main")[before:], "the skill's turn")
    pane.wait_status("idle")


def wall_in_mid_turn(rig, pane, prompt):
    pane.submit(prompt)
    rig.wait((rig.work / "began").exists, "the first tool")
    rig.api["alpha"].use_5h = 1.0
    (rig.work / "go").touch()


def test_a_skills_guard_outlives_each_move_and_its_file_but_not_the_conversation(rig):
    folder, pane = skill(rig, "careful", GUARD), start(rig)
    use(rig, pane, "/careful now")
    heat(rig, "alpha")
    assert "waits for its next prompt" in stays(rig, "unproved")["why"]
    (folder / "SKILL.md").unlink()
    assert (idle_turn(rig, pane, TRY).account, ran(rig)) == ("beta", ["free"])

    # A move with no prompt cannot set the hook, so the next prompt restarts it once more.
    rig.api["alpha"].use_5h = 0.0
    rig.tick("--full")
    rig.ccswitch("move", "--now", pane.id)
    moved(rig, pane, 2)
    assert (idle_turn(rig, pane, TRY).account, ran(rig)) == ("alpha", ["free"] * 2)
    assert moves(rig) == ["deferred-restart", "manual-move", "deferred-restart"]

    conversation = pane.conversation
    pane.submit("/clear")
    rig.wait(lambda: pane.conversation != conversation, "the new conversation")
    idle_turn(rig, pane, TRY)
    assert (ran(rig)[2:], verified(rig)) == (["guarded", "free"], True)


def test_a_slash_command_does_not_run_while_a_skills_hooks_are_not_set(rig):
    skill(rig, "careful", GUARD)
    pane = start(rig)
    use(rig, pane, "/careful now")
    rig.ccswitch("move", "--now", pane.id)
    moved(rig, pane)
    pane.submit("/init now")
    pane.wait_for("nothing was sent, since its restart did not bring back the hooks of /careful")
    assert rig.api.requests(account="beta", kind="main") == []


def test_a_skills_tools_and_model_last_for_the_rest_of_its_turn_and_no_longer(rig):
    steps = f"sh touch began; {WAIT} -> sh printf 'denied ' >>ran -> sh echo free >>ran -> say done"
    skill(rig, "ship", "disallowed-tools: Bash(printf *)\nmodel: opus", f"drill {steps}")
    pane = start(rig)
    wall_in_mid_turn(rig, pane, "/ship it")
    assert ("opus" in finished_on(rig, "beta", pane.conversation).model, ran(rig)) == (
        True,
        ["free"],
    )
    pane.wait_status("idle")
    assert "sonnet" in idle_turn(rig, pane, PRINTS).model
    assert ran(rig) == ["free", "denied", "free"]


def test_a_job_keeps_its_skills_tools_at_a_wall_or_else_fails(rig):
    rig.client.settings(permissions={"allow": [], "defaultMode": "default"})
    rig.api["alpha"].burn_5h = 0.6
    task = "drill repeat 3 echo {i} >>ran -> say done"
    skill(rig, "ship", "allowed-tools: Bash", task)
    assert (rig.run(*gate("-p", "/ship")).stdout, ran(rig)) == ("done\n", ["1", "2", "3"])

    rig.add_account("gamma", burn_5h=0.6)
    skill(rig, "once", f"allowed-tools: Bash\n{GUARD}          once: true", task)
    done = rig.run(*gate("-p", "/once", account="gamma"), check=False)
    assert (done.returncode, "could not keep the hooks of /once" in done.stderr) == (1, True)


def test_a_guard_that_cannot_be_carried_holds_a_hard_move_and_stops_a_heal(rig):
    skill(rig, "once", f"{GUARD}          once: true")
    pane = start(rig)
    use(rig, pane, "/once now")
    heat(rig, "alpha", 0.92)
    wall_in_mid_turn(rig, pane, f"drill sh touch began; {WAIT} -> sh echo on >>ran -> say done")
    moved(rig, pane)
    told = rig.wait(lambda: [n for n in rig.log("notify") if "runs nothing" in n["message"]], "it")
    assert "did not bring back the hooks of /once" in told[0]["message"]
    pane.type("go on")
    pane.wait_for("go on")
    pane.keys("Enter")
    pane.wait_for("send it again")
    assert (moves(rig), rig.api.requests(account="beta", kind="main")) == (["walled-heal"], [])
    pane.keys("Enter")
    finished_on(rig, "beta", pane.conversation)


@pytest.mark.parametrize(
    "line",
    [
        f"exec REAL --settings '{json.dumps(DENY)}' \"$@\"",
        "exec REAL \"$@\" --disallowedTools 'Bash(printf:*)'",
    ],
    ids=["settings before", "flags after"],
)
def test_a_wrappers_rules_hold_from_the_first_launch_and_after_a_heal(rig, line):
    wrap(rig, line)
    rig.api["alpha"].burn_5h = 0.6
    twice = PRINTS.replace("say tried", PRINTS.removeprefix("drill "))
    assert (rig.run(*gate("-p", twice)).stdout, ran(rig)) == ("tried\n", ["free"] * 2)
    assert moves(rig) == ["walled-heal"]


def test_a_wrapper_whose_settings_cannot_be_merged_keeps_them_or_runs_nothing(rig):
    wrap(rig, f"exec REAL \"$@\" --settings '{json.dumps(DENY)}'")
    done = rig.run(*gate("-p", PRINTS))
    assert ("is not managed" in done.stderr, ran(rig)) == (True, ["free"])

    # As if the helper had come too late.
    wrap(rig, 'exec REAL --settings gone.json "$@"')
    done = rig.run(*gate("-p", PRINTS), check=False)
    assert (done.returncode, "are not in force" in done.stderr, ran(rig)) == (1, True, ["free"])


def in_plan_mode(rig, line):
    wrap(rig, line)
    rig.client.settings(skipDangerousModePermissionPrompt=True)
    pane = start(rig, env={"IS_SANDBOX": "1"})
    metered_turn(rig, pane, "drill tool EnterPlanMode -> say planning")
    pane.wait_for("plan mode on")
    heat(rig, "alpha")
    assert "its wrapper" in stays(rig, "unproved")["why"]
    rig.api["alpha"].use_5h = 1.0
    pane.submit("drill say done")
    moved(rig, pane)
    return pane


def test_plan_mode_outlives_a_wrapper_that_adds_bypass(rig):
    pane = in_plan_mode(rig, 'exec REAL --dangerously-skip-permissions "$@"')
    finished_on(rig, "beta", pane.conversation)
    pane.wait_for("plan mode on")
    assert (moves(rig), "bypass" in rig.log("resumed")[0]["lost"]) == (["walled-heal"], True)


def test_a_client_that_comes_back_in_a_wider_mode_runs_nothing(rig):
    pane = in_plan_mode(rig, 'exec REAL "$@" --permission-mode acceptEdits')
    pane.wait_for("nothing was sent")
    pane.wait_for("has come back in acceptEdits mode")
    assert rig.api.requests(account="beta", kind="main") == []


def test_a_wrapper_that_stays_is_ended_only_at_the_wall(rig):
    wrap(rig, 'trap "echo cleaned >>ran" EXIT; trap exit TERM; REAL "$@"')
    pane = start(rig)
    metered_turn(rig, pane)
    heat(rig, "alpha", 0.92)
    assert "its wrapper" in stays(rig, "unproved")["why"]
    assert (idle_turn(rig, pane).account, moves(rig), ran(rig)) == ("alpha", [], [])
    rig.api["alpha"].use_5h = 1.0
    assert (idle_turn(rig, pane).account, moves(rig)) == ("beta", ["walled-heal"])
