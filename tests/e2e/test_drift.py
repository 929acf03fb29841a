"""Runs the real client into the wall, and fails if anything that ccswitch reads has changed shape.

After a new client version, a failure here names the field. The readers are in `ccswitch_io/client`
and `ccswitch_io/hook`.
"""

import json
import re

from ccswitch_core.fold.turn import read_turn
from ccswitch_io.client import arguments, registry, transcript
from ccswitch_io.terminal import screen

RECORD = "{ cat; echo; } >$(mktemp $HOME/payloads/XXXXXX)"
COMMON = {"session_id": str, "transcript_path": str}
PAYLOADS = {
    "SessionStart": COMMON,
    "UserPromptSubmit": {**COMMON, "prompt": str},
    "PostToolBatch": {**COMMON, "tool_calls.0.tool_use_id": str},
    "SubagentStart": {**COMMON, "agent_id": str},
    "SubagentStop": {**COMMON, "agent_id": str},
    "Stop": {
        **COMMON,
        "background_tasks.0.id": str,
        "background_tasks.0.type": "subagent",
        "background_tasks.0.status": "running",
    },
    "StopFailure": {**COMMON, "error": "rate_limit"},
    None: {
        "session_id": str,
        "model.id": str,
        "effort.level": str,
        "cost.total_api_duration_ms": int,
        "context_window.current_usage.input_tokens": int,
        "rate_limits.five_hour.used_percentage": 47.4,
        "rate_limits.five_hour.resets_at": int,
        "rate_limits.seven_day.used_percentage": 7,
    },
}
WALL_ROW = {
    "type": "assistant",
    "uuid": str,
    "timestamp": str,
    "isApiErrorMessage": True,
    "error": "rate_limit",
    "apiError": "usage_limit_reached",
    "apiErrorStatus": 429,
    "quotaLimits.status": "rejected",
    "quotaLimits.rateLimitType": "five_hour",
    "quotaLimits.resetsAt": int,
    "message.model": "<synthetic>",
}


def drifted(candidates, shape):
    """The fields that the closest candidate lacks, with what it has there."""

    def faults(fields):
        for path, wanted in shape.items():
            value = fields
            for key in path.split("."):
                inner = dict(enumerate(value)) if isinstance(value, list) else value
                value = inner.get(int(key) if key.isdigit() else key) if inner else None
            if not (isinstance(value, wanted) if isinstance(wanted, type) else value == wanted):
                yield f"{path}: expected {wanted!r}, found {value!r}"

    return min((list(faults(each)) for each in candidates), key=len, default=["never seen"])


def test_the_check_names_a_field_that_has_moved():
    row = {"quota": {"status": "rejected"}}
    assert drifted([row], {"quotaLimits.status": "rejected"}) == [
        "quotaLimits.status: expected 'rejected', found None"
    ]


def test_rows_payloads_registry_and_screen_have_the_shape_that_ccswitch_reads(rig):
    alpha = rig.api.add("alpha", use_5h=0.474, use_7d=0.07)
    (rig.home / "payloads").mkdir()
    record = {"type": "command", "command": RECORD}
    hooks = {name: [{"hooks": [record]}] for name in PAYLOADS if name}
    rig.client.settings(hooks=hooks, statusLine=record, autoContinueAtUsageLimit=True)

    def payloads(name):
        texts = (path.read_text() for path in (rig.home / "payloads").iterdir())
        found = (json.loads(text) for text in texts if text.rstrip().endswith("}"))
        return [fields for fields in found if fields.get("hook_event_name") == name]

    pane = rig.open("claude", env={"CLAUDE_CODE_OAUTH_TOKEN": alpha.token})
    conversation = pane.conversation
    pane.submit("drill sh sleep 0.5 -> agent gate g")
    rig.wait(lambda: payloads("Stop"), "a Stop while the subagent works")
    rig.api.release("g")
    rig.wait(lambda: len(payloads("Stop")) > 1, "the turn after the subagent's report")
    pane.wait_status("idle")
    alpha.use_5h = 1.0
    pane.submit("drill say x")
    rig.wait(lambda: payloads("StopFailure"), "StopFailure")
    rig.wait(lambda: "Usage limit reached" in str(rig.client.rows(conversation)), "the notice")

    drift = {name or "statusLine": drifted(payloads(name), PAYLOADS[name]) for name in PAYLOADS}
    drift["wall row"] = drifted(rig.client.rows(conversation), WALL_ROW)
    assert {name: faults for name, faults in drift.items() if faults} == {}, "the client drifted"

    path = transcript.find(rig.client.folder, str(rig.work), conversation)
    fault = read_turn(transcript.latest_turn(path, 0, path.stat())).error
    assert (fault.trouble, fault.limit) == ("wall", "five_hour")
    assert fault.resets_ms == int(alpha.reset_5h) * 1000
    assert transcript.permission_mode(path) == "default"
    pane.wait_status("idle")
    assert registry.read(rig.client.folder, pane.pid, 0)[:2] == ("idle", conversation)
    pane.type("a draft")
    rig.wait(lambda: pane.draft() == "a draft", "the draft")
    assert screen.read(rig.tmux("capture-pane", "-p", "-e", "-t", pane.id)) == (
        "a draft",
        "default",
    )


def test_every_flag_in_the_clients_help_is_known_with_its_arity(rig):
    tables = {
        "": arguments.SWITCHES,
        "<": arguments.ONE_VALUE,
        "[": arguments.OPTIONAL_VALUE,
        "...": arguments.VARIADIC,
    }
    listed = re.findall(
        r"^  (-[-\w]+(?:, -[-\w]+)*)( [<\[]\S+)?", rig.run("claude", "--help").stdout, re.MULTILINE
    )
    assert len(listed) > 40
    unknown = [
        flag
        for flags, value in listed
        for flag in flags.split(", ")
        if flag not in tables["..." if "..." in value else value.strip()[:1]]
    ]
    assert unknown == []
