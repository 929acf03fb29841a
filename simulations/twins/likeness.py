"""What is compared, reduced to what two runs of the same steps must have in common."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ccswitch_io.client.hooks import AUTOMATIC, SKILL, STOPPED
from ccswitch_io.drill.sandbox.files import read_json
from simulations.twins.twin import Twin

Aspects = dict[str, object]

_VARYING = re.compile(
    r"\b[0-9a-f]{8}-[0-9a-f-]{27}\b|\b(?=[a-z]*\d)[0-9a-z]{8,}\b|\d+:\d\d(:\d\d)?|in \d+s"
    r'|id="\w+"|plans/[\w-]+|ID: \w+|task \w+|job \w+|tasks/\w+'
)
_REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)
# A queued message reaches the model in one of several wrappings, so these are counted apart.
_MESSAGE = re.compile(r"\b(?:message|line)-\d+(?:-again)?\b")
# What any restart adds, and what comes at a time of its own choosing.
_NOT_HISTORY = re.compile(
    r"continue$|No response requested|Nothing is left to do|OK\.$|<task-notification>"
    r"|<local-command-|Another Claude session|Stop hook feedback|## Context Usage"
    r"|<command-name>/compact|The user just ran /insights"
    rf"|{AUTOMATIC}|Operation stopped by hook: {STOPPED}"
    rf"|<command-message>{SKILL[1:]}|Base directory for this skill: \S+/carried/"
)
_OPENING = 100


def _plain(twin: Twin, text: str) -> str:
    root = str(twin.rig.root)
    text = text.replace(root, "ROOT").replace(re.sub(r"\W|_", "-", root), "ROOT")
    return " ".join(_VARYING.sub("#", text).split())


def on_screen(twin: Twin) -> Aspects:
    shown, entry = twin.shown(), twin.entry
    status = twin.status
    return {
        "client": "at rest" if status in ("idle", "shell") else status,
        "mode": shown.mode if entry else None,
        "folder": _plain(twin, entry.get("cwd", "")),
        "input box": shown.draft and re.sub(r"#\d+", "#", _plain(twin, shown.draft)),
    }


def _ledger(twin: Twin) -> list[tuple[str, str]]:
    """Each tool call's mark, and the folder that it ran in, if it says."""
    ledger = twin.rig.root / "ledger"
    lines = ledger.read_text().splitlines() if ledger.exists() else []
    return [_plain(twin, line).partition(" ")[::2] for line in lines]


def shell_folders(twin: Twin, place: int | str) -> Aspects:
    """Where the tools of one step ran."""
    calls = (call for call in _ledger(twin) if call[0].partition("-")[0] == str(place))
    return {"shell's folder": dict(calls)}


def forbidden(twin: Twin) -> Aspects:
    """Those of the commands that a guard may forbid that have run."""
    return {"forbidden commands": [mark for mark, _ in _ledger(twin) if mark.startswith("try-")]}


def effects(twin: Twin) -> Aspects:
    work = twin.rig.work
    return {
        "tool calls": sorted(mark for mark, _ in _ledger(twin)),
        "files": sorted(str(path.relative_to(work)) for path in work.glob("file-*")),
    }


def background_work(twin: Twin) -> list[str]:
    """The kind of each task, as the client last told the person's own Stop hook."""
    stop = read_json(twin.rig.root / "stop.json")
    tasks = (task["type"] for task in stop.get("background_tasks", []))
    jobs = ("wake-up" if job.get("loop") else "cron" for job in stop.get("session_crons", []))
    return sorted([*tasks, *jobs])


def in_its_own_words(twin: Twin) -> Aspects:
    """What the client told the person's own Stop hook and status line last."""
    line = read_json(twin.rig.root / "line.json")
    folders = line.get("workspace", {}).get("added_dirs", [])
    return {
        "background work": background_work(twin),
        "added folders": sorted(_plain(twin, name) for name in folders),
        "output style": line.get("output_style"),
        "worktree": line.get("worktree", {}).get("name"),
    }


def of_request(twin: Twin, body: dict[str, Any]) -> Aspects:
    system = "\n".join(block["text"] for block in body.get("system", []))
    return {
        "model": body["model"],
        "effort": [body.get("output_config"), body.get("thinking")],
        "tools": sorted(tool["name"] for tool in body["tools"]),
        "system prompt": [_plain(twin, line) for line in system.splitlines() if "cc_" not in line],
        "history": list(_history(twin, body["messages"])),
        "messages": _marked(body["messages"]),
    }


def all_sent(twin: Twin) -> set[str]:
    """Each row and message of each request so far."""
    found: set[str] = set()
    for request in twin.rig.api.requests(kind="main"):
        messages = json.loads(request.body)["messages"]
        found.update(_history(twin, messages), _marked(messages))
    return found


def _marked(messages: list[dict[str, Any]]) -> list[str]:
    return sorted(_MESSAGE.findall(json.dumps(messages).replace("\\n", " ")))


def _history(twin: Twin, messages: list[dict[str, Any]]) -> Iterator[str]:
    # The model makes these because ccswitch has asked it to continue its subagents.
    asked_for = "toolu_stepNone"
    for message in messages:
        content, role = message["content"], message["role"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_use" and not block["id"].startswith(asked_for):
                yield _plain(twin, f"call {block['name']} {json.dumps(block['input'])}")
            elif block["type"] == "tool_result" and not block["tool_use_id"].startswith(asked_for):
                yield "failed" if block.get("is_error") else "result"
            elif block["type"] == "text" and role != "system":
                text = _REMINDER.sub("", block["text"]).strip()
                if text and not (_NOT_HISTORY.match(text) or _MESSAGE.search(text)):
                    yield f"{role}: {_plain(twin, text)[:_OPENING]}"
