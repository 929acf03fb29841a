"""What the hooks say after a move: to the person, and to the model.

It goes through a hook because anyone on the machine can read a command line.
"""

from __future__ import annotations

import os

from ccswitch_core import hook_rules
from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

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
HOW_TO_CONTINUE = (
    "Continue each with the SendMessage tool (load it with ToolSearch if need be), with its id as "
    "`to`. It goes on from its last tool result, so do not start it again or redo its work:"
)


def _once(launch: str, name: str) -> Object:
    if found := mailbox.read(f"{launch}/{name}"):
        os.unlink(f"{launch}/{name}")
    return found


def notice(launch: str) -> Object | None:
    """For the person: why the client restarted."""
    return _once(launch, mailbox.NOTICE) or None


def brief(launch: str) -> Object | None:
    """For the model, with its first prompt: what the restart cut."""
    if not (text := _once(launch, mailbox.BRIEF).get("text")):
        return None
    return as_context(text)


def as_context(text: str) -> Object:
    return {"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": text}}


def listing(agents: dict[str, str]) -> str:
    return "\n".join(f"- subagent {agent}: {task}" for agent, task in agents.items())


def came_back(launch: str, agent: str | None) -> bool:
    if agent not in mailbox.read(f"{launch}/{mailbox.AWAITED}"):
        return False
    mailbox.write(f"{launch}/{mailbox.BACK}{agent}", {})
    return True


def reminder(launch: str, running: list[str]) -> Object | None:
    """At a stop: sends the model back for the subagents that it has left out."""
    awaited, reminded = mailbox.read(f"{launch}/{mailbox.AWAITED}"), f"{launch}/{mailbox.REMINDED}"
    back = [agent for agent in awaited if os.path.exists(f"{launch}/{mailbox.BACK}{agent}")]
    left = hook_rules.to_remind_of([*awaited], [*back, *running], os.path.exists(reminded))
    if not left:
        return None
    mailbox.write(reminded, {})
    still = listing({agent: awaited[agent] for agent in left})
    opening = "ccswitch: the restart stopped these subagents, and they are still not running."
    return {"decision": "block", "reason": f"{opening} {HOW_TO_CONTINUE}\n{still}"}
