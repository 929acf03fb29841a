"""What a resume is given, and which rows and hooks count as the session's own."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccswitch_core.facts import Found, Launch, RowKind
from ccswitch_io.base.clock import from_rfc3339
from ccswitch_io.client import (
    arguments,
    background,
    choices,
    hooks,
    resume_command,
    sources,
    tasks,
    transcript,
)
from ccswitch_io.client.children import Hook
from ccswitch_io.client.transcript import Own
from ccswitch_io.hook import meter, owner
from ccswitch_io.ipc import mailbox
from ccswitch_io.move import aftermath, brief
from ccswitch_io.store.launches import Handover, Record
from ccswitch_io.terminal import screen


def written(folder, *rows):
    path = folder / "talk.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def record(*words, folder="/work"):
    return Record(config_dir="", command=["claude", *words], folder=str(folder), env={"HOME": "/"})


@pytest.mark.parametrize(
    ("operations", "left"),
    [
        ("enqueue:a enqueue:b dequeue", "b"),
        ("enqueue:a enqueue:b remove:b", "a"),
        ("enqueue:a enqueue:a remove:a", "a"),
        ("enqueue:<task-1> enqueue:a dequeue", "<task-1>"),
        ("enqueue:a enqueue:<task-1> popAll:a enqueue:b", "<task-1> b"),
        ("dequeue enqueue:a", "a"),
    ],
)
def test_the_queue_is_what_was_put_in_and_not_taken_out(tmp_path, operations, left):
    pairs = (each.partition(":") for each in operations.split())
    rows = [{"type": "queue-operation", "operation": op, "content": text} for op, _, text in pairs]
    assert background.undelivered(Own(written(tmp_path, *rows), 0, 0)) == left.split()


def test_what_an_earlier_client_left_in_the_transcript_is_not_this_launchs(tmp_path):
    left = [
        {"type": "queue-operation", "operation": "enqueue", "content": "email the customer"},
        {"type": "user", "cwd": "/work/sub", "permissionDecision": {"grantScope": "session"}},
        call("Bash", "c1", command="serve"),
        result("c1", backgroundTaskId="b1"),
    ]
    path = written(tmp_path, *({**row, "timestamp": "2027-01-01T00:00:00Z"} for row in left))

    def found(own):
        grants = choices.not_carried(tmp_path, record(), own)
        shells = brief.cut_work(tmp_path, own, ())
        return [background.undelivered(own), [*grants], [*shells], brief.shell_folder(own, "/work")]

    written_ms = from_rfc3339("2027-01-01T00:00:00Z")
    assert all(found(Own(path, 0, written_ms)))
    assert not any(found(Own(path, 0, written_ms + 1)))


def call(tool, id, **given):
    block = {"type": "tool_use", "id": id, "name": tool, "input": given}
    return {"type": "assistant", "message": {"model": "m", "content": [block]}}


def result(id, **fields):
    content = [{"type": "tool_result", "tool_use_id": id}]
    return {"type": "user", "message": {"content": content}, "toolUseResult": fields}


def test_the_brief_names_the_tasks_of_a_turn_that_has_not_ended_but_none_that_is_over(tmp_path):
    def report(task, rest):
        return {"type": "queue-operation", "content": f"<task-id>{task}</task-id>{rest}"}

    path = written(
        tmp_path,
        call("Monitor", "c1", description="the log", command="tail -f log"),
        result("c1", taskId="m1"),
        report("m1", "<event>a line</event>"),
        call("Workflow", "c2", script="export const meta = {name: 'ship', description: 'it'}"),
        result("c2", taskId="w1"),
        call("Agent", "c3", name="scout", description="looks"),
        result("c3", status="teammate_spawned", agent_id="ascout-1"),
        call("Monitor", "c4", description="stopped"),
        result("c4", taskId="m2"),
        result("c5", task_id="m2"),
        call("Workflow", "c6", script="done"),
        result("c6", taskId="w2"),
        report("w2", "<status>completed</status>"),
    )
    (said,) = brief.cut_work(tmp_path, Own(path, 0, 0), ["m2"], [Hook("make test", 0)])
    assert said.splitlines()[1:] == [
        "- monitor: the log; tail -f log",
        "- workflow: ship; it",
        "- teammate: scout; looks",
        "- a hook, whose outcome will not come: make test",
    ]


@given(st.lists(st.sampled_from(["word " * 900, "x" * 12_000, "line\n" * 700, "🙂" * 6000])))
def test_a_brief_of_any_length_arrives_whole_in_parts_that_the_client_accepts(tmp_path, notes):
    for old in tmp_path.iterdir():
        old.unlink()
    brief.leave(tmp_path, {}, notes)
    rest = (json.loads(path.read_text()) for path in sorted(tmp_path.glob("brief-part-*")))
    rest = [each["hookSpecificOutput"]["additionalContext"] for each in rest]
    first = mailbox.BRIEF.read(tmp_path)["text"]
    assert (first + "".join(part.partition("\n")[2] for part in rest)).endswith("\n\n".join(notes))
    assert max(len(part.encode("utf-16-le")) // 2 for part in (first, *rest)) < 10_000


@pytest.mark.parametrize(
    ("words", "setting", "switches", "model"),
    [
        ([], None, [], "first"),
        (["--model", "opus"], None, [], "opus"),
        ([], "opusplan", [("auto", None)], "opusplan"),
        (["--model", "opus"], None, [("command", "opusplan"), ("auto", None)], "opusplan"),
        (["--model", "opus"], None, [("auto", None)], "opus"),
        (["--model", "opus"], None, [("picker", None)], "now"),
    ],
)
def test_the_model_is_the_one_that_the_person_chose(tmp_path, words, setting, switches, model):
    mailbox.WATCH.write(tmp_path, {"model": setting})
    meter.take(str(tmp_path), {"model": {"id": "first"}})
    for source, asked in switches:
        told = {"source": source, "requested_model": asked, "to_model": "now"}
        meter.note_model(str(tmp_path), {"hook_event_name": "PostModelSwitch", **told})
        meter.take(str(tmp_path), {"model": {"id": "now"}})
    flags = choices.flags(arguments.parse(words), tmp_path, record(*words), None)
    assert flags.values("--model") == [model]


@pytest.mark.parametrize(
    ("started", "asked", "to", "model"),
    [
        ("opusplan", "sonnet", "claude-sonnet", "sonnet"),
        ("sonnet", "opusplan", "claude-opus", "opusplan"),
        ("sonnet", "haiku", "claude-haiku", "sonnet"),
    ],
)
def test_a_switch_with_no_second_hook_counts_unless_it_was_refused(
    tmp_path, started, asked, to, model
):
    meter.take(str(tmp_path), {"model": {"id": "claude-sonnet"}})
    told = {"hook_event_name": "PreModelSwitch", "requested_model": asked, "to_model": to}
    meter.note_model(str(tmp_path), told)
    flags = choices.flags(arguments.parse(["--model", started]), tmp_path, record(), None)
    assert flags.values("--model") == [model]


def test_with_no_status_line_a_fallback_is_still_no_choice(tmp_path):
    path = written(
        tmp_path,
        {"type": "user", "message": {"content": "go"}},
        {"type": "system", "subtype": "model_fallback", "originalModel": "opus"},
        {"type": "assistant", "message": {"model": "sonnet"}},
    )
    assert choices.flags(arguments.parse([]), tmp_path, record(), path).words == ["--model", "opus"]


def test_added_folders_are_carried_if_trusted_and_a_removed_one_stays_removed(tmp_path):
    launch = record("--add-dir", "../kept", "../removed")
    for folders in (["/kept", "/removed"], ["/kept", "/work/inside", "/elsewhere"]):
        meter.take(str(tmp_path), {"workspace": {"added_dirs": folders}})
    flags = choices.flags(arguments.parse(launch.command[1:]), tmp_path, launch, None)
    assert flags.values("--add-dir") == ["../kept", "/work/inside"]
    found = choices.not_carried(tmp_path, launch, None)
    lost = [each.name for each in found if each.what is Found.ADDED_FOLDER]
    assert lost == ["/work/inside", "/elsewhere"]


@pytest.mark.parametrize(
    ("saved", "repository", "trusted"),
    [
        ("a/b", None, True),
        ("a", None, True),
        ("a", "a", True),
        ("a", "a/b", False),
        ("c", None, False),
    ],
)
def test_trust_reaches_down_to_the_next_repository(tmp_path, saved, repository, trusted):
    (tmp_path / "a/b").mkdir(parents=True)
    if repository:
        (tmp_path / repository / ".git").mkdir()
    projects = {str(tmp_path / saved): {"hasTrustDialogAccepted": True}}
    (tmp_path / ".claude.json").write_text(json.dumps({"projects": projects}))
    assert sources.is_trusted({"HOME": str(tmp_path)}, str(tmp_path / "a/b")) == trusted


def test_relative_names_keep_their_meaning_in_another_folder():
    moved = resume_command.in_folder(record("--mcp-config", "a.json", "{}", "--name", "b"), "/new")
    assert moved.command[1:] == ["--mcp-config", "/work/a.json", "{}", "--name", "b"]
    assert (moved.folder, moved.env["PWD"]) == ("/new", "/new")


def test_rows_of_another_clients_turn_do_not_count_even_between_our_own(tmp_path):
    error = {"type": "assistant", "isApiErrorMessage": True}
    path = written(
        tmp_path,
        {"type": "user", "uuid": "a", "promptId": "ours", "message": {"content": "go"}},
        {"type": "user", "uuid": "b", "promptId": "theirs", "message": {"content": "go"}},
        {"type": "assistant", "uuid": "c", "parentUuid": "a", "message": {"model": "m"}},
        {**error, "uuid": "d", "parentUuid": "b"},
    )
    ours = transcript.latest_turn(path, 0, path.stat(), own={"ours"})
    assert [row.kind for row in ours] == [RowKind.PROMPT, RowKind.REPLY]
    last = [transcript.ends_in_own_turn(path, 0, 0, {turn}) for turn in ("ours", "theirs")]
    assert last == [False, True]


@pytest.mark.parametrize(("parent", "whole"), [(None, True), ("a-row-that-is-gone", False)])
def test_a_transcript_that_was_deleted_and_begun_again_is_not_whole(tmp_path, parent, whole):
    path = written(tmp_path, {"type": "mode"}, {"parentUuid": parent}, {"parentUuid": "a"})
    assert transcript.has_its_start(path) is whole


def test_only_the_first_client_speaks_for_a_launch_until_it_has_ended(tmp_path):
    def is_guest(pid, hook):
        os.environ["CLAUDE_PID"] = str(pid)
        if not (guest := owner.is_guest(str(tmp_path), {"hook_event_name": hook})):
            owner.note(str(tmp_path), {"pid": hooks.caller()})
        return guest

    ended, ours = 2**22 + 1, os.getpid()
    calls = [(ended, "SessionStart"), (7, "Stop"), (ours, "SessionStart"), (7, "SessionStart")]
    assert [is_guest(*call) for call in calls] == [False, True, False, True]


def test_a_task_of_any_kind_or_state_that_is_not_known_counts_as_work(tmp_path):
    listed = [{"id": "a", "type": "dream", "status": "dozing"}, {"id": "b", "status": "completed"}]
    crons = [{"id": "c", "loop": True, "prompt": "secret"}, {"id": "d", "recurring": True}]
    found = tasks.at_stop(str(tmp_path), {"background_tasks": listed, "session_crons": crons})
    assert found["tasks"] == [{"kind": "dream", "id": "a"}, {"kind": "wake-up", "id": "c"}]


def test_a_scheduled_job_is_lost_unless_this_transcript_has_made_it(tmp_path):
    tasks.at_stop(str(tmp_path), {"session_crons": [{"id": "here"}, {"id": "before-clear"}]})
    noted = {"attachment": {"tasks": [], "otherArmed": [{"id": "before-clear"}]}}
    path = written(tmp_path, {"toolUseResult": {"id": "here"}}, noted)
    assert background.lost_jobs(tmp_path, path) == [{"id": "before-clear"}]


@pytest.mark.parametrize(
    ("untouched", "column", "draft"), [(True, 2, ""), (True, 8, "run it"), (False, 2, "run it")]
)
def test_plain_text_is_a_hint_only_with_the_cursor_before_it_and_no_key(untouched, column, draft):
    shown = "────\n❯\xa0run it\n────\n"
    assert screen.read(shown, untouched=untouched, cursor=(column, 1)).draft == draft


def test_the_hint_under_a_queued_message_is_no_draft_whatever_keys_have_come():
    shown = "────\n❯\xa0Press up to edit queued messages, Enter to send them now\n────\n"
    assert screen.read(shown, cursor=(2, 1)).draft == ""


CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "Bash"}]}
WORDS = {"role": "assistant", "content": [{"type": "text", "text": "Done."}]}


@pytest.mark.parametrize(
    ("replies", "walled", "continued"),
    [([], False, True), ([CALL], False, True), ([CALL], True, True), ([CALL, WORDS], False, False)],
)
def test_a_turn_that_began_after_the_last_look_is_continued(tmp_path, replies, walled, continued):
    at = {"timestamp": "1970-01-01T00:01:00Z"}
    rows = [{"type": "user", "message": {"content": "go"}, **at}]
    rows += [{"type": "assistant", "message": {"model": "m", **each}, **at} for each in replies]
    rows += [{"type": "assistant", "isApiErrorMessage": True, **at}] * walled
    old = Launch(session="s", number=1, pid=1, birth=0, at_ms=0, folder="/work")
    idle = {"prompt": None, "notice": "", "screen_mode": None, "at_ms": 59_000}
    handover = Handover(old=old, old_client_pid=1, conversation="c", account="a", **idle)
    cut = aftermath.read(written(tmp_path, *rows), record(), handover, "continue")
    assert cut.prompt == ("continue" if continued else None)


ASKED = {"type": "user", "message": {"content": "go"}}
REPORT = {**ASKED, "origin": {"kind": "task-notification"}}
OURS = {"type": "user", "message": {"content": hooks.NO_ANSWER}}
CALLED, SAID = ({"type": "assistant", "message": {"model": "m", **each}} for each in (CALL, WORDS))
WALLED = {"type": "assistant", "isApiErrorMessage": True}
STOPPED = {"type": "system", "content": f"Operation stopped by hook: {hooks.STOPPED} b"}


@pytest.mark.parametrize(
    ("rows", "prompt"),
    [
        ([ASKED, CALLED], "continue"),
        ([ASKED, WALLED], "continue"),
        ([ASKED, CALLED, SAID], hooks.NO_ANSWER),
        ([ASKED, SAID, REPORT, WALLED], hooks.NO_ANSWER),
        ([ASKED, SAID, OURS, WALLED], hooks.NO_ANSWER),
        ([ASKED, SAID, ASKED, STOPPED], hooks.ANSWER),
    ],
)
def test_a_bare_continue_follows_only_a_persons_turn_that_was_cut(tmp_path, rows, prompt):
    old = Launch(session="s", number=1, pid=1, birth=0, at_ms=0, folder="/work")
    cuts = {"prompt": "continue", "notice": "", "screen_mode": None}
    handover = Handover(old=old, old_client_pid=1, conversation="c", account="a", **cuts)
    assert aftermath.read(written(tmp_path, *rows), record(), handover, "continue").prompt == prompt


@pytest.mark.parametrize(
    ("prompt", "plain"),
    [
        ("/ship now", False),
        ("/tools:ship /etc/hosts", False),
        ("/apps/web:deploy", False),
        ("<task-notification>", False),
        ("/etc/hosts is long", True),
        ("see /ship", True),
    ],
)
def test_only_a_plain_prompt_may_be_stopped(prompt, plain):
    assert hooks.is_plain(prompt) == plain
