"""Reads a request to the stand-in: who is asking, what was said, and how far its script has come.

The place in a script is read from the ids of the conversation's tool calls. So a script goes on
after a resume, on any account, and repeats exactly the calls that a move dropped.
"""

import json
import re
import time
import uuid
from dataclasses import dataclass, field
from typing import Any, Literal

from ccswitch_io.drill.standin.script import AGENT_PROMPT, PROMPT, RUN_THIS
from ccswitch_io.drill.standin.wire import Incoming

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
    """A tool call's id, which holds its place in the script, or None if it is no step of it."""
    return f"toolu_step{position}_{uuid.uuid4().hex[:16]}"


def _conversation(messages: list[dict[str, Any]]) -> Conversation:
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


# "side" is the client's own, such as a title. "other" is anything but a Messages request.
Kind = Literal["main", "subagent", "side", "probe", "other"]


@dataclass(slots=True, kw_only=True)
class Request:
    time: float
    kind: Kind
    path: str
    conversation: str | None
    account: str | None = None  # None: the token is unknown
    status: int | None = None  # None: a hang or a trickle
    wall: str | None = None  # the window that refused it, such as "five_hour"
    model: str = ""
    agent: str | None = None
    step: str | None = None
    final: bool = False  # the reply ends its script
    delivered: bool | None = None  # None while it streams; False if the client hung up
    use_5h: float | None = None
    use_7d: float | None = None
    has_system: bool = False
    user_agent: str = field(default="", repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)  # without credentials
    tools: list[str] = field(default_factory=list, repr=False)
    safeguards: list[str] = field(default_factory=list, repr=False)
    user_texts: list[str] = field(default_factory=list, repr=False)
    notes: list[str] = field(default_factory=list, repr=False)
    tool_results: list[ToolResult] = field(default_factory=list, repr=False)

    body: bytes = field(default=b"", repr=False)  # only if the stand-in keeps them

    @property
    def is_turn(self) -> bool:
        return self.kind in ("main", "subagent")


def read(incoming: Incoming) -> tuple[Request, Conversation, bool]:
    """The record, the conversation, and whether the reply is to be streamed."""
    headers = incoming.headers
    request = Request(
        time=time.time(),
        kind="other",
        path=incoming.path,
        conversation=headers.get("x-claude-code-session-id"),
        user_agent=headers.get("user-agent", ""),
        headers={k: v for k, v in headers.items() if k not in ("authorization", "x-api-key")},
    )
    if (incoming.method, incoming.path) != ("POST", "/v1/messages"):
        return request, Conversation(), False
    try:
        body = json.loads(incoming.body)
        talk = _conversation(body["messages"])
        _describe(request, body, talk)
    except (ValueError, KeyError, TypeError, AttributeError):
        return request, Conversation(), False
    return request, talk, bool(body.get("stream"))


def _describe(request: Request, body: dict[str, Any], talk: Conversation) -> None:
    request.model = body["model"]
    request.has_system = bool(body.get("system"))
    request.tools = [tool["name"] for tool in body.get("tools", [])]
    request.safeguards = [check["type"] for check in body.get("safeguards", [])]
    request.user_texts, request.tool_results = talk.user_texts, talk.tool_results
    request.agent, request.notes = talk.agent, talk.notes
    if request.tools and not talk.wants_summary:
        request.kind = "subagent" if talk.agent else "main"
    else:
        request.kind = "side" if request.conversation else "probe"
