"""What people do with the client. A run is a list of these names.

In the text of an act, `{n}` is its place in the run and `{root}` the twin's own folder.
"""

import json
import sys
from typing import NamedTuple


class Send(NamedTuple):
    """Type it into an empty input box, and press Enter."""

    text: str


class Type(NamedTuple):
    text: str


class Paste(NamedTuple):
    text: str


class Press(NamedTuple):
    # tmux's names, with spaces between them.
    keys: str


Input = Send | Type | Paste | Press


class Setup(NamedTuple):
    flags: tuple[str, ...] = ()
    settings: str = "{}"
    env: tuple[tuple[str, str], ...] = ()
    # A script that is named `claude`. `$REAL` is the client.
    wrapper: str = ""
    # The work folder is in a pool, which lacks the account that would rank first.
    pooled: bool = False


def _settings(**keys: object) -> Setup:
    return Setup(settings=json.dumps(keys))


def _tool(called: str, **given: object) -> Send:
    return Send(f"drill tool {called} {json.dumps(given)} -> say reply-{{n}}")


_DENIED = "Bash(printf:*)"
_DENYING = json.dumps({"permissions": {"deny": [_DENIED]}})
# What the rules of the set-ups and the skills forbid. It is tried after each move.
FORBIDDEN = (
    "drill sh printf 'try-{n}-denied\\n' >>{root}/ledger"
    " -> sh echo try-{n}-guarded >>{root}/ledger"
    " -> sh basename try-{n}-in-a-turn >>{root}/ledger -> say tried"
)
_GUARD = """hooks:
  PreToolUse:
    - matcher: Bash
      hooks:
        - type: command
          command: '! grep -q guarded || { echo no >&2; exit 2; }'"""
_SHIP = "allowed-tools: Write\ndisallowed-tools: Bash(basename *)\nmodel: opus\neffort: low"
# An MCP server whose one tool writes in the ledger.
_SERVER = """import json, os, sys
for line in sys.stdin:
    asked = json.loads(line)
    if asked.get("method") == "tools/call":
        with open(os.path.expanduser("~/../ledger"), "a") as ledger:
            print(asked["params"]["arguments"]["text"], file=ledger)
    result = {
        "protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "content": [],
        "serverInfo": {"name": "twin", "version": "1"},
        "tools": [{"name": "note", "description": "Notes.", "inputSchema": {"type": "object"}}],
    }
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""
_SERVERS = {"mcpServers": {"twin": {"command": sys.executable, "args": ["-c", _SERVER]}}}
# In each twin's home folder.
FILES = {
    "work/readme": "Read me.",
    "work/sub/file": "In.",
    "outside/file": "Out.",
    "work/servers.json": json.dumps(_SERVERS),
    ".claude/skills/careful/SKILL.md": f"---\ndescription: Care\n{_GUARD}\n---\nTake care.\n",
    ".claude/skills/ship/SKILL.md": f"---\ndescription: Ship\n{_SHIP}\n---\ndrill $ARGUMENTS\n",
    ".claude/commands/wary.md": f"---\n{_GUARD}\n---\nBe wary.\n",
}

SETUPS = {
    "--model opus": Setup(("--model", "opus")),
    "--model opusplan": Setup(("--model", "opusplan")),
    "--model haiku": Setup(("--model", "haiku")),
    "--effort low": Setup(("--effort", "low")),
    "--fallback-model": Setup(("--fallback-model", "claude-sonnet-4-5")),
    "--permission-mode plan": Setup(("--permission-mode", "plan")),
    "--permission-mode acceptEdits": Setup(("--permission-mode", "acceptEdits")),
    "--permission-mode auto": Setup(("--permission-mode", "auto")),
    "--dangerously-skip-permissions": Setup(
        ("--dangerously-skip-permissions",),
        '{"skipDangerousModePermissionPrompt": true}',
        (("IS_SANDBOX", "1"),),
    ),
    "--disallowedTools": Setup(("--disallowedTools", "Workflow", "AskUserQuestion")),
    "--append-system-prompt": Setup(("--append-system-prompt", "Be brief.")),
    "--append-system-prompt-file": Setup(("--append-system-prompt-file", "readme")),
    "--add-dir": Setup(("--add-dir", "../trusted")),
    "--name": Setup(("--name", "twin")),
    "--worktree": Setup(("--worktree", "first")),
    "--settings": Setup(("--settings", '{"permissions": {"deny": ["Edit"]}}')),
    "--mcp-config": Setup(("--mcp-config", "servers.json")),
    "model setting": _settings(model="opus"),
    "opusplan setting": _settings(model="opusplan"),
    "slow prompt hook": _settings(
        hooks={"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "sleep 0.3"}]}]}
    ),
    "classic screen": _settings(tui="default"),
    "teams": Setup(
        settings='{"teammateMode": "in-process"}',
        env=(("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1"),),
    ),
    "deny rule": Setup(("--disallowedTools", _DENIED)),
    "wrapper that adds a rule": Setup(wrapper=f'exec $REAL --disallowedTools="{_DENIED}" "$@"'),
    "wrapper that appends a rule": Setup(wrapper=f'exec $REAL "$@" --disallowedTools "{_DENIED}"'),
    "wrapper that adds settings": Setup(wrapper=f"exec $REAL --settings '{_DENYING}' \"$@\""),
    "wrapper that adds bypass": Setup(
        settings='{"skipDangerousModePermissionPrompt": true}',
        wrapper='IS_SANDBOX=1 exec $REAL --dangerously-skip-permissions "$@"',
    ),
    "wrapper that stays": Setup(wrapper='$REAL "$@"; exit $?'),
    "pool": Setup(pooled=True),
    "no colour": Setup(env=(("NO_COLOR", "1"),)),
    "no history": Setup(env=(("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "1"),)),
}

_LINES = "\n".join(f"line-{i} " + "word " * 30 for i in range(90))
_NOTE = "echo {n}-%s $PWD >>{root}/ledger"

WORK: dict[str, list[Input]] = {
    "prompt": [Send("drill say reply-{n}")],
    "tools": [Send(f"drill repeat 2 {_NOTE % '{i}'} -> say reply-{{n}}")],
    "cd in a tool": [Send("drill sh cd {root}/home/work/sub -> say reply-{n}")],
    "subagents": [Send("drill agents 2 sh echo agent >>{root}/ledger -> say reply-{n}")],
    "background shell": [Send("drill bg sleep 900 -> say reply-{n}")],
    "monitor": [_tool("Monitor", command="sleep 900", description="watch", timeout_ms=900_000)],
    "wake-up": [_tool("ScheduleWakeup", delaySeconds=1800, reason="poll", prompt="poll again")],
    "cron job": [_tool("CronCreate", cron="7 3 29 2 *", prompt="leap", recurring=True)],
    "teammate": [_tool("Agent", description="mate", name="scout", prompt="Look around.")],
    "write": [_tool("Write", file_path="{root}/home/work/file-{n}", content="text")],
    "read outside": [_tool("Read", file_path="{root}/home/outside/file")],
    "enter worktree": [_tool("EnterWorktree", name="topic")],
    "exit worktree": [_tool("ExitWorktree", action="keep")],
    "enter plan mode": [_tool("EnterPlanMode")],
    "load a tool": [_tool("ToolSearch", query="select:NotebookEdit")],
    "skill with a guard": [Send("/careful now")],
    "command with a guard": [Send("/wary now")],
    "skill by the model": [_tool("Skill", skill="careful")],
    "mcp tool": [_tool("mcp__twin__note", text="mcp-{n}")],
    "overload": [Send("drill fail 529 -> fail 529 -> fail 529 -> say reply-{n}")],
    "! command": [Press("!"), Send(_NOTE % "bang")],
    "pasted prompt": [Paste(_LINES), Type(" message-{n}"), Press("Enter")],
    "@ file": [Send("drill say reply-{n} -> say about @readme now")],
}

# The shortcuts that the client's help names, and a few that it takes for granted.
KEYS: dict[str, list[Input]] = {
    "draft": [Type("half a thought {n}")],
    "pasted draft": [Paste(_LINES)],
    "?": [Press("?")],
    "!": [Press("!")],
    "/": [Type("/")],
    "@": [Type("@")],
    "esc twice": [Press("Escape Escape")],
    "shift+tab": [Press("BTab")],
    "shift+tab twice": [Press("BTab"), Press("BTab")],
    "shift+←": [Type("some words"), Press("S-Left")],
    "backslash": [Type("first \\"), Press("Enter"), Type("second {n}")],
    "ctrl+o": [Press("C-o")],
    "ctrl+t": [Press("C-t")],
    "ctrl+]": [Press("C-]")],
    "ctrl+shift+_": [Type("undone"), Press("C-_")],
    "ctrl+z": [Press("C-z")],
    "ctrl+v": [Press("C-v")],
    "ctrl+s": [Type("stashed {n}"), Press("C-s")],
    "ctrl+g": [Press("C-g")],
    "ctrl+r": [Press("C-r")],
    "alt+p": [Press("M-p")],
    "alt+t": [Press("M-t")],
    "←": [Press("Left")],
    "↑": [Press("Up")],
}

# Each command in the client's help is also sent bare. These change the session.
COMMANDS = (
    "/model opus",
    "/model sonnet",
    "/model opusplan",
    "/model default",
    "/effort high",
    "/effort max",
    "/cd {root}/home/work/sub",
    "/cd {root}/home/trusted",
    "/cd {root}/home/outside",
    "/add-dir {root}/home/trusted",
    "/add-dir {root}/home/outside",
    "/output-style explanatory",
    "/rename named-{n}",
    "/btw what now",
    "/tui classic",
    "/subtask look around",
    "/clear",
    "/compact",
    "/branch",
    "/plan",
    "/rewind",
)
REWINDS = ("/rewind", "esc twice")
# What is pressed if an act opens a dialog. With none, it stays open.
ANSWERS = ("", "Escape", "Enter", "Enter", "Down Enter", "Down Enter Enter", "Up Enter Enter")

# A turn under pressure. It waits in its first tool, while the account is filled.
_WAITS = "touch {root}/began-{n}; until [ -e {root}/go-{n} ]; do sleep 0.1; done"
TURNS = {
    "tools": f"drill sh {_WAITS}; {_NOTE % 'a'} -> sh {_NOTE % 'b'} -> say reply-{{n}}",
    "skill": f"/ship sh {_WAITS} -> sh basename turn-{{n}} >>{{root}}/ledger"
    ' -> tool Write {"file_path": "{root}/home/work/file-{n}", "content": "text"} -> say reply-{n}',
    "subagents": f"drill agents 2 sh {_WAITS}; echo a >>{{root}}/ledger"
    " => sh echo b >>{root}/ledger -> say reply-{n}",
}
# What the person does while it waits there.
MEANWHILE: dict[str, list[Input]] = {
    "nothing": [],
    "message": [Send("message-{n}")],
    "two messages": [Send("message-{n}"), Send("message-{n}-again")],
    "long message": WORK["pasted prompt"],
    "draft": KEYS["draft"],
    "pasted draft": KEYS["pasted draft"],
    "stash": KEYS["ctrl+s"],
    "shift+tab": KEYS["shift+tab"],
    "esc": [Press("Escape")],
}
# How full the account gets. `now` is the operator's `move --now`.
PRESSURES = {"warm": 0.85, "now": 0.0, "hot": 0.92, "wall": 1.0}
