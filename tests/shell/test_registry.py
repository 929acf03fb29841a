"""The client's own record of a running process."""

import json

import pytest

from ccswitch_io.client import registry
from tests.shell.support import sample

IDLE = sample("registry/idle.json")


@pytest.fixture
def read(scratch):
    def write_and_read(text, launched_ms=IDLE["startedAt"]):
        (scratch.claude_dir / "sessions").mkdir(exist_ok=True)
        (scratch.claude_dir / "sessions/18.json").write_text(text)
        return registry.read(scratch.claude_dir, 18, launched_ms)

    return write_and_read


@pytest.mark.parametrize(
    ("fields", "activity"),
    [
        (IDLE, "idle"),
        (sample("registry/waiting-permission.json"), "dialog"),
        (sample("registry/waiting-wall-dialog.json"), "dialog"),
        ({**IDLE, "status": "shell"}, "background"),
        ({**IDLE, "status": "something new"}, "busy"),
    ],
)
def test_each_status_gives_its_activity(read, fields, activity):
    entry = read(json.dumps(fields), fields["startedAt"])
    assert (entry.activity, entry.conversation) == (activity, fields["sessionId"])


@pytest.mark.parametrize(
    "text", ["", json.dumps(IDLE)[:99], "[]", json.dumps({**IDLE, "sessionId": "../x"})]
)
def test_a_broken_record_is_no_record(read, text):
    assert read(text) is None


def test_a_record_left_by_a_killed_process_with_the_same_pid_is_ignored(read):
    assert read(json.dumps(IDLE), IDLE["startedAt"] + 3_600_000) is None
