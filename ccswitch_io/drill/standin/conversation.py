"""Reads a Messages request: who is asking, what was said, and how far its script has come.

The place in a script is read from the conversation itself, out of the ids of the tool calls. So
a script goes on after a resume, on any account, and repeats exactly the calls that a move lost.
"""

import re
import uuid
from dataclasses import dataclass, field
from typing import Any

from ccswitch_io.drill.standin.script import AGENT_PROMPT, PROMPT, RUN_THIS

BRIEF_CHARS = 2000
# A workflow indents the prompts of its agents.
SCRIPT_LINE = re.compile(rf"^(?:{PROMPT}| *{AGENT_PROMPT}-(\w+)) (.+)", re.MULTILINE)
CALL_ID = re.compile(r"toolu_step(\d+)_")
REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)
NOTE = "ccswitch"
NAMED_AGENT = re.compile(r"^- subagent (\w+): ", re.MULTILINE)
SUMMARY_REQUEST = "create a detailed summary"


@dataclass(frozen=True)
class ToolResult:
    text: str


@dataclass
class Conversation:
    user_texts: list[str] = field(default_factory=list)
    tool_results: list[ToolResult] = field(default_factory=list)
    script: str | None = None
    scripts_seen: int = 0
    agent: str | None = None
    position: int = 0  # the step after the newest tool call
    said: list[str] = field(default_factory=list)  # by the model, since that call
    wants_summary: bool = False
    notes: list[str] = field(default_factory=list)  # what ccswitch's hooks have said
    asked_for: list[str] = field(default_factory=list)  # the subagents that the last note names
    reminded: bool = False  # that note is a reminder


def call_id(position: int | None) -> str:
    """None is for a call that is no step of the script."""
    return f"toolu_step{position}_{uuid.uuid4().hex[:16]}"


def read(messages: list[dict[str, Any]]) -> Conversation:
    conversation = Conversation()
    for message in messages:
        for block in _blocks(message["content"]):
            if message["role"] != "assistant":
                _read_note(conversation, block.get("text", ""))
            if message["role"] == "user":
                _read_user(conversation, block)
            elif message["role"] == "assistant":
                _read_model(conversation, block)
    return conversation


def _read_note(conversation: Conversation, text: str) -> None:
    if re.search(rf"{NOTE}( restarted this session|: the restart)", text):
        conversation.notes.append(text)
        conversation.asked_for = NAMED_AGENT.findall(text)
        conversation.reminded = f"{NOTE}: the restart" in text


def _read_user(conversation: Conversation, block: dict[str, Any]) -> None:
    if block["type"] == "tool_result":
        text = "\n".join(part.get("text", "") for part in _blocks(block.get("content", "")))
        result = ToolResult(_without_reminders(text)[:BRIEF_CHARS])
        conversation.tool_results.append(result)
    elif text := _without_reminders(block.get("text", "")):
        conversation.user_texts.append(text[:BRIEF_CHARS])
        conversation.wants_summary = SUMMARY_REQUEST in text
        if line := SCRIPT_LINE.search(text.replace(RUN_THIS, f"{PROMPT} sh")):
            conversation.agent, conversation.script = line.groups()
            conversation.scripts_seen += 1
            conversation.position, conversation.said = 0, []


def _read_model(conversation: Conversation, block: dict[str, Any]) -> None:
    if block.get("name") == "SendMessage":
        conversation.asked_for = []
    if call := CALL_ID.match(block.get("id", "")):
        conversation.position, conversation.said = int(call[1]) + 1, []
    elif block["type"] == "text":
        conversation.said.append(block["text"].strip())


def _blocks(content: str | list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _without_reminders(text: str) -> str:
    return REMINDER.sub("", text).strip()
