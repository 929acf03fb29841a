"""The client's hooks: their names, their answers, and the words that ccswitch sends through them.

Hooks import this, so it loads no costly module.
"""

from __future__ import annotations

import os

from ccswitch_io.base.objects import as_objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ccswitch_io.base.objects import Object

PROMPT = "UserPromptSubmit"
# The hooks that become events in the log: the client's names, and the core's.
HOOKS = {
    "SessionStart": "start",
    PROMPT: "prompt",
    "Stop": "stop",
    "StopFailure": "failure",
    "SubagentStart": "agent-start",
    "SubagentStop": "agent-stop",
}
BEFORE_A_REQUEST = (PROMPT, "PostToolBatch")
# The tools that name a file, and the fields that they name it in.
FILE_TOOLS = "Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep"
FILE_FIELDS = ("file_path", "notebook_path", "path")
# A variable of the hooks. Settings that take in those of a wrapper set it to the launch's folder.
MERGED = "CCSWITCH_MERGED"
# How the prompts begin that the client sends for a task, a teammate or a channel.
REPORTS = ("<task-", "<teammate-", "<cross-session-", "<channel")
_PROMPT_KEPT = 200

# How the client and the model are told why a prompt was stopped. The transcript keeps this.
STOPPED = "ccswitch is moving this session to"
# The prompts of a resume, where `continue_prompt` could be taken for the user's answer.
AUTOMATIC = "This is an automatic message from ccswitch."
ANSWER = (
    f"{AUTOMATIC} The session was restarted before you could reply to the user's last message. "
    "Reply to that message now."
)
NO_ANSWER = (
    f"{AUTOMATIC} It is not from the user, answers no question and approves nothing. "
    "The session was restarted. Only continue the work that was cut short, and reply to any "
    "message of the user's that has had no reply."
)
# The command of the skill that brings the rules of the session's skills to its next client.
SKILL = "/ccswitch:resume"


def caller() -> int | None:
    """The pid of the client that runs this hook."""
    pid = os.environ.get("CLAUDE_PID", "")
    return int(pid) if pid.isdigit() else None


def registry_file(config_dir: str) -> str:
    """The registry entry of the client that runs this hook."""
    return f"{config_dir}/sessions/{caller()}.json"


def start_of(prompt: str) -> str:
    """The start of a prompt, which is enough to know it again."""
    return prompt.strip()[:_PROMPT_KEPT]


def is_plain(prompt: str) -> bool:
    """False for a slash command, which a stop would leave unexpanded, and for a task's report.

    A path, such as that of a file dropped on the terminal, is no command. A skill of a subfolder
    is one, and has a colon in its name, as in `/apps/web:deploy`.
    """
    first = [*prompt.split(maxsplit=1), ""][0]
    is_command = first.startswith("/") and "/" not in first.rpartition(":")[2][1:]
    return not (is_command or first.startswith(REPORTS))


def listed(hooks: Object) -> Iterator[tuple[str, Object]]:
    """Each hook in the `hooks` of a settings file or a skill, with its event."""
    for event, groups in hooks.items():
        for group in as_objects(groups):
            yield from ((event, hook) for hook in as_objects(group.get("hooks")))


# What a hook can answer


def stop(reason: str) -> Object:
    """Ends the turn. A prompt that is stopped stays in the transcript."""
    return {"continue": False, "stopReason": reason}


def block(reason: str) -> Object:
    """Forbids what was about to happen. A prompt that is blocked stays in the input box."""
    return {"decision": "block", "reason": reason}


def deny_tool(reason: str) -> Object:
    denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}


def add_to_prompt(text: str) -> Object:
    return {"hookSpecificOutput": {"hookEventName": PROMPT, "additionalContext": text}}
