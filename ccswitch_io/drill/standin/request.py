"""The stand-in's record of one request."""

import json
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from ccswitch_io.drill.standin import conversation
from ccswitch_io.drill.standin.conversation import Conversation, ToolResult
from ccswitch_io.drill.standin.wire import Incoming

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
        talk = conversation.read(body["messages"])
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
