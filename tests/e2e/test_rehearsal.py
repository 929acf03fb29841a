"""A move that can wait goes only into a start that works, and cuts nothing that it could await."""

import json
import shlex
import shutil
import sys

import pytest

from tests.e2e.fleet import (
    WAIT,
    client_of,
    finished_on,
    heat,
    idle_turn,
    metered_turn,
    moved,
    moves,
    ran,
    start,
    stays,
    wrap_client,
)

pytestmark = pytest.mark.usefixtures("pair")

SERVER = """
import fcntl, json, os, sys, time
lock = open("lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
print("locked", file=open("ran", "a"), flush=True)
about = {"protocolVersion": "2025-06-18", "capabilities": {}}
about["serverInfo"] = {"name": "notes", "version": "1"}
for ask in map(json.loads, sys.stdin):
    if "id" in ask:
        print(json.dumps({"jsonrpc": "2.0", "id": ask["id"], "result": about}), flush=True)
while not os.path.exists("go"):
    time.sleep(0.05)
"""


def test_a_start_that_would_fail_holds_a_move_until_it_is_put_right(rig):
    real, link = shutil.which("claude"), rig.bin / "claude"
    link.symlink_to(real)
    pane = start(rig)
    metered_turn(rig, pane)
    client = client_of(pane)
    link.unlink()
    with open(real, "rb") as whole:
        link.write_bytes(whole.read(1 << 20))
    link.chmod(0o755)
    heat(rig, "alpha")
    assert "a new client would die of signal" in stays(rig, "resume-dialog")["why"]
    assert (client_of(pane), idle_turn(rig, pane).account) == (client, "alpha")
    link.unlink()
    link.symlink_to(real)
    rig.api["alpha"].use_5h = 1.0
    assert idle_turn(rig, pane).account == "beta"


def test_a_rehearsal_runs_nothing_of_the_users_and_leaves_no_trace(rig):
    def mark(name):
        return f"echo {name} >>{rig.work}/ran"

    wrap_client(rig, mark("wrapper"))
    web = {"type": "http", "url": f"{rig.api.url}/mcp", "headersHelper": mark("helper")}
    servers = {"local": {"command": "sh", "args": ["-c", mark("server")]}, "web": web}
    (rig.work / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    hook = {"type": "command", "command": "sh", "args": ["-c", mark("hook")]}
    rig.client.settings(
        enableAllProjectMcpServers=True, hooks={"SessionStart": [{"hooks": [hook]}]}
    )
    pane = start(rig)
    pane.submit(f"drill sh {WAIT}")
    pane.wait_for("Running")
    rig.wait(lambda: {*ran(rig)} == {"wrapper", "server", "helper", "hook"}, "the user's programs")

    def traces():
        state = json.loads((rig.client.folder / ".claude.json").read_text())
        requests = [each for each in rig.api.requests() if each.kind != "probe"]
        return ran(rig), len(requests), state.get("numStartups"), [*rig.client.registry()]

    before = traces()
    heat(rig, "alpha")
    assert [line.get("problem") for line in rig.log("rehearsed")] == [None]
    rig.wait(lambda: not [*rig.ccswitch_home.glob("launches/*/rehearsal*")], "it to clear up")
    assert (traces(), moves(rig)) == (before, [])


def test_the_new_client_starts_only_once_the_old_ones_server_has_let_go(rig):
    (rig.work / "server.py").write_text(SERVER)
    launcher = {"command": "sh", "args": ["-c", f"{shlex.quote(sys.executable)} server.py; true"]}
    pane = start(rig, "--mcp-config", json.dumps({"mcpServers": {"notes": launcher}}))
    rig.wait(lambda: ran(rig), "the server")
    conversation = pane.conversation
    rig.api["alpha"].use_5h = 1.0
    pane.submit("drill say healed")
    rig.wait(lambda: rig.log("dispatched") and not pane.registry(), "the old client to end")
    rig.tick()
    assert rig.log("launched") == []
    (rig.work / "go").touch()
    finished_on(rig, "beta", conversation)
    rig.wait(lambda: ran(rig) == ["locked"] * 2, "the next server to get the lock")


def test_a_polite_move_waits_for_a_hook_that_will_wake_the_model(rig):
    tests = f"mkdir once || exit 0; {WAIT}; echo drill say woken >&2; exit 2"
    hook = {"type": "command", "command": tests, "asyncRewake": True}
    rig.client.settings(hooks={"Stop": [{"hooks": [hook]}]})
    pane = start(rig)
    metered_turn(rig, pane)
    heat(rig, "alpha")
    assert "a hook of yours" in stays(rig, "background-work")["why"]
    before = len(rig.api.requests(kind="main"))
    (rig.work / "go").touch()
    moved(rig, pane)
    assert len(rig.api.requests(kind="main", account="alpha")) == before + 1


def test_the_brief_names_a_workflow_and_no_subagent_that_cannot_or_should_not_go_on(rig):
    rig.client.settings(permissions={"allow": ["Bash", "Workflow"]})
    pane = start(rig)
    pane.submit(f"drill agent sh {WAIT} -> say begun")
    pane.wait_for("● begun")
    (path,) = rig.wait(lambda: [*rig.client.folder.glob("projects/*/*/subagents/*.jsonl")], "it")
    stop = json.dumps({"task_id": path.stem.removeprefix("agent-")})
    agent = "await agent('one\\ndrill-agent-w repeat 99 touch began; sleep 0.5')"
    script = f"export const meta = {{name: 'ship', description: 'it'}}\nreturn {agent}"
    steps = (f"tool TaskStop {stop}", f"tool Workflow {json.dumps({'script': script})}", "say Ok?")
    pane.submit(rig.api.script("work", *steps))
    rig.wait((rig.work / "began").exists, "the workflow's agent")
    pane.wait_for("● Ok?")
    heat(rig, "alpha", 0.92)
    request = rig.wait(lambda: rig.api.requests(kind="main", account="beta"), "the resume")[0]
    assert "- workflow: ship; it" in request.notes[-1]
    assert "- subagent" not in request.notes[-1]
    assert "answers no question" in request.user_texts[-1]
