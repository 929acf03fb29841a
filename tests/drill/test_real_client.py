"""The bare pinned client, in tmux, does what the stand-in's scripts say."""

import time

import pytest


def token_of(account):
    return {"CLAUDE_CODE_OAUTH_TOKEN": account.token}


def numbers(rig, name):
    path = rig.work / name
    return [int(word) for word in path.read_text().split()] if path.exists() else []


def finish(rig, **fields):
    return rig.wait(lambda: rig.api.finished(**fields), "the script to end")[-1]


def test_a_turn_runs_its_tools_and_subagents(rig):
    alpha = rig.api.add("alpha", burn_5h=0.01)
    pane = rig.open("claude", env=token_of(alpha))

    pane.submit("drill repeat 3 echo {i} | tee -a f -> agents 2 sh echo {n} >> g => say x")

    last = finish(rig)
    rig.wait(lambda: len(rig.api.finished(kind="subagent")) == 2, "both subagents to end")
    assert numbers(rig, "f") == [1, 2, 3]
    assert sorted(numbers(rig, "g")) == [1, 2]
    assert [result.text for result in last.tool_results[:3]] == ["1", "2", "3"]
    assert (last.account, last.conversation) == ("alpha", pane.conversation)
    assert last.has_system
    assert "Bash" in last.tools
    pane.wait_status("idle")
    assert len(rig.api.finished()) == 1
    assert not rig.api.requests(kind="probe")


def test_a_script_hits_the_wall_and_carries_on_under_another_account(rig):
    alpha, beta = rig.api.add("alpha", use_5h=0.8, burn_5h=0.1), rig.api.add("beta")
    pane = rig.open("claude", env=token_of(alpha))
    pane.submit("drill repeat 5 echo {i} >> f -> say all five")
    conversation = pane.conversation
    assert wall_row(rig, conversation)["quotaLimits"]["rateLimitType"] == "five_hour"
    assert numbers(rig, "f") == [1, 2]

    pane.respawn("claude", "--resume", conversation, "--", "continue\nMore.", env=token_of(beta))

    last = finish(rig)
    assert (last.account, last.conversation) == ("beta", conversation)
    assert last.user_texts[-1] == "continue\nMore."
    assert numbers(rig, "f") == [1, 2, 3, 4, 5]
    pane.wait_for("● all five")


def wall_row(rig, conversation):
    def walls():
        rows = rig.client.rows(conversation)
        return [row for row in rows if row.get("apiError") == "usage_limit_reached"]

    return rig.wait(walls, "a wall in the transcript")[0]


@pytest.mark.parametrize(
    ("state", "claim"),
    [
        ({"use_5h": None, "use_7d": 1.0}, "seven_day"),
        ({"model_use_7d": {"opus": 1.0}}, "seven_day_opus"),
    ],
)
def test_the_client_knows_the_weekly_walls(rig, state, claim):
    account = rig.api.add("alpha", **state)
    pane = rig.open("claude", "--model", "opus", "hello", env=token_of(account))
    assert wall_row(rig, pane.conversation)["quotaLimits"]["rateLimitType"] == claim


def test_paid_overage_carries_a_turn_past_the_wall(rig):
    account = rig.api.add("alpha", use_5h=1.0, overage=True)
    pane = rig.open("claude", "drill sh true", env=token_of(account))
    finish(rig)
    pane.wait_for("usage credits")


def test_a_stream_that_was_cut_is_not_held_again(rig):
    alpha, beta = rig.api.add("alpha"), rig.api.add("beta")
    pane = rig.open("claude", env=token_of(alpha))
    pane.submit("drill sh echo 1 >> f -> gate never -> sh echo 2 >> f")
    conversation = pane.conversation
    rig.wait(lambda: rig.api.reached("never"), "the stream to be held")
    rig.wait(lambda: any("toolUseResult" in r for r in rig.client.rows(conversation)), "a result")

    pane.respawn("claude", "--resume", conversation, "--", "continue", env=token_of(beta))

    assert finish(rig).account == "beta"
    assert numbers(rig, "f") == [1, 2]
    rig.wait(lambda: rig.api.requests(account="alpha", delivered=False), "the hang-up")


def test_a_client_under_a_shell_takes_one_prompt_after_another(rig):
    account = rig.api.add("alpha")
    pane = rig.shell(env={**token_of(account), "CLAUDE_CODE_MAX_RETRIES": "0"})
    pane.run("claude")
    assert pane.wait_ready()["pid"] != pane.pid

    pane.submit("drill fail 500 -> slow 0.3 -> say recovered")
    pane.wait_for("API Error")
    assert not rig.api.finished()
    pane.submit("continue")
    pane.wait_for("● recovered")

    since = time.time()
    pane.submit(f"drill bg sleep 600 -> say {'a long line ' * 15};")
    assert finish(rig, since=since).step.endswith(";")
    pane.wait_status("shell")

    pane.submit("/compact")
    pane.wait_for("Compacted")
    pane.type("half typed")
    rig.wait(lambda: pane.draft() == "half typed", "the draft")
