"""No kill without proof, with the real client. One session shows several members of a kind."""

import json
import re
from pathlib import Path

import pytest

from ccswitch_io.base import files
from ccswitch_io.base.clock import now_ms
from ccswitch_io.drill.sandbox.waiting import poll
from ccswitch_io.ipc import mailbox
from ccswitch_io.store.lock import locked
from tests.e2e.fleet import (
    WAIT,
    client_of,
    finished_on,
    gate,
    heat,
    idle_turn,
    metered_turn,
    moved,
    moves,
    one_to,
    ran,
    start,
    stays,
    turn,
    verified,
)

TEAMS = {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"}

pytestmark = pytest.mark.usefixtures("pair")


def tool(called, **given):
    return f"drill tool {called} {json.dumps(given)}"


def obstacles(rig, pane, claim):
    return str(json.loads(rig.ccswitch("why", pane.id, "--json").stdout)["doubts"][claim])


def told(rig, pane, words):
    rig.wait(lambda: words in " ".join(pane.screen().split()), f"a notice with {words!r}")


def test_a_loss_is_named_in_the_focus_view_too_until_the_person_is_back(rig):
    pane = start(rig)
    idle_turn(rig, pane)
    pane.submit("/focus")
    pane.wait_for("Focus view enabled")
    pane.type("half a thought")
    pane.wait_for("half a thought")
    # The second move loses nothing, and nobody has seen what the first did.
    for count in (1, 2):
        rig.ccswitch("move", pane.id, "--force")
        moved(rig, pane, count)
        told(rig, pane, "a move lost or changed something; run `ccswitch why")
    (saved,) = re.findall(r"/\S+\.txt", rig.ccswitch("why", pane.id).stdout)
    assert "half a thought" in Path(saved).read_text()

    def is_back():
        idle_turn(rig, pane)
        # A client's first keys are taken for its terminal's answers.
        return poll(lambda: "lost or changed" not in pane.screen(), 2)

    rig.wait(is_back, "the status line to let it go")
    assert saved in json.loads(rig.ccswitch("why", pane.id, "--json").stdout)["losses"][0]


def test_a_teammate_in_a_pane_is_not_managed_and_its_errors_are_not_ours(rig):
    rig.client.settings(env=TEAMS, teammateMode="tmux")
    pane = start(rig)
    turn(rig, pane, tool("Agent", description="mate", name="scout", prompt="Look."))
    (mate,) = set(rig.tmux("list-panes", "-F", "#{pane_id}").split()) - {pane.id}
    rig.wait(lambda: "not managed" in rig.tmux("capture-pane", "-p", "-t", mate), "its line")
    # It has no token, so its turn fails at once.
    rig.wait(lambda: "/login" in rig.tmux("capture-pane", "-p", "-t", mate), "its error")
    rig.tick()
    status = rig.status()
    assert (status["unmanaged"], status["accounts"][0]["state"], moves(rig)) == (1, "ready", [])
    assert status["sessions"][0]["conversation"] == pane.conversation


def misregister(rig, pane, conversation="2a409848-96a7-4733-a616-1df9a429c491"):
    """As the client now and then does itself, when it starts with `--continue`."""
    pane.wait_for("5h ")
    entry = pane.registry()
    path = rig.client.folder / f"sessions/{entry['pid']}.json"
    files.write_object(path, entry | {"sessionId": conversation})


@pytest.mark.parametrize("cleared", [False, True])
def test_a_wrong_conversation_in_the_registry_is_not_the_one_resumed(rig, cleared):
    pane = start(rig)
    first = conversation = idle_turn(rig, pane).conversation
    if cleared:
        pane.submit("/clear")
        conversation = idle_turn(rig, pane).conversation
    misregister(rig, pane, *[first] * cleared)
    heat(rig, "alpha")
    moved(rig, pane)
    assert idle_turn(rig, pane).conversation == conversation


def test_of_two_clients_on_one_conversation_only_the_one_at_the_wall_is_healed(rig):
    first = start(rig, account="beta")
    conversation = idle_turn(rig, first).conversation
    second = start(rig, "--continue")
    misregister(rig, second)
    rig.api["alpha"].use_5h = 1.0
    second.submit("drill sh echo once >>ran")
    rig.wait(lambda: ran(rig), "the heal")
    finished_on(rig, "beta", conversation)
    refused = rig.ccswitch("move", first.id, "--force", check=False)
    assert (refused.returncode, "another client wrote" in refused.stderr) == (1, True)
    assert (moves(rig), ran(rig), verified(rig)) == (["walled-heal"], ["once"], True)


def test_the_agent_view_is_off_unless_asked_for_and_what_went_there_is_never_killed(rig):
    assert "for agents" not in start(rig).screen()
    rig.client.settings(disableAgentView=False)
    pane = start(rig)
    idle_turn(rig, pane)
    pane.keys("Left")
    rig.wait(lambda: "gone to the background" in obstacles(rig, pane, "ours"), "the obstacle")
    assert rig.ccswitch("move", pane.id, "--force", check=False).returncode == 1


def test_a_conversation_that_is_not_on_disk_is_announced_and_never_restarted(rig):
    never = start(rig, env={"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1"})
    told(rig, never, "this session cannot be moved")
    pane = start(rig)
    conversation = idle_turn(rig, pane).conversation
    rig.wait(lambda: "turn_duration" in str(rig.client.rows(conversation)), "its last row")
    rig.client.transcript(conversation).unlink()
    heat(rig, "alpha")
    assert "not all on disk" in rig.wait(lambda: rig.log("notify"), "an alert")[0]["message"]
    idle_turn(rig, pane)
    refused = rig.ccswitch("move", pane.id, "--force", check=False)
    assert (refused.returncode, "not all on disk" in refused.stderr, moves(rig)) == (1, True, [])


def test_what_the_person_chose_is_carried_and_what_cannot_be_is_named(rig):
    other, outside = rig.client.trust(rig.home / "other"), rig.home / "outside"
    outside.mkdir()
    (outside / "file").write_text("text")
    (rig.work / "servers.json").write_text('{"mcpServers": {}}')
    rig.client.settings(model="opus")
    words = ("--mcp-config", "servers.json", "--fallback-model", "sonnet")
    pane = start(rig, *words, env={"CLAUDE_CODE_MAX_RETRIES": "4"})
    pane.submit(f"/cd {other}")
    pane.wait_for("Moved to")
    pane.submit(tool("Read", file_path=str(outside / "file")))
    pane.wait_for("during this session")
    rig.wait(lambda: pane.keys("Down") or poll(lambda: "❯ 2." in pane.screen(), 5), "the choice")
    # A dialog takes no answer in its first moments.
    rig.wait(lambda: pane.keys("Enter") or poll(lambda: "❯ 2." not in pane.screen(), 2), "a yes")
    pane.wait_status("idle")
    assert "sonnet" in idle_turn(rig, pane, "drill fail 529 -> fail 529 -> fail 529").model
    rig.client.settings(model="haiku")
    heat(rig, "alpha")
    assert "for this session only" in stays(rig, "unproved")["why"]
    rig.ccswitch("move", pane.id, "--now")
    told(rig, pane, "Not carried over: the permissions")
    assert "opus" in idle_turn(rig, pane, "drill sh touch here").model
    assert (other / "here").exists()


def test_a_session_in_the_home_folder_leaves_only_from_a_wall_since_a_resume_asks(rig):
    def has_taken_a_yes():
        """The dialog starts afresh after any key in its first moments."""
        pane.keys("Down")
        poll(lambda: "❯ Yes" in pane.screen(), 1)
        if poll(lambda: "❯ Yes" not in pane.screen(), 1):
            return False
        pane.keys("Enter")
        return poll(lambda: "❯ Yes" not in pane.screen(), 30) and "❯ No" not in pane.screen()

    def say_yes():
        pane.wait_for("❯ No")
        rig.wait(has_taken_a_yes, "the dialog to close")

    pane = rig.open(*gate(account="alpha"), cwd=rig.home)
    say_yes()
    pane.wait_ready()
    conversation = metered_turn(rig, pane).conversation
    heat(rig, "alpha")
    assert "Trust this folder?" in stays(rig, "resume-dialog")["why"]
    assert rig.log("launched") == []
    rig.api["alpha"].use_5h = 1.0
    pane.submit("drill say done")
    say_yes()
    finished_on(rig, "beta", conversation)


def take_the_keys_for_answers(rig, pane):
    """As happens to those of a client's first seconds."""
    (keys,) = rig.ccswitch_home.glob(f"launches/*/{mailbox.KEYS}")
    read_ns = Path(pane.show("#{pane_tty}")).stat().st_atime_ns
    files.write_object(keys, {"forgot_ms": now_ms(), "read_ns": read_ns})
    mailbox.SCREEN.remove(keys.parent)


def test_an_editor_a_command_and_a_stash_each_show_that_someone_is_at_it(rig):
    rig.program("editor", f"#!/bin/sh\n{WAIT}; rm go\n")
    pane = start(rig, env={"EDITOR": "editor"})
    idle_turn(rig, pane)
    client = client_of(pane)
    pane.keys("C-g")
    rig.wait(lambda: "editor is open" in obstacles(rig, pane, "nobody-at-it"), "the editor")
    (rig.work / "go").touch()
    rig.wait(lambda: not (rig.work / "go").exists() and pane.draft() == "", "the input box")
    pane.type("a thought")
    rig.wait(lambda: pane.draft() == "a thought", "the draft")
    pane.keys("C-s")
    pane.wait_for("draft stashed")
    take_the_keys_for_answers(rig, pane)
    heat(rig, "alpha")
    rig.wait(lambda: "not be saved" in obstacles(rig, pane, "nobody-at-it"), "the stash")
    rig.wait(
        lambda: pane.keys("End") or "is typing" in obstacles(rig, pane, "nobody-at-it"), "a key"
    )
    pane.keys("!")
    pane.submit(f"touch began; {WAIT}")
    rig.wait((rig.work / "began").exists, "the command")
    heat(rig, "alpha", 0.95)
    refused = rig.ccswitch("move", pane.id, "--now", check=False)
    assert (refused.returncode, "add --force" in refused.stderr) == (1, True)
    assert client_of(pane) == client
    rig.ccswitch("move", pane.id, "--force")
    told(rig, pane, "the command that you were running")
    assert "continue" not in idle_turn(rig, pane).user_texts


@pytest.mark.parametrize("taken_for_answers", [False, True])
def test_a_draft_behind_the_walls_menu_is_saved_and_the_session_healed(rig, taken_for_answers):
    pane = start(rig)
    rig.ccswitch("pause")
    pane.submit(f"drill sh {WAIT} -> say healed")
    pane.wait_for("Running")
    pane.type("half a thought")
    rig.wait(lambda: pane.draft() == "half a thought", "the draft")
    if taken_for_answers:
        take_the_keys_for_answers(rig, pane)
    rig.api["alpha"].use_5h = 1.0
    (rig.work / "go").touch()
    rig.wait(lambda: pane.draft() is None, "the menu")
    rig.ccswitch("resume")
    rig.tick()
    finished_on(rig, "beta", pane.conversation)
    saved = re.search(r"typed is in (\S+)", " ".join(pane.screen().split()))[1]
    assert "half a thought" in Path(saved).read_text()


def test_a_stash_that_comes_back_just_before_the_wall_is_saved(rig):
    pane = start(rig)
    idle_turn(rig, pane)
    pane.type("put by")
    rig.wait(lambda: pane.draft() == "put by", "the draft")
    pane.keys("C-s")
    rig.wait(lambda: pane.draft() == "", "the stash")
    rig.api["alpha"].use_5h = 1.0
    pane.submit("drill say healed")
    told(rig, pane, "What you had typed is in")
    (saved,) = (rig.ccswitch_home / "screens").iterdir()
    assert "put by" in saved.read_text()


def test_a_command_that_the_client_sent_to_the_background_is_named(rig):
    pane = start(rig)
    pane.submit(f"{tool('Bash', command=WAIT, timeout=500)} -> gate next -> sh true -> say done")
    rig.wait(lambda: rig.api.reached("next"), "the command to time out")
    rig.api["alpha"].use_5h = 1.0
    rig.api.release("next")
    told(rig, pane, "its background work (shell)")


def wall_with_late_rows(rig, pane, conversation):
    """The step that takes the subagents' hooks does not find their errors."""
    folder = rig.client.transcript(conversation).with_suffix("") / "subagents"
    with locked(rig.ccswitch_home / "lock", 10):
        (rig.work / "go").touch()
        pane.wait_for("What do you want to do?")
        rig.wait(
            lambda: all("usage_limit" in p.read_text() for p in folder.glob("*.jsonl")), "rows"
        )
        away = folder.rename(rig.root / "away")
    rig.wait(lambda: rig.tick() and rig.log("hook", hook="failure", launch=2)[1:], "the hooks")
    away.rename(folder)
    rig.tick()


@pytest.mark.parametrize("rows_are_late", [False, True])
def test_subagents_whose_wall_opens_the_menu_are_healed(rig, rows_are_late):
    """Now and then the client delivers a report first, and its main thread meets the wall too."""
    rig.add_account("gamma", use_5h=0.5)
    pane = start(rig)
    conversation = pane.conversation
    rig.api["alpha"].use_5h = 1.0
    pane.submit("drill say healed")
    finished_on(rig, "beta", conversation)
    pane.wait_status("idle")
    pane.submit(rig.api.script("two", f"agents 2 repeat 2 echo {{i}} >>ran{{n}}; {WAIT}"))
    rig.wait(lambda: ran(rig, "ran1") and ran(rig, "ran2"), "the tools")
    pane.wait_for("Waiting for 2 background agents")
    rig.api["beta"].use_5h = 1.0
    if rows_are_late:
        wall_with_late_rows(rig, pane, conversation)
    (rig.work / "go").touch()
    rig.wait(lambda: ran(rig, "ran1") == ran(rig, "ran2") == one_to(2), "both to finish")
    assert (moves(rig), verified(rig)) == (["walled-heal"] * 2, True)


def test_a_compact_that_meets_the_wall_is_run_again_on_another_account(rig):
    pane = start(rig)
    conversation = idle_turn(rig, pane).conversation
    rig.api["alpha"].use_5h = 1.0
    pane.submit("/compact keep the names")
    rig.wait(lambda: "Error during compaction" in str(rig.client.rows(conversation)), "the wall")
    rig.api.keeps_bodies = True
    rig.tick()
    rig.wait(lambda: "compact_boundary" in str(rig.client.rows(conversation)), "the compaction")
    assert any(b"keep the names" in each.body for each in rig.api.requests(account="beta"))
    assert "continue" not in idle_turn(rig, pane).user_texts
    assert (moves(rig), rig.log("notify"), verified(rig)) == (["walled-heal"], [], True)


def test_a_loop_holds_back_a_polite_move_and_a_hard_one_carries_it_and_a_long_message(rig):
    pane = start(rig, env={"NO_COLOR": "1"})
    idle_turn(rig, pane, tool("ScheduleWakeup", delaySeconds=900, reason="r", prompt="poll it"))
    heat(rig, "alpha")
    assert "wake-up" in stays(rig, "background-work")["why"]
    pane.submit(f"drill sh {WAIT} -> say done")
    pane.wait_for("Running")
    lines = [f"line-{n}-{'x' * 100}" for n in range(120)]
    rig.tmux("set-buffer", "\n".join(lines), ";", "paste-buffer", "-dp", "-t", pane.id)
    heat(rig, "alpha", 0.92)
    rig.api.keeps_bodies = True
    # A few seconds after a message is queued, the client sends its tool to the background.
    pane.submit(" and do NOT deploy")
    (rig.work / "go").touch()
    moved(rig, pane)
    sent = finished_on(rig, "beta", pane.conversation).body.decode()
    assert [text for text in (*lines, "do NOT deploy") if sent.count(text) != 1] == []
    assert "with the prompt: poll it" in sent
    told(rig, pane, "Not carried over: its background work (wake-up)")
