"""The hooks that say who a session is and whether it is at work."""

from __future__ import annotations

import os

from ccswitch_core import hook_rules
from ccswitch_io.hook import resumed
from ccswitch_io.ipc import keypress, mailbox, spawn
from ccswitch_io.ipc.objects import as_name, as_object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.ipc.objects import Object

# The client's names, and the core's.
HOOKS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "stop",
    "StopFailure": "failure",
    "SubagentStart": "agent-start",
    "SubagentStop": "agent-stop",
}
PROMPT_KEPT = 200
_TAIL_BYTES = 256 * 1024


def report(launch: str, payload: Object, hint: Object) -> Object | None:
    hook = HOOKS[payload["hook_event_name"]]
    event = as_event(launch, hook, payload)
    reply = _reply(launch, payload, event)
    if hook in ("start", "prompt"):
        _forget_keys(launch, payload)
        _identify(launch, payload)
    waiting = mailbox.spool(mailbox.state_of(launch), event)
    wanted = hook_rules.hook_starts_step(hook, hint, waiting)
    if wanted or (hook == "stop" and _mentions_a_limit(payload.get("transcript_path"))):
        spawn.step_for(launch)
    return reply


def _reply(launch: str, payload: Object, event: Object) -> Object | None:
    """What the client is told. The event gains what the step must know of it."""
    match event["hook"]:
        case "start":
            # After /clear or /resume the client goes on.
            _set(f"{launch}/{mailbox.ENDING}{os.environ.get('CLAUDE_PID', '')}", False)
            return resumed.notice(launch)
        case "prompt":
            return resumed.brief(launch)
        case "agent-start":
            event["continued"] = resumed.came_back(launch, event["agent"])
        case "stop":
            event |= _background(payload.get("background_tasks"))
            _set(f"{launch}/{mailbox.SCHEDULED}", bool(payload.get("session_crons")))
            reminder = resumed.reminder(launch, event["agents"])
            event["reminded"] = bool(reminder)
            return reminder
    return None


def as_event(launch: str, hook: str, payload: Object) -> Object:
    return {
        "event": "hook",
        **mailbox.ids_of(launch),
        "hook": hook,
        "at_ms": mailbox.now_ms(),
        "conversation": as_name(payload.get("session_id")),
        "agent": as_name(payload.get("agent_id")),
    }


def _background(tasks: object) -> Object:
    agents: list[str] = []
    shells: list[str] = []
    for task in map(as_object, tasks if isinstance(tasks, list) else ()):
        if task.get("status", "running") in ("running", "pending"):
            kind = agents if task.get("type") == "subagent" else shells
            kind.append(as_name(task.get("id")) or "unnamed")
    return {"agents": agents, "shells": shells}


def _set(path: str, wanted: bool) -> None:
    if wanted:
        mailbox.write(path, {})
    elif os.path.exists(path):
        os.unlink(path)


def _forget_keys(launch: str, payload: Object) -> None:
    """A new start empties the input box, and so does a prompt, unless it is the client's own."""
    if not (terminal := mailbox.read(f"{launch}/{mailbox.WATCH}").get("terminal")):
        return
    if "prompt" in payload:
        scheduled = os.path.exists(f"{launch}/{mailbox.SCHEDULED}")
        own = scheduled or str(payload["prompt"]).startswith("<")
        emptied = not own and keypress.is_recent(terminal)
    else:
        emptied = payload.get("source") != "compact"
    if emptied:
        keypress.forget(launch, terminal)


def _identify(launch: str, payload: Object) -> None:
    pid = os.environ.get("CLAUDE_PID", "")
    client = {
        "pid": int(pid) if pid.isdigit() else None,
        "transcript": payload.get("transcript_path"),
    }
    if client != mailbox.read(f"{launch}/{mailbox.CLIENT}"):
        mailbox.write(f"{launch}/{mailbox.CLIENT}", client)
    # Shows whether a doubtful word on the command line was the first prompt.
    first, prompt = f"{launch}/{mailbox.FIRST_PROMPT}", payload.get("prompt")
    if isinstance(prompt, str) and not os.path.exists(first):
        mailbox.write(first, {"start": prompt.strip()[:PROMPT_KEPT]})


def _mentions_a_limit(transcript: object) -> bool:
    """A turn that was told to wrap up ends like any other. This only starts a step to judge."""
    if not isinstance(transcript, str) or not os.path.isfile(transcript):
        return False
    with open(transcript, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        tail = file.read(_TAIL_BYTES)
    return b"a short grace allowance" in tail or b"Usage limit approaching" in tail
