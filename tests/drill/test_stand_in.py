"""The stand-in API, over real HTTP."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from ccswitch_io.drill.sandbox.waiting import poll
from ccswitch_io.drill.standin.account import HEADER_PREFIX
from ccswitch_io.drill.standin.api import StandIn
from ccswitch_io.drill.standin.model import NOTHING_LEFT
from ccswitch_io.drill.standin.script import ScriptError


@pytest.fixture
def api():
    with StandIn() as started:
        yield started


def post(api, body, *, token=None, headers=None, timeout=30):
    headers = {"authorization": f"Bearer {token or api['a'].token}", **(headers or {})}
    url = f"{api.url}/v1/messages?beta=true"
    # Plain HTTP needs no certificates, and loading them is most of a call's cost.
    return httpx.post(url, json=body, headers=headers, timeout=timeout, verify=False)


def probe(api, **options):
    messages = [{"role": "user", "content": "."}]
    return post(api, {"model": "haiku", "max_tokens": 1, "messages": messages}, **options)


class Chat:
    """Keeps a conversation as the client does."""

    def __init__(self, api, prompt="hello", model="claude-sonnet"):
        self.api = api
        self.body = {"model": model, "tools": [{"name": "Bash"}], "messages": []}
        self.add("user", prompt)

    def add(self, role, content):
        self.body["messages"].append({"role": role, "content": content})

    def send(self):
        return post(self.api, self.body, headers={"x-claude-code-session-id": "c1"})

    def step(self):
        blocks = self.send().json()["content"]
        self.add("assistant", blocks)
        for call in (block for block in blocks if block["type"] == "tool_use"):
            self.add("user", [{"type": "tool_result", "tool_use_id": call["id"], "content": "r"}])
        return [block.get("input", block.get("text")) for block in blocks]


def limit(response, suffix):
    return response.headers.get(HEADER_PREFIX + suffix)


def test_turns_burn_to_the_wall_and_probes_burn_nothing(api):
    account = api.add("a", use_5h=0.7, burn_5h=0.1, burn_7d=0.01)
    assert limit(probe(api), "5h-utilization") == "0.7"
    replies = [Chat(api).send() for _ in range(4)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
    assert [limit(reply, "5h-status") for reply in replies[2:]] == ["allowed", "rejected"]
    assert (account.peak_5h, account.peak_7d) == (1.0, 0.03)
    assert [request.wall for request in api.requests(status=429)] == ["five_hour"]


def test_a_window_resets_when_its_time_passes_and_the_peak_stays(api):
    account = api.add("a", use_5h=1.08, use_7d=1.0)
    assert limit(probe(api), "representative-claim") == "seven_day"
    account.reset_7d = time.time()
    assert limit(probe(api), "representative-claim") == "five_hour"
    account.reset_5h = time.time()
    reply = probe(api)
    assert (reply.status_code, limit(reply, "5h-utilization")) == (200, "0.0")
    assert int(limit(reply, "5h-reset")) > time.time()
    assert account.peak_5h == 1.08


def test_an_account_without_a_five_hour_window_sends_no_such_headers(api):
    api.add("a", use_5h=None, burn_5h=1)
    assert not [name for name in Chat(api).send().headers if "-5h-" in name]


def test_one_models_week_stops_only_that_model(api):
    api.add("a", model_use_7d={"opus": 1.0})
    assert limit(Chat(api, model="claude-opus").send(), "representative-claim") == "seven_day_opus"
    assert Chat(api).send().status_code == 200
    assert limit(probe(api), "7d_opus-status") is None


def test_overage_is_in_use_only_past_the_wall(api):
    api.add("a", use_5h=0.8, burn_5h=0.15, overage=True)
    replies = [Chat(api).send() for _ in range(3)]
    assert [limit(reply, "overage-in-use") for reply in replies] == [None, "true", "true"]
    assert replies[-1].status_code == 200


@pytest.mark.parametrize(
    ("mode", "status"),
    [("429", 429), ("500", 500), ("529", 529), ("401", 401), ("too-long", 400), ("redirect", 307)],
)
def test_a_failure_has_no_reading_and_burns_nothing(api, mode, status):
    account = api.add("a", fail=mode, burn_5h=0.1)
    reply = Chat(api).send()
    assert (reply.status_code, limit(reply, "status"), account.use_5h) == (status, None, 0)


def test_a_probe_can_hang_while_turns_are_answered(api):
    api.add("a", probe_fail="hang")
    with pytest.raises(httpx.ReadTimeout):
        probe(api, timeout=httpx.Timeout(30, read=0.1))
    assert Chat(api).send().status_code == 200


def test_a_trickle_keeps_sending_and_a_hang_up_is_quiet(api, capfd):
    account = api.add("a", probe_fail="trickle")
    body = '{"model": "haiku", "messages": []}'
    head = f"authorization: Bearer {account.token}\r\ncontent-length: {len(body)}"
    with socket.create_connection(("127.0.0.1", httpx.URL(api.url).port), timeout=30) as sock:
        sock.sendall(f"POST /v1/messages HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        assert sock.recv(100).startswith(b"HTTP/1.1 200")
        assert sock.recv(1) == b"x"
    assert poll(lambda: api.requests(delivered=False), 30)
    assert capfd.readouterr() == ("", "")


def test_headers_can_be_replaced_and_dropped(api):
    api.add("a", headers={f"{HEADER_PREFIX}5h-utilization": "nan", f"{HEADER_PREFIX}reset": None})
    reply = probe(api)
    assert (limit(reply, "5h-utilization"), limit(reply, "reset")) == ("nan", None)


def test_what_is_not_understood_is_refused_and_recorded(api):
    api.add("a")
    assert probe(api, token="unknown").status_code == 401
    assert post(api, ["no message"]).status_code == 400
    assert httpx.get(f"{api.url}/api/oauth/usage").status_code == 404
    seen = [(request.kind, request.account) for request in api.requests()]
    assert seen == [("probe", None), ("other", "a"), ("other", None)]


def test_the_record_tells_who_asked_and_holds_no_token(api):
    account = api.add("a")
    probe(api, headers={"user-agent": "ccswitch/1"})
    probe(api, headers={"x-claude-code-session-id": "c1"})
    Chat(api).send()
    first, side, turn = api.requests()
    assert (first.kind, first.user_agent, first.has_system) == ("probe", "ccswitch/1", False)
    assert side.kind == "side"
    assert (turn.kind, turn.conversation, turn.user_texts) == ("main", "c1", ["hello"])
    assert account.token not in f"{account} {turn} {turn.headers}"


def test_a_script_repeats_a_lost_call_and_no_other(api):
    api.add("a")
    chat = Chat(api, "drill repeat 2 echo {i} -> say over")
    assert chat.step() == [{"command": "echo 1"}]
    chat.send()
    chat.add("assistant", "No response requested.")
    chat.add("user", "continue\nA shell was cut.")
    assert chat.step() == [{"command": "echo 2"}]
    assert chat.step() == ["over"]
    chat.add("user", "continue")
    assert chat.step() == [NOTHING_LEFT]
    assert poll(api.finished, 30) == api.requests(step="say over")


def test_a_registered_script_plays_from_a_short_prompt_and_in_a_subagent(api):
    api.add("a")
    prompt = api.script("read", 'tool Read {"file_path": "x"}', "say read it")
    assert Chat(api, prompt).step() == [{"file_path": "x"}]
    (call,) = Chat(api, "drill agent play read").step()
    assert Chat(api, call["prompt"]).step() == [{"file_path": "x"}]
    assert api.requests()[-1].kind == "subagent"


def test_a_step_fails_once_each_time_its_script_is_asked_for(api):
    api.add("a")
    chat = Chat(api, "drill fail 529")
    for _ in range(2):
        assert [chat.send().status_code, chat.send().status_code] == [529, 200]
        chat.add("user", "drill fail 529")


def test_a_gate_holds_the_reply_until_it_is_released(api):
    api.add("a")
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(Chat(api, "drill gate g -> say through").step)
        assert poll(lambda: api.reached("g"), 30)
        assert not api.finished()
        api.release("g")
        assert reply.result(30)[-1] == "through"


@pytest.mark.parametrize("step", ["dance", "slow soon", "repeat x y", "fail 418", "play none"])
def test_a_bad_step_is_named(api, step):
    api.add("a")
    with pytest.raises(ScriptError, match=step.split()[-1]):
        api.script("bad", step)
    assert Chat(api, f"drill {step}").step()[0].startswith("Script error")
