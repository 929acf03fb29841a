"""However a real client reaches a conversation, no request of it leaves its pool."""

import fcntl
import json
import shlex
import uuid

import pytest

from ccswitch_io.drill.rig import CCSWITCH, gate
from ccswitch_io.loop import survey
from ccswitch_io.loop.step import step
from tests.e2e.fleet import idle_turn, moved, moves, start, verified, wrap_client

SECRET = "drill say secret"


@pytest.fixture(autouse=True)
def pools(rig):
    """`firm` is for ~/work/firm alone, and is the fuller account. ~/work is in no pool."""
    rig.add_account("firm", use_5h=0.5)
    rig.add_account("own")
    for name in ("firm", "play"):
        (rig.work / name).mkdir()
    rig.configure(
        pools={
            "firm": {"accounts": ["firm"], "folders": ["~/work/firm"], "exclusive": True},
            "play": {"accounts": ["own"], "folders": ["~/work/play"]},
        }
    )


def carriers(rig, word="secret"):
    sent = rig.api.requests()
    return {r.account for r in sent if word in str([r.user_texts, r.tool_results])}


def job(rig, *words, pool=None, **options):
    asked = ["--pool", pool] if pool else []
    return rig.run(*CCSWITCH, "exec", *asked, "--", "claude", "-p", *words, **options)


def begin(rig):
    job(rig, "--session-id", conversation := str(uuid.uuid4()), "-n", "plans", SECRET, pool="firm")
    return conversation


def refused(pane, prompt, words):
    pane.type(prompt)
    pane.wait_for(prompt)
    pane.keys("Enter")
    pane.wait_for(f"nothing was sent, since {words}")


def test_a_job_keeps_to_the_pool_of_what_it_resumes_or_says_why_it_cannot(rig):
    conversation = begin(rig)
    for words in (["--continue"], ["--resume", conversation, "--fork-session"], ["-c"]):
        assert job(rig, *words, "drill say again").stdout == "again\n"
    failures = {
        "and not to pool play": job(rig, "-r", conversation, "x", pool="play", check=False),
        "which belongs to pool play": job(
            rig, "-r", conversation, "x", cwd=rig.work / "play", check=False
        ),
    }
    assert [(done.returncode, words in done.stderr) for words, done in failures.items()] == [
        (2, True)
    ] * 2
    assert (carriers(rig), verified(rig)) == ({"firm"}, True)


def test_a_job_that_names_its_conversation_is_stopped_on_a_wrong_account(rig):
    begin(rig)
    for fork in ([], ["--fork-session"]):
        done = job(rig, "--resume", "plans", *fork, "drill say again", check=False)
        assert (done.returncode, "this job was stopped" in done.stderr) == (1, True), done.stderr
    assert carriers(rig) == {"firm"}


def test_slash_resume_takes_a_session_to_the_conversations_pool_and_clear_takes_it_back(rig):
    conversation, pane = begin(rig), start(rig, account="own")
    pane.submit(f"/resume {conversation}")
    moved(rig, pane)
    assert idle_turn(rig, pane).account == "firm"
    pane.submit("/clear")
    rig.wait(lambda: pane.registry().get("sessionId") not in (conversation, None), "a new one")
    assert idle_turn(rig, pane).account == "own"
    assert (carriers(rig), verified(rig)) == ({"firm"}, True)


@pytest.mark.parametrize(("command", "account"), [("/clear", "own"), ("/branch", "firm")])
def test_a_registry_that_trails_the_hook_does_not_decide_the_pool(
    rig, monkeypatch, command, account
):
    conversation, pane = begin(rig), start(rig, account="own")
    pane.submit(f"/resume {conversation}")
    moved(rig, pane)
    idle_turn(rig, pane)
    (place,), entry_of = rig.ccswitch_home.glob("launches/*.2/place.json"), survey.registry_entry
    monkeypatch.setattr(
        survey, "registry_entry", lambda *args: entry_of(*args)._replace(conversation=conversation)
    )
    with (rig.ccswitch_home / "pending").open() as pending:
        fcntl.flock(pending, fcntl.LOCK_EX)  # so that the hook starts no step of its own
        pane.submit(command)
        rig.wait(lambda: conversation not in place.read_text(), "the hook")
        step(rig.own_home)
    assert idle_turn(rig, pane).account == account


def test_a_session_that_cannot_leave_a_wrong_account_sends_nothing(rig):
    conversation, pane = begin(rig), start(rig, account="own")
    rig.ccswitch("pause")
    pane.submit(f"/resume {conversation}")
    pane.wait_for("this session is stopped")
    pane.submit("/compact")
    rig.wait(lambda: "nothing was sent" in " ".join(pane.screen().split()), "the refusal")
    refused(pane, "/init", "own is not in the session's pool")
    assert (carriers(rig), moves(rig)) == ({"firm"}, [])


def test_a_session_that_enters_a_pools_folder_does_not_carry_its_files_out(rig):
    (file := rig.work / "firm" / "file").write_text("secret")
    pane, read = start(rig, account="own"), json.dumps({"file_path": str(file)})
    denied = idle_turn(rig, pane, f"drill tool Read {read} -> say done")
    assert "belongs to pool firm" in denied.tool_results[-1].text
    assert idle_turn(rig, pane, "drill sh cd firm && cat file -> say done").account == "firm"
    assert (carriers(rig), moves(rig)) == ({"firm"}, ["hard-switch"])

    # It now belongs to that pool, and so may not work in another's folder.
    (rig.work / "play" / "file").write_text("private")
    pane.submit(f"drill sh cd {shlex.quote(str(rig.work))}/play && cat file -> say done")
    pane.wait_for("this turn is stopped")
    assert (carriers(rig, "private"), verified(rig)) == (set(), True)


def test_a_pool_does_not_reach_other_panes_through_a_tmux_server(rig):
    line = shlex.join([*CCSWITCH, "exec", "--", "sh", "-c", "echo on $CCSWITCH_ACCOUNT"])
    env = rig.ccswitch("exec", "--pool", "firm", "--", "env", "-0").stdout.split("\0")
    leaked = dict(each.split("=", 1) for each in env if each.startswith("CCSWITCH_"))
    pane = rig.shell(env=leaked)
    pane.run(line)
    pane.wait_for("on own")

    token = ("set-environment", "-g", "CLAUDE_CODE_OAUTH_TOKEN", rig.api["firm"].token)
    rig.tmux(*token, ";", "set-environment", "-g", "CCSWITCH_ACCOUNT", "firm")
    pane.run(shlex.join(gate()))
    pane.wait_ready()
    rig.tick()
    assert rig.api["firm"].token not in rig.tmux("show-environment", "-g")


def test_a_fork_in_a_pool_leaves_the_conversation_that_it_came_from_in_none(rig):
    job(rig, "--session-id", conversation := str(uuid.uuid4()), "drill say first")
    job(rig, "-r", conversation, "--fork-session", "drill say fork", pool="firm")
    job(rig, "-r", conversation, "drill say again")
    assert [each.account for each in rig.api.finished()] == ["own", "firm", "own"]


def test_a_wrapper_that_would_put_the_hooks_out_runs_nothing_in_a_pool(rig):
    wrap_client(rig, 'set -- "$@" --settings {}')
    done = job(rig, SECRET, pool="firm", check=False)
    assert (done.returncode != 0, "cannot be kept in its pool" in done.stderr) == (True, True)
    assert carriers(rig) == set()
