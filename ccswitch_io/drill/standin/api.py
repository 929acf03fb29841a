"""A stand-in for the Messages API, on loopback, for made-up tokens."""

import secrets
import threading
from typing import Any, Literal, Self

from ccswitch_io.drill.standin import request as requests
from ccswitch_io.drill.standin import script
from ccswitch_io.drill.standin.account import Account
from ccswitch_io.drill.standin.model import UNSCRIPTED, Model, Reply, plain
from ccswitch_io.drill.standin.request import Request
from ccswitch_io.drill.standin.wire import Answer, Incoming, Server

SHUTDOWN_POLL_S = 0.05


def made_up_token() -> str:
    return f"sk-ant-oat01-madeup-{secrets.token_hex(44)}"


class StandIn:
    def __init__(self) -> None:
        self.accounts: dict[str, Account] = {}
        self.keeps_bodies = False
        self._requests: list[Request] = []
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._model = Model(self._closing)

    def __enter__(self) -> Self:
        self._server = Server(self._answer, self._closing)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        serve = self._server.serve_forever
        threading.Thread(target=serve, args=[SHUTDOWN_POLL_S], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def __getitem__(self, name: str) -> Account:
        return self.accounts[name]

    def add(self, name: str, **state: Any) -> Account:
        """Makes an account with a made-up token. `state` sets any of its fields."""
        account = Account(name=name, **{"token": made_up_token(), **state})
        with self._lock:
            self.accounts[name] = account
        return account

    def script(self, name: str, *steps: str) -> str:
        """Registers a script, and returns the short prompt that plays it."""
        text = script.THEN.join(steps)
        script.parse(text, self._model.library)
        self._model.library[name] = text
        return f"{script.PROMPT} play {name}"

    def forgets_a_subagent(self, when: Literal["once", "always"]) -> None:
        self._model.forgets = when

    def reached(self, gate: str) -> bool:
        return gate in self._model.reached

    def release(self, gate: str) -> None:
        self._model.released.add(gate)

    def requests(self, *, since: float = 0, **fields: object) -> list[Request]:
        """The requests so far, oldest first, whose attributes have the given values."""
        with self._lock:
            recent = [request for request in self._requests if request.time >= since]
        return [r for r in recent if all(getattr(r, k) == v for k, v in fields.items())]

    def finished(self, *, since: float = 0, **fields: object) -> list[Request]:
        """The main-thread requests that were sent the end of their script, in full."""
        wanted = {"kind": "main", "final": True, "delivered": True, **fields}
        return self.requests(since=since, **wanted)

    def _answer(self, incoming: Incoming) -> Answer:
        request, talk, stream = requests.read(incoming)
        request.body = incoming.body if self.keeps_bodies else b""
        with self._lock:
            account = self._account_of(incoming)
            request.account = account.name if account else None
            if request.kind == "other":
                answer = Answer(failure="400" if request.path == "/v1/messages" else "404")
            elif account is None:
                answer = Answer(failure="401")
            else:
                scripted = request.is_turn or talk.wants_summary
                reply = self._model.reply(request.conversation, talk) if scripted else None
                answer = self._serve(account, request, reply or plain(UNSCRIPTED))
            request.status = answer.status
            self._requests.append(request)
        answer.stream, answer.model = stream, request.model
        answer.safeguards = request.safeguards
        answer.on_end = lambda delivered: setattr(request, "delivered", delivered)
        return answer

    def _account_of(self, incoming: Incoming) -> Account | None:
        sent = incoming.headers.get("authorization")
        return next((a for a in self.accounts.values() if sent == f"Bearer {a.token}"), None)

    def _serve(self, account: Account, request: Request, reply: Reply) -> Answer:
        account.roll(request.time)
        answer = self._judge(account, request, reply)
        account.note_peak()
        request.use_5h, request.use_7d = account.use_5h, account.use_7d
        headers = {**answer.headers, **account.headers}
        answer.headers = {name: value for name, value in headers.items() if value is not None}
        return answer

    def _judge(self, account: Account, request: Request, reply: Reply) -> Answer:
        if failure := (request.kind == "probe" and account.probe_fail) or account.fail:
            return Answer(failure=failure)
        if wall := account.wall(request.model):
            request.wall = wall.claim
            return Answer(failure="429", headers=account.limit_headers(request.model, wall))
        if failure := self._model.take_failure(reply):
            request.step = f"fail {failure}"
            return Answer(failure=failure)
        if request.is_turn:
            account.burn(request.model)
        request.step, request.final = script.THEN.join(map(str, reply.steps)), reply.final
        return Answer(
            headers=account.limit_headers(request.model, None),
            blocks=self._model.blocks(reply),
            context_tokens=account.context_tokens,
        )
