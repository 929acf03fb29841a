"""The HTTP side of the stand-in: messages, event streams, errors and bad manners."""

import contextlib
import json
import socketserver
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any

ERRORS = {
    "400": (400, "invalid_request_error", "The request is not valid."),
    "401": (401, "authentication_error", "OAuth access token has been revoked."),
    "403": (403, "permission_error", "OAuth token has been revoked. Please obtain a new token."),
    "forbidden": (403, "forbidden", "Request not allowed"),
    "404": (404, "not_found_error", "Not found."),
    "429": (429, "rate_limit_error", "Too many requests."),
    "500": (500, "api_error", "Internal server error"),
    "529": (529, "overloaded_error", "Overloaded"),
    "too-long": (400, "invalid_request_error", "prompt is too long: 2000 tokens > 1000 maximum"),
    "redirect": (307, "api_error", "Moved."),
}
HANGS = ("hang", "trickle")
FAILURES = (*ERRORS, *HANGS)
REDIRECT_PATH = "/redirected"
TRICKLE_S = 0.2


@dataclass(frozen=True)
class Text:
    pieces: Iterable[str]


@dataclass(frozen=True)
class ToolUse:
    id: str
    name: str
    input: Any


Block = Text | ToolUse


@dataclass(frozen=True)
class Incoming:
    method: str
    path: str
    headers: Mapping[str, str]  # names in lower case
    body: bytes


@dataclass(kw_only=True)
class Answer:
    failure: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    blocks: Iterable[Block] = ()
    stream: bool = False
    # The checks of tool calls that auto mode has asked for.
    safeguards: Iterable[str] = ()
    model: str = ""
    context_tokens: int = 0
    on_end: Callable[[bool], None] = lambda delivered: None

    @property
    def status(self) -> int | None:
        if self.failure in HANGS:
            return None
        return ERRORS[self.failure][0] if self.failure else 200


class Server(socketserver.ThreadingTCPServer):
    """A plain TCP server, because http.server's looks up the host's name and can hang on it."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, answer: Callable[[Incoming], Answer], closing: threading.Event) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.closing = closing


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        # Clients are killed in mid-request all the time: that is what a move does.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        self.close_connection = True
        length = int(self.headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(Incoming(self.command, self.path.split("?")[0], headers, body))
        try:
            self._send(answer)
        except ConnectionError:
            answer.on_end(False)
        else:
            answer.on_end(answer.status is not None)

    do_GET = do_HEAD = do_POST

    def _send(self, answer: Answer) -> None:
        if answer.failure == "hang":
            self.server.closing.wait()
        elif answer.failure == "trickle":
            self._trickle()
        elif answer.failure:
            _, kind, message = ERRORS[answer.failure]
            self._send_json(answer, {"type": "error", "error": {"type": kind, "message": message}})
        elif answer.stream:
            self._send_head(answer, {"content-type": "text/event-stream"})
            for event in _events(answer):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        else:
            self._send_json(answer, _message(answer, [_whole(block) for block in answer.blocks]))

    def _trickle(self) -> None:
        """A header that never ends, fast enough to defeat any time-out on a single read."""
        self.wfile.write(b"HTTP/1.1 200 OK\r\nx-trickle: ")
        while not self.server.closing.wait(TRICKLE_S):
            self.wfile.write(b"x")

    def _send_json(self, answer: Answer, payload: object) -> None:
        data = json.dumps(payload).encode()
        headers = {"content-type": "application/json", "content-length": str(len(data))}
        if answer.failure == "redirect":
            headers["location"] = REDIRECT_PATH
        self._send_head(answer, headers)
        if self.command != "HEAD":
            self.wfile.write(data)

    def _send_head(self, answer: Answer, headers: dict[str, str]) -> None:
        self.send_response(answer.status or 200)
        for name, value in {"connection": "close", **headers, **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()


def _whole(block: Block) -> dict[str, Any]:
    if isinstance(block, Text):
        return {"type": "text", "text": "".join(block.pieces)}
    return {"type": "tool_use", "id": block.id, "name": block.name, "input": block.input}


def _message(answer: Answer, content: list[dict[str, Any]]) -> dict[str, Any]:
    calls_tool = any(block["type"] == "tool_use" for block in content)
    return {
        "type": "message",
        "id": f"msg_{uuid.uuid4().hex}",
        "role": "assistant",
        "model": answer.model,
        "content": content,
        "stop_reason": "tool_use" if calls_tool else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": answer.context_tokens, "output_tokens": 10},
    }


def _events(answer: Answer) -> Iterator[dict[str, Any]]:
    message = _message(answer, [])
    yield {"type": "message_start", "message": {**message, "stop_reason": None}}
    calls = []
    for index, block in enumerate(answer.blocks):
        for event in _block_events(block):
            yield {**event, "index": index}
        if isinstance(block, ToolUse):
            calls.append(block.id)
    stop_reason = "tool_use" if calls else "end_turn"
    delta: dict[str, object] = {"stop_reason": stop_reason, "stop_sequence": None}
    if answer.safeguards:
        delta["safeguard_results"] = [_passed(check, calls) for check in answer.safeguards]
    yield {"type": "message_delta", "delta": delta, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _passed(check: str, calls: list[str]) -> dict[str, Any]:
    verdicts = {call: {"type": "evaluated", "outcome": "not_flagged"} for call in calls}
    return {"type": check, "status": {"type": "available", "tool_uses": verdicts}}


def _block_events(block: Block) -> Iterator[dict[str, Any]]:
    deltas: Iterable[dict[str, str]]
    if isinstance(block, Text):
        empty = _whole(Text([]))
        deltas = ({"type": "text_delta", "text": piece} for piece in block.pieces)
    else:
        empty = {**_whole(block), "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block.input)}]
    yield {"type": "content_block_start", "content_block": empty}
    for delta in deltas:
        yield {"type": "content_block_delta", "delta": delta}
    yield {"type": "content_block_stop"}
