"""The polite move: only when the session is truly at rest."""

import pytest

from ccswitch_io.drill.rig import TICK
from ccswitch_io.drill.sandbox.waiting import poll
from ccswitch_io.terminal import keys
from tests.e2e.fleet import (
    gate,
    heat,
    idle_turn,
    moved,
    moves,
    silence_hooks,
    start,
    stays,
    turn,
    verified,
)
from tests.shell.support import on_disk

pytestmark = pytest.mark.usefixtures("pair")


def test_the_status_line_alone_moves_a_session_at_its_stop_with_no_prompt(rig):
    rig.api["alpha"].use_5h, rig.api["alpha"].burn_5h = 0.78, 0.04
    pane = start(rig)
    conversation = pane.conversation
    turn(rig, pane)
    moved(rig, pane)
    pane.wait_for("is past its polite line")
    request = idle_turn(rig, pane, "drill say again")
    assert (request.account, request.conversation) == ("beta", conversation)
    assert "continue" not in request.user_texts
    assert moves(rig) == ["deferred-restart"]
    assert not rig.log("tick")
    pane.wait_for("beta · 5h 0%")
    assert verified(rig)


def test_a_session_that_has_not_said_a_word_is_moved_under_its_own_id_but_not_by_a_dry_run(rig):
    pane = start(rig)
    conversation = pane.conversation
    rig.api["alpha"].use_5h = 0.85
    assert "would: deferred-restart" in rig.tick("--full", "--dry-run").stdout
    assert moves(rig) == []
    rig.tick("--full")
    moved(rig, pane)
    request = idle_turn(rig, pane)
    assert (request.account, request.conversation) == ("beta", conversation)


def test_typed_input_holds_the_move_until_the_next_turn_has_ended(rig):
    pane = start(rig)
    idle_turn(rig, pane)
    pane.type("half a thought")
    rig.wait(lambda: pane.draft() == "half a thought", "the draft")
    heat(rig, "alpha")
    stays(rig, "typed-input")
    assert moves(rig) == []
    assert pane.draft() == "half a thought"
    pane.submit(", now whole")
    moved(rig, pane)


def test_a_background_shell_holds_the_move_until_it_ends(rig):
    pane = start(rig)
    turn(rig, pane, "drill bg until [ -e go ]; do sleep 0.1; done; touch survived")
    pane.wait_status("shell")
    heat(rig, "alpha")
    stays(rig, "background-work")
    assert moves(rig) == []
    (rig.work / "go").touch()
    moved(rig, pane)
    assert (rig.work / "survived").exists()


def test_a_stop_while_a_subagent_works_is_not_idle(rig):
    pane = start(rig)
    turn(rig, pane, "drill agent gate g => sh touch survived")
    rig.wait(lambda: rig.api.reached("g"), "the subagent")
    heat(rig, "alpha")
    stays(rig, "background-work")
    assert moves(rig) == []
    rig.api.release("g")
    moved(rig, pane)
    assert (rig.work / "survived").exists()


def test_a_dialog_is_left_until_it_is_answered_even_past_the_hard_line(rig):
    rig.configure(hard_grace_s=0)
    pane = start(rig, "--settings", '{"permissions": {"ask": ["Bash"]}}')
    pane.submit("drill sh touch allowed")
    pane.wait_status("waiting")
    heat(rig, "alpha", 0.93)
    stays(rig, "dialog")
    assert moves(rig) == []
    rig.configure(hard_grace_s=30)
    rig.tick()
    # A dialog takes no answer in its first moments.
    rig.wait(lambda: pane.keys("Enter") or poll((rig.work / "allowed").exists, 2), "a yes")
    moved(rig, pane)


def test_a_queued_message_is_answered_before_a_polite_move(rig):
    pane = start(rig)
    pane.submit("drill gate g")
    rig.wait(lambda: rig.api.reached("g"), "the reply")
    pane.submit("drill say queued")
    heat(rig, "alpha")
    stays(rig, "in-turn")
    rig.api.release("g")
    moved(rig, pane)
    assert any(
        "drill say queued" in " ".join(r.user_texts) for r in rig.api.finished(account="alpha")
    )


def test_a_suspended_client_with_another_program_in_front_is_not_killed(rig):
    pane = rig.shell()
    pane.run(gate())
    idle_turn(rig, pane)
    pane.keys("C-z")
    pane.wait_for("Stopped")
    pane.run("echo editor $((6 * 7)); cat")
    pane.wait_for("editor 42")
    shell = pane.pid
    heat(rig, "alpha")
    stays(rig, "pane-not-ours")
    assert (moves(rig), pane.pid) == ([], shell)


def test_a_tick_in_launchds_bare_environment_makes_the_move(rig):
    rig.configure(api_base_url=rig.api.url)
    pane = start(rig)
    idle_turn(rig, pane)
    rig.api["alpha"].use_5h = 0.85
    bare = [f"HOME={rig.home}", f"CCSWITCH_HOME={rig.ccswitch_home}", "PATH=/nowhere"]
    rig.run("env", "-i", *bare, *TICK, "--full")
    moved(rig, pane)
    assert idle_turn(rig, pane, "drill sh ls").account == "beta"


def test_the_commands_that_look_write_nothing_though_there_is_something_to_note(rig):
    """A second client shares the conversation, and a key has come that no hook has noted."""
    silence_hooks(rig)
    pane = start(rig)
    idle_turn(rig, pane)
    rig.tick()
    token = {"CLAUDE_CODE_OAUTH_TOKEN": rig.api["beta"].token}
    rig.open("claude", "--continue", env=token).wait_ready()
    (launch,) = rig.ccswitch_home.glob("launches/*")
    keys.begin(str(launch), pane.show("#{pane_tty}"), used=True)
    pane.type("a draft")
    rig.wait(lambda: pane.draft() == "a draft", "the draft")
    rig.api["alpha"].use_5h = 0.85
    before = on_disk(rig.ccswitch_home)
    assert "another client" in rig.ccswitch("why", pane.id).stdout
    rig.ccswitch("status")
    assert "would: stay" in rig.tick("--full", "--dry-run").stdout
    assert on_disk(rig.ccswitch_home) == before


def test_a_disabled_account_is_drained(rig):
    pane = start(rig)
    idle_turn(rig, pane)
    rig.ccswitch("account", "disable", "alpha")
    moved(rig, pane)
    assert idle_turn(rig, pane).account == "beta"


def test_a_token_command_that_fails_where_the_session_runs_stops_the_kill(rig):
    """As with a keychain that the tick can open and a pane cannot."""
    pane = start(rig)
    idle_turn(rig, pane)
    token_file = rig.ccswitch_home / "tokens" / "beta"
    rig.configure(accounts={"beta": {"token_command": f'[ -n "$UNLOCKED" ] && cat {token_file}'}})
    pid = pane.pid
    rig.ccswitch("account", "disable", "alpha", env={"UNLOCKED": "1"})
    rig.tick("--full", env={"UNLOCKED": "1"})
    failed = rig.wait(lambda: rig.log("move-failed"), "the move to fail")
    assert "where the session runs" in failed[0]["why"]
    assert pane.pid == pid
    rig.configure(accounts={"beta": {"token_command": f"cat {token_file}"}})
    rig.ccswitch("account", "enable", "beta")
    moved(rig, pane)
    assert idle_turn(rig, pane).account == "beta"
