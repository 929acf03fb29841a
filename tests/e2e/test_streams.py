"""A program that drives the client over stream-json sees one unbroken client."""

import json

import pytest

from simulations.programs.driver import FLAGS, Driver
from tests.e2e.fleet import WAIT, gate, heat, moves, one_to, ran, stays, verified, wrap_client

pytestmark = pytest.mark.usefixtures("pair")
TASK = "drill repeat 4 echo {i} >>ran -> say done"
# Keeps a resumed client from starting until the file `go` is there.
SLOW_RESUME = f'case "$*" in *--resume*) touch resuming; {WAIT};; esac'


def drive(rig, *words, **options):
    return Driver(rig, *gate(*words), **options)


def texts(program):
    return [each.get("result") for each in program.of("result")]


def states(program):
    return [each["state"] for each in program.of("session_state_changed")]


def wall_at(rig, gate_name):
    rig.wait(lambda: rig.api.reached(gate_name), "the turn")
    rig.api["alpha"].use_5h = 1.0
    rig.api.release(gate_name)


@pytest.mark.parametrize(("named", "kind"), [(True, "walled-heal"), (False, "hard-switch")])
def test_a_move_leaves_no_trace_in_the_stream(rig, named, kind):
    """Its own meter shows the hard line, so that needs no tick."""
    rig.api["alpha"].burn_5h = 0.46 * (kind == "hard-switch")
    program = drive(rig, "--replay-user-messages")
    name = program.prompt(TASK.replace("drill", "drill gate g ->"), named=named)
    wall_at(rig, "g") if kind == "walled-heal" else rig.api.release("g")
    program.await_frames("session_state_changed", 2)
    (result,), whole = program.of("result"), json.dumps(program.frames)
    assert (result["result"], result["num_turns"] >= 5, ran(rig)) == ("done", True, one_to(4))
    assert result.get("user_message_uuids") == ([name] if named else None)
    told = [(each["command_uuid"], each["state"]) for each in program.of("command_lifecycle")]
    assert told == [(name, state) for state in ("queued", "started", "completed") if named]
    assert (states(program), len(program.of("init"))) == (["running", "idle"], 1)
    assert (whole.count('"isReplay"'), len(program.of("control_response"))) == (1, 1)
    assert "limit_reached" not in whole
    assert (program.turn("drill say more")["result_index"], program.close()) == (1, (0, ""))
    assert (moves(rig), verified(rig)) == ([kind], True)


def test_between_turns_it_moves_with_no_prompt_and_keeps_what_the_program_set(rig):
    rig.client.settings(permissions={"allow": ["Bash"], "ask": ["Bash(touch:*)"]})
    program = drive(
        rig,
        "--permission-prompt-tool=stdio",
        "--permission-mode=acceptEdits",
        "--allowedTools=Write",
    )
    program.request("set_model", model="opus")
    program.request("apply_flag_settings", settings={"env": {"SET_LATER": "later"}})
    program.prompt("drill sh touch x -> say one")
    rules = [
        {"type": kind, "behavior": behavior, "destination": where, "rules": [rule]}
        for kind, behavior, where, rule in (
            ("addRules", "deny", "session", {"toolName": "Bash", "ruleContent": "printf:*"}),
            ("removeRules", "allow", "cliArg", {"toolName": "Write"}),
        )
    ]
    program.reply(
        program.await_frames("control_request")[0],
        behavior="allow",
        updatedInput={"command": "true"},
        updatedPermissions=rules,
    )
    program.await_frames("result")
    program.answer_to(program.request("set_permission_mode", mode="dontAsk"))
    heat(rig, "alpha")
    rig.wait(lambda: rig.log("move-confirmed"), "the move")
    # This client has had no turn, and so has said nothing of its mode.
    rig.add_account("gamma")
    rig.ccswitch("move", rig.status()["sessions"][0]["id"], "--to", "gamma")
    assert {each.account for each in rig.api.requests(kind="main")} == {"alpha"}
    write = 'tool Write {"file_path": "ran", "content": "written"}'
    program.turn(f"drill sh echo $SET_LATER >>ran -> sh printf denied >>ran -> {write} -> say two")
    last = rig.api.finished(account="gamma")[0]
    assert (texts(program), ran(rig), "opus" in last.model) == (["one", "two"], ["later"], True)
    assert not any("continue" in text or "automatic" in text for text in last.user_texts)
    assert program.of("init")[-1]["permissionMode"] == "dontAsk"
    assert (moves(rig), program.close()) == (["deferred-restart", "manual-move"], (0, ""))


def test_a_program_that_never_pauses_moves_by_its_own_meter_before_a_prompt(rig):
    program = drive(rig)
    rig.api["alpha"].use_5h = 0.85
    for word in ("one", "two"):
        program.turn(f"drill say {word}")
    assert [each.account for each in rig.api.requests(kind="main")] == ["alpha", "beta"]
    assert (texts(program), moves(rig)) == (["one", "two"], ["deferred-restart"])


def test_the_figures_of_a_slow_reply_do_not_outrank_a_probe_made_while_it_came(rig):
    program = drive(rig)
    program.prompt("drill gate g -> say done")
    rig.wait(lambda: rig.api.reached("g"), "the turn")
    heat(rig, "alpha", 0.6)
    rig.api.release("g")
    program.await_frames("result")
    rig.tick()
    (streamed,) = (line["reading"] for line in rig.log("metered") if line.get("reading"))
    probed = rig.log("probed", account="alpha")[-1]["reading"]
    assert streamed["five_hour"]["used_bp"] < probed["five_hour"]["used_bp"]
    assert streamed["at_ms"] < probed["at_ms"]


def test_prompts_behind_a_wall_or_sent_during_its_move_each_get_a_turn_in_order(rig):
    wrap_client(rig, SLOW_RESUME)
    program = drive(rig)
    names = [program.prompt("drill gate g -> sh echo 1 >>ran -> say one")]
    rig.wait(lambda: rig.api.reached("g"), "the turn")
    names.append(program.prompt("drill sh echo 2 >>ran -> say two", priority="later"))
    wall_at(rig, "g")
    rig.wait((rig.work / "resuming").exists, "the move")
    picture = {"type": "text", "text": "x" * 3_000_000}
    asked = program.request("mcp_status")
    names.append(program.prompt([{"type": "text", "text": "drill say three"}], padding=picture))
    (rig.work / "go").touch()
    assert program.answer_to(asked)["subtype"] == "success"
    rig.wait(lambda: "three" in texts(program), "the last result")
    answered = [name for each in program.of("result") for name in each["user_message_uuids"]]
    assert (texts(program)[0], sorted(answered)) == ("one", sorted(names))
    assert rig.api.finished()[-1].user_texts.count("drill sh echo 2 >>ran -> say two") == 1
    assert len(rig.api.requests(kind="main", status=429)) == 1


def test_an_interrupt_during_a_hard_move_ends_the_turn(rig):
    wrap_client(rig, SLOW_RESUME)
    program = drive(rig)
    name = program.prompt("drill gate g -> repeat 3 echo {i} >>ran")
    rig.wait(lambda: rig.api.reached("g"), "the turn")
    heat(rig, "alpha", 0.93)
    rig.api.release("g")
    rig.wait((rig.work / "resuming").exists, "the move")
    asked = program.request("interrupt")
    (rig.work / "go").touch()
    assert program.answer_to(asked)["subtype"] == "success"
    (result,) = program.of("result")
    assert (result["subtype"], result["user_message_uuids"]) == ("error_during_execution", [name])
    program.await_frames("session_state_changed", 2)
    assert (program.turn("drill say next")["result"], ran(rig)) == ("next", ["1"])
    assert (moves(rig), states(program)[:3]) == (["hard-switch"], ["running", "idle", "running"])


def test_a_question_to_the_program_holds_a_move_and_a_forced_one_withdraws_it(rig):
    rig.client.settings(permissions={"allow": ["Bash"], "ask": ["Bash(touch:*)"]})
    program = drive(rig, "--permission-prompt-tool=stdio")
    program.prompt("drill sh touch x -> say done")
    (asked,) = program.await_frames("control_request")
    heat(rig, "alpha", 0.93)
    stays(rig, "dialog")
    rig.ccswitch("move", rig.status()["sessions"][0]["id"], "--force")
    assert program.await_frames("control_cancel_request")[0]["request_id"] == asked["request_id"]
    program.reply(asked, behavior="allow", updatedInput={"command": "touch x"})
    assert program.await_frames("result")[0]["result"] == "done"
    assert not (rig.work / "x").exists()


def test_with_no_room_it_is_given_the_wall_and_its_next_prompt_moves_it(rig):
    rig.api["beta"].use_5h = 1.0
    program = drive(rig)
    program.prompt("drill gate g -> sh true -> sh echo 1 >>ran")
    wall_at(rig, "g")
    assert program.await_frames("result")[0]["api_error"] == "usage_limit_reached"
    heat(rig, "beta", 0.0)
    assert program.turn("drill say next")["result"] == "next"
    assert (len(program.of("result")), ran(rig), len(moves(rig))) == (2, [], 1)
    status, errors = program.close()
    assert (status, "this turn cannot be continued: it hit the wall" in errors) == (0, True)


@pytest.mark.parametrize("then", ["room", "interrupt"])
def test_with_wait_its_turn_is_woken_unless_the_program_has_ended_it(rig, then):
    rig.api["beta"].use_5h = 1.0
    program = drive(rig, env={"CCSWITCH_WAIT": "1"})
    program.prompt("drill gate g -> sh true -> sh echo 1 >>ran -> say one")
    wall_at(rig, "g")
    assert "waiting" in program.process.stderr.readline()
    assert program.answer_to(program.request("mcp_status"))["subtype"] == "success"
    if then == "interrupt":
        program.answer_to(program.request("interrupt"))
        assert program.of("result")[0]["is_error"]
    heat(rig, "beta", 0.0)
    program.prompt("drill say two")
    program.await_frames("result", 2)
    assert (texts(program)[1], ran(rig)) == ("two", ["1"] * (then == "room"))


def test_a_wedge_is_healed_and_an_error_that_no_restart_cures_is_the_result(rig):
    program = drive(rig, env={"CLAUDE_CODE_MAX_RETRIES": "0"})
    assert program.turn("drill fail 500 -> say healed")["result"] == "healed"
    rig.api["alpha"].fail = "400"
    assert program.turn("drill say never")["is_error"]
    assert (moves(rig), program.close()) == (["wedge-heal"], (1, ""))


def test_a_turn_goes_on_with_the_rest_of_its_limit_and_the_next_has_all_of_it(rig):
    rig.api["alpha"].burn_5h = 0.5
    program = drive(rig, "--max-turns=4")
    result = program.turn("drill repeat 9 echo {i} >>ran")
    assert (result["subtype"], result["is_error"], ran(rig)) == ("error_max_turns", True, one_to(4))
    assert program.turn("drill repeat 3 true -> say done")["result"] == "done"
    assert len(moves(rig)) == 1


def test_subagents_that_outlast_their_turn_cross_a_move_and_end_in_one_more_result(rig):
    program = drive(rig)
    steps = f"sh touch up; {WAIT} => sh until [ -e on ]; do sleep 0.1; done => sh echo 1 >>ran"
    program.turn(f"drill agent {steps} -> say started")
    rig.wait((rig.work / "up").exists, "the subagent")
    heat(rig, "alpha", 0.93)
    (rig.work / "go").touch()
    rig.wait(lambda: rig.log("hook", hook="stop", launch=2), "its parent to continue it")
    (rig.work / "on").touch()
    program.await_frames("session_state_changed", 2)
    agent, ends = program.of("task_started")[0]["task_id"], program.of("task_notification")
    assert [each["status"] for each in ends if each["task_id"] == agent] == ["completed"]
    assert (len(texts(program)), ran(rig), states(program)) == (2, ["1"], ["running", "idle"])


@pytest.mark.parametrize("use", [0.93, 1.0])
def test_with_its_input_closed_an_answer_that_waits_for_subagents_is_not_lost(rig, use):
    program = drive(rig)
    program.prompt(f"drill agent sh touch up; {WAIT} => sh echo 1 >>ran -> say answer")
    program.process.stdin.close()
    rig.wait(lambda: (rig.work / "up").exists() and rig.api.finished(), "the turn")
    rig.api["alpha"].use_5h = use
    if use < 1:
        rig.tick("--full")
    (rig.work / "go").touch()
    assert program.close() == (0, "")
    assert (texts(program)[0], len(texts(program)), ran(rig)) == ("answer", 2, ["1"])


def test_input_that_ends_during_a_move_leaves_no_question_of_the_clients_open(rig):
    wrap_client(rig, SLOW_RESUME)
    program = drive(rig, hooks={"UserPromptSubmit": [{"hookCallbackIds": ["own"]}]})
    program.send({"type": "control_response"})  # the client passes over such a line
    program.prompt("drill gate g -> sh true -> say done")
    program.reply(program.await_frames("control_request")[0])
    wall_at(rig, "g")
    rig.wait((rig.work / "resuming").exists, "the move")
    program.process.stdin.close()
    (rig.work / "go").touch()
    assert (program.close()[0], texts(program)) == (0, ["done"])


def test_its_budget_counts_a_compaction_and_once_that_is_spent_it_is_not_moved(rig):
    program = drive(rig, "--max-budget-usd=0.01")
    program.turn("drill sh true")
    for command in ("/compact", "drill repeat 9 true"):
        rig.ccswitch("move", rig.status()["sessions"][0]["id"])
        result = program.turn(command)
    # A reply costs 0.0021, so the plain client stops after five.
    assert (result["subtype"], round(result["total_cost_usd"], 4)) == (
        "error_max_budget_usd",
        0.0105,
    )
    heat(rig, "alpha")
    (stay,) = rig.wait(lambda: rig.tick() and rig.log("stay", reason="unmovable"), "its stay")
    assert "its budget" in stay["why"]


def test_a_turn_that_waits_ends_with_its_program(rig):
    rig.api["beta"].use_5h = 1.0
    job = rig.spawn(*gate(*FLAGS), env={"CCSWITCH_WAIT": "1"})
    message = {"role": "user", "content": "drill gate g -> sh true"}
    print(json.dumps({"type": "user", "message": message}), file=job.stdin, flush=True)
    wall_at(rig, "g")
    assert "waiting" in job.stderr.readline()
    job.stdin.close()
    job.stdout.close()
    rig.wait(lambda: job.poll() is not None, "the keeper to end")
    assert moves(rig) == []


def test_one_with_no_prompt_yet_moves_too_and_its_program_may_then_widen_its_mode(rig):
    program = drive(rig)
    program.answer_to(program.request("set_permission_mode", mode="dontAsk"))
    heat(rig, "alpha")
    rig.wait(lambda: rig.log("move-confirmed"), "the move")
    program.answer_to(program.request("set_permission_mode", mode="acceptEdits"))
    assert program.turn("drill say first")["result"] == "first"
    assert [each.account for each in rig.api.requests(kind="main")] == ["beta"]
    assert (len(program.of("init")), states(program)[0]) == (1, "running")
