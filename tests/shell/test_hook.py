"""`ccswitch-hook`, run as the client runs it, and its reading of the status line."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccswitch_core import hook_rules
from ccswitch_core.facts import Reading
from ccswitch_io.base import files, objects
from ccswitch_io.client import settings
from ccswitch_io.client.route import Route
from ccswitch_io.drill.sandbox.waiting import TIMEOUT_S
from ccswitch_io.hook import lifecycle, meter
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.loop.step import step
from ccswitch_io.store import codec, launches, spool
from tests.shell.support import SAMPLES, mangled, occupy, sample, tick

HOOKS = sorted((SAMPLES / "hooks").glob("*.json"))
AFTER = sample("statusline/after-response.json")
RESET_S = int(time.time()) + 3600


@pytest.fixture
def launch(rig, home, enrol):
    """The folder of a live launch on an account at 10%."""
    enrol("alpha", use_5h=0.1, reset_5h=RESET_S, reset_7d=RESET_S)
    tick(home)
    folder = launches.folder_of(home, occupy(home).launch)
    record = launches.Record(
        config_dir=str(home.config_dir), command=["claude"], folder=str(rig.work), env=rig.env
    )
    launches.write(folder, record)
    return folder


def call(launch, payload, *flags):
    python, *rest = spawn.command(str(launch))
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    argv = [python, *flags, *rest]
    # pytest imports `readline`, which sets COLUMNS behind the back of `os.environ`.
    done = subprocess.run(
        argv, input=data, env=os.environ, capture_output=True, timeout=TIMEOUT_S, check=True
    )
    return done.stderr if flags else done.stdout + done.stderr


def status(percent=47.4, api_ms=1000, **changes):
    limits = {
        "five_hour": {"used_percentage": percent, "resets_at": RESET_S},
        "seven_day": {"used_percentage": 7, "resets_at": RESET_S},
    }
    cost = {**AFTER["cost"], "total_api_duration_ms": api_ms}
    return {**AFTER, "rate_limits": limits, "cost": cost, **changes}


def test_every_sample_payload_is_taken_in_silence(launch):
    for path in HOOKS:
        assert call(launch, path.read_bytes()) == b"", path.name
    assert not (launch / mailbox.FAILURE).exists()


def test_a_hook_leaves_an_event_with_no_word_of_the_conversation(home, launch):
    payload = sample("hooks/Stop-background-shell.json")
    call(launch, {**payload, "last_assistant_message": "private"})
    (event,), (path,) = spool.waiting(home)
    assert (event.hook, event.conversation) == ("stop", payload["session_id"])
    assert (event.shells, event.agents) == (("biw5qcqo0",), ())
    assert "private" not in path.read_text()
    assert "sleep" not in path.read_text()


def test_a_failure_hook_alone_moves_nobody_and_caps_nothing(rig, home, launch):
    call(launch, sample("hooks/StopFailure-wall-subagent.json"))
    rig.wait(lambda: rig.log("hook", hook="failure"), "the step that the hook starts")
    state = step(home).state
    assert state.account("alpha").caps == {}
    assert [session.move for session in state.sessions.values()] == [None]


def test_garbage_gives_exit_0_and_no_output(launch):
    for garbage in (b"", b"\xff\0", b"[]", b"{}", b'{"a":', b'"\\x"', b"[" * 100_000):
        assert call(launch, garbage) == b"", garbage[:9]


@pytest.mark.parametrize("fate", ["missing", "unwritable"])
def test_a_folder_that_cannot_be_used_gives_exit_0_and_no_output(scratch, fate):
    state = scratch.tmp / "state"
    if fate == "unwritable":
        state.touch()  # a file in its place stops root too, which a mode does not
    names = ("SessionStart-startup", "PostToolBatch", "StopFailure-wall-5h")
    for payload in (status(), *(sample(f"hooks/{name}.json") for name in names)):
        assert call(state / "launches/s.1", payload) == b""
    assert not state.is_dir()


def test_the_installed_command_is_the_same_hook(rig, launch):
    done = rig.run(shutil.which("ccswitch-hook"), str(launch), stdin=json.dumps(status()))
    assert done.stdout == "alpha · 5h 47% · week 7%\n"


def test_the_usual_calls_import_nothing_costly(launch):
    names = ("Stop", "UserPromptSubmit", "PostToolBatch")
    for payload in (status(), *(sample(f"hooks/{name}.json") for name in names)):
        lines = call(launch, payload, "-X", "importtime").decode().splitlines()
        imported = {line.rpartition("|")[2].strip() for line in lines}
        assert {name for name in imported if "_core." in name} == {"ccswitch_core.hook_rules"}
        assert imported.isdisjoint("typing pathlib subprocess attrs msgspec httpx psutil".split())
    assert not (launch / mailbox.FAILURE).exists()


def test_a_reading_past_a_line_reaches_the_log_with_no_tick(rig, launch):
    call(launch, status(83))
    (line,) = rig.wait(lambda: rig.log("metered"), "the reading")
    assert line["reading"]["five_hour"]["used_bp"] == 8300


@pytest.mark.parametrize("reading_comes", [True, False])
def test_a_stall_at_a_boundary_is_logged(rig, home, launch, reading_comes):
    call(launch, status(79))
    for _ in range(9):
        meter.count_request(str(launch))
    hook = rig.spawn(*spawn.command(str(launch)))
    hook.stdin.write(json.dumps(sample("hooks/PostToolBatch.json")))
    hook.stdin.close()
    path = f"{launch}/{mailbox.METER}"

    def has_ended():
        # Not through `meter.take`: it clears the count, and the hook may not have read that yet.
        if reading_comes:
            figures = files.read_object(path)
            figures["reading"]["at_ms"] += 1
            files.write_object(path, figures)
        return hook.poll() is not None

    rig.wait(has_ended, "the end of the stall")
    step(home)
    (stall,) = rig.log("stalled")
    assert stall.get("gave_up", False) is not reading_comes
    assert (stall["session"], stall["launch"]) == (launch.stem, 1)


def test_a_redraw_of_an_old_figure_does_not_replace_a_probes(rig, home, launch):
    call(launch, status(50))
    rig.api["alpha"].use_5h = 0.75
    tick(home, full=True)
    assert call(launch, status(50)).startswith("alpha · 5h 75%".encode())
    assert step(home).state.account("alpha").reading.five_hour.used_bp == 7500


def test_a_reply_that_is_still_streaming_does_not_replace_a_later_probe(rig, home, launch):
    """The timer shows its figures seconds after they came, and the API time has not grown yet."""
    call(launch, status(50))
    rig.api["alpha"].use_5h = 0.75
    tick(home, full=True)
    probed_ms = step(home).state.account("alpha").reading.at_ms
    known = mailbox.METER.read(launch)
    windows = {"five_hour": {**known["reading"]["five_hour"], "used_bp": 5100}}
    shown = hook_rules.new_reading(known, windows, 0, 1, probed_ms + 3000)
    mailbox.METER.write(launch, known | shown)
    assert step(home).state.account("alpha").reading.five_hour.used_bp == 7500


@pytest.fixture
def take(scratch):
    return lambda payload: meter.take(str(scratch.tmp), payload)


@pytest.mark.parametrize(
    ("later", "fresh"),
    [
        pytest.param(status(), False, id="redraw"),
        pytest.param(status(api_ms=0, session_id="new"), False, id="clear"),
        pytest.param(status(api_ms=9000, session_id="other"), False, id="resume"),
        pytest.param(
            status(rate_limits={"seven_day": status()["rate_limits"]["seven_day"]}),
            False,
            id="expired-window",
        ),
        pytest.param(status(api_ms=2000, rate_limits=None), False, id="reply-without-figures"),
        pytest.param(status("48", api_ms=2000), False, id="absurd-figure"),
        pytest.param(status(api_ms=2000), True, id="counter-grew"),
        pytest.param(status(100), True, id="wall"),
        pytest.param(status(3), True, id="fell"),
    ],
)
def test_only_a_reply_makes_the_figures_fresh(take, later, fresh):
    first, _ = take(status())
    figures, found = take(later)
    assert found is fresh
    assert fresh or figures["reading"] == first["reading"]


@pytest.mark.parametrize(
    ("name", "five_hour", "week"),
    [
        ("before-first-response", None, None),
        ("after-response", 4740, 700),
        ("at-wall", 10_000, 500),
        ("window-expired", None, 500),
    ],
)
def test_every_sample_status_line_gives_its_figures(take, name, five_hour, week):
    reading = take(sample(f"statusline/{name}.json"))[0].get("reading", {})
    found = [reading.get(window, {}).get("used_bp") for window in ("five_hour", "week")]
    assert found == [five_hour, week]


@pytest.mark.parametrize("percent", [1, 1.0])
def test_the_status_line_is_in_percent_so_one_stays_one_percent(take, percent):
    assert take(status(percent))[0]["reading"]["five_hour"]["used_bp"] == 100


def with_own_line(launch, command):
    own = {"statusLine": {"type": "command", "command": command}}
    fields = {"config_dir": "", "command": ["claude"], "folder": "/", "env": {}}
    record = launches.Record(**fields, settings=json.dumps(own))
    settings.write(launch, record, Route.of(os.environ, "/", None, own), False)


def test_the_users_line_gets_the_same_input_and_shows_byte_for_byte(launch):
    with_own_line(launch, r"printf '\033[1m\377 \r\n\n'; cat")
    raw = json.dumps(status(), indent=3).encode()
    assert [call(launch, raw) for _ in range(2)] == [b"\x1b[1m\xff \r\n\n" + raw] * 2
    assert mailbox.METER.read(launch)["reading"]["five_hour"]["used_bp"] == 4740


def test_our_timer_does_not_run_the_users_line_again(rig, launch):
    with_own_line(launch, f"echo >>{rig.root}/runs; grep -c '' {rig.root}/runs")
    redraw = status()
    redraw["cost"]["total_duration_ms"] += 5000
    shown = [call(launch, payload) for payload in (status(), redraw, status(48))]
    assert shown == [b"1\n", b"1\n", b"2\n"]


def test_a_users_line_that_outlasts_our_timer_still_shows(rig, launch):
    """The client ends each call when the next is due."""
    ran, go = rig.root / "ran", rig.root / "go"
    command = f"echo run >>{ran}; until [ -e {go} ]; do sleep 0.05; done; echo mine"
    mailbox.OWN_STATUS_LINE.write(launch, {"command": command})
    for runs in ("run\n", "run\nrun\n"):
        hook = rig.spawn(*spawn.command(str(launch)))
        hook.stdin.write(json.dumps(status())), hook.stdin.close()
        rig.wait(lambda runs=runs: ran.exists() and ran.read_text() == runs, "the command")
        os.killpg(hook.pid, signal.SIGKILL)
    go.touch()
    assert (call(launch, status()), ran.read_text()) == (b"mine\n", "run\nrun\n")


def test_a_task_that_is_stopped_on_purpose_no_longer_counts_as_running(home, launch):
    report = "<task-notification>\n<task-id>a1</task-id>\n<status>killed</status>"
    call(launch, {**sample("hooks/UserPromptSubmit.json"), "prompt": report})
    stop = {"tool_name": "TaskStop", "tool_input": {"task_id": "a2"}}
    calls = [{**stop, "tool_response": "Successfully stopped task: a2"}, {"tool_name": "Monitor"}]
    call(launch, {**sample("hooks/PostToolBatch.json"), "tool_calls": calls})
    events = spool.waiting(home)[0]
    assert [each.agent for each in events if each.hook == "agent-stop"] == ["a1", "a2"]
    assert [task.kind for each in events for task in each.tasks] == ["monitor"]


def test_a_users_line_that_fails_shows_nothing(launch):
    with_own_line(launch, "echo half; exit 1")
    assert call(launch, status()) == b""


@given(payload=mangled(status()))
def test_any_status_line_input_gives_a_reading_that_the_log_can_hold(scratch, take, payload):
    take(status())
    take(objects.loads(json.dumps(payload).encode()))
    figures = json.loads((scratch.tmp / mailbox.METER).read_bytes())
    assert codec.structure(figures["reading"], Reading).at_ms > 0
    assert type(figures["context_tokens"]) is int


@given(payload=st.sampled_from([sample(path) for path in HOOKS]).flatmap(mangled))
def test_any_hook_input_gives_an_event_that_the_log_can_hold(home, payload):
    home.make()
    launch = home.launches / "s.1"
    launch.mkdir(exist_ok=True)
    payload = {**objects.loads(json.dumps(payload).encode()), "hook_event_name": "Stop"}
    lifecycle.report(str(launch), payload, {"wake_on_hook": False})
    events, paths = spool.waiting(home)
    spool.clear(paths)
    assert [event.hook for event in events] == ["stop"]


@given(st.binary() | st.text('{}[]":,\\u0-e.tn ').map(str.encode))
def test_any_bytes_read_as_an_object(data):
    assert isinstance(objects.loads(data), dict)
