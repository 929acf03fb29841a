"""The log, its codec and its snapshot."""

import io
import json
import re
import sys
import typing
from enum import Enum

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccswitch_core.actions import MoveKind, Probe
from ccswitch_core.events import Clock, Paused, PolicySet, Tick
from ccswitch_core.policy import Policy
from ccswitch_core.tuning import Tuning
from ccswitch_io.base import files
from ccswitch_io.errors import Problem
from ccswitch_io.loop.step import step
from ccswitch_io.store import codec, log, snapshot, spool
from tests.shell.support import complaint, mangled, occupy, tick

CLASSES = typing.get_args(codec.Entry)


def instances(kind):
    """Every field is drawn, those with a default too."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if attrs.has(kind):
        return st.builds(kind, **{f.name: instances(f.type) for f in attrs.fields(kind)})
    if origin is tuple:
        return st.lists(instances(inner[0]), max_size=2).map(tuple)
    if origin is dict:
        return st.dictionaries(*map(instances, inner), max_size=2)
    if origin:
        return st.one_of(*map(instances, inner))
    if issubclass(kind, Enum):
        return st.sampled_from(kind)
    return st.text("a\n\0é\u2028\udc80", max_size=3) if kind is str else st.from_type(kind)


ENTRIES = instances(codec.Entry)


@pytest.fixture
def history(home, enrol):
    """A log that real steps wrote."""
    enrol("alpha", use_5h=0.5)
    enrol("beta", use_5h=0.1)
    tick(home)
    occupy(home)
    occupy(home)
    return home.log.read_bytes()


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
@settings(max_examples=10)
@given(data=st.data())
def test_every_event_and_action_comes_back_from_the_log(home, cls, data):
    entry = data.draw(instances(cls))
    end = log.append(home.log, log.Position(), 0, [entry])
    (batch,) = log.batches(home.log, log.Position())
    assert ([*batch.events, *batch.actions], batch.end) == ([entry], end)


def test_the_tags_never_change():
    tags = [getattr(cls, "TAG", None) for cls in CLASSES] + [kind.value for kind in MoveKind]
    tags.remove(None)
    assert len(tags) == len(set(tags))
    assert set(tags) >= set(
        """clock tick policy health probed token place-requested launched paused gone metered hook
        registry transcript boundaries pane dispatched probe placed refused move-confirmed
        move-failed wake-at notify resolved inspect hold release park move-proved stay
        deferred-restart hard-switch walled-heal wedge-heal auth-heal wake manual-move
        adopt pinned move-requested checkpoint""".split()
    )


HOOK = {"event": "hook", "session": "s", "launch": 1, "hook": "stop", "at_ms": 1}


@pytest.mark.parametrize(
    "fields",
    [
        {"event": "paused", "paused": "false"},
        {"event": "paused", "paused": 0},
        {"event": "paused"},
        {"event": "probe", "account": None},
        {"event": "clock", "now_ms": True},
        {"event": "clock", "now_ms": "1"},
        {"event": "clock", "now_ms": float("nan")},
        {"event": "policy", "policy": "strict"},
        {"event": "policy", "policy": []},
        {"event": "policy", "policy": {"accounts": {"a": []}}},
        {**HOOK, "hook": "sneeze"},
        {**HOOK, "agents": "abc"},
        {**HOOK, "agents": {"a": 1}},
        {"event": "Clock", "now_ms": 1},
        {"now_ms": 1},
    ],
    ids=str,
)
def test_a_field_of_the_wrong_type_is_refused(fields):
    with pytest.raises(ValueError, match=r"Expected|missing|valid|unknown"):
        codec.decode(fields)


def test_a_policy_is_written_in_full():
    written = codec.encode(PolicySet(policy=Policy()))["policy"]
    assert set(written) == set(attrs.fields_dict(Policy))
    assert set(written["tuning"]) == set(attrs.fields_dict(Tuning))


def test_every_line_has_its_number_time_version_and_event(history):
    lines = [json.loads(line) for line in history.splitlines()]
    assert [line["seq"] for line in lines] == list(range(1, len(lines) + 1))
    assert {line["v"] for line in lines} == {1}
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z", line["ts"]) for line in lines)
    assert {line["event"] for line in lines} >= {"clock", "policy", "probe", "probed", "placed"}


def test_a_step_with_no_news_writes_nothing(home, history):
    step(home)
    assert home.log.read_bytes() == history


def test_a_batch_torn_at_any_byte_does_not_count(home):
    end = log.append(home.log, log.Position(), 0, [Clock(now_ms=1)])
    log.append(home.log, end, 0, [Clock(now_ms=2), Tick(), Probe(account="a")])
    whole = home.log.read_bytes()
    for size in range(end.offset, len(whole)):
        torn = log.batches_in(io.BytesIO(whole[:size]), home.log, log.Position())
        assert [batch.end for batch in torn] == [end]


def test_the_next_step_writes_over_a_torn_batch(home, cli, history):
    home.log.write_bytes(history[:-9])
    assert len(step(home, [Tick()]).state.sessions) == 1
    assert cli("replay", "--verify").returncode == 0


@pytest.mark.parametrize("fate", ["missing", "empty", "cut", "flipped", "stale", "ahead"])
def test_the_snapshot_is_only_a_cache(home, history, fate):
    old, old_state = home.snapshot.read_bytes(), snapshot.load(home)
    step(home, [Paused(paused=True)])
    saved, expected = home.snapshot.read_bytes(), snapshot.load(home)
    assert expected != old_state
    if fate == "missing":
        home.snapshot.unlink()
    elif fate == "ahead":
        home.log.write_bytes(history)
        expected = old_state
    else:
        spoilt = {"empty": b"", "cut": saved[:99], "flipped": saved.replace(b"beta", b"bota")}
        home.snapshot.write_bytes(spoilt.get(fate, old))
    assert snapshot.load(home) == expected


def test_replay_verifies_a_real_log_anywhere_with_no_request(rig, cli, history):
    copy, asked = rig.root / "copy.log", len(rig.api.requests())
    copy.write_bytes(history)
    assert cli("replay", "--verify").returncode == 0
    assert cli("replay", copy, "--verify").returncode == 0
    assert "beta (5h 10%, week 0%) ranks first" in cli("replay", copy).stdout
    assert len(rig.api.requests()) == asked


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            b'"account":"beta","reason"',
            b'"account":"alpha","reason"',
            "first decision that differs",
        ),
        (b'"used_bp":1000', b'"used_bp":6000', "first decision that differs"),
        (b'"seq":3,', b'"seq":4,', "damaged after seq 2"),
        (b'"event":"tick"', b'"event":"tock"', "unknown event 'tock'"),
        (b'"event":"tick"', b"\xff", "damaged"),
        (b'"v":1', b'"v":2', "newer ccswitch"),
    ],
)
def test_replay_fails_on_a_tampered_log(home, cli, history, old, new, cause):
    home.log.write_bytes(history.replace(old, new, 1))
    result = cli("replay", "--verify")
    assert result.returncode == 1
    assert cause in result.stdout + result.stderr


def test_replay_names_a_log_that_is_not_there(home, cli):
    assert "absent.log" in complaint(cli("replay", home.state / "absent.log", "--verify"))


WRITER = """
import sys
from ccswitch_core.events import Health
from ccswitch_io.loop.step import step
from ccswitch_io.store.home import Home
print(flush=True)
input()
for n in range(25):
    step(Home.locate(), [Health(part=sys.argv[1], problem=str(n))])
"""


def test_two_writers_lose_nothing_and_tear_nothing(rig, cli):
    writers = [rig.spawn(sys.executable, "-c", WRITER, name) for name in "ab"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    assert [writer.wait() for writer in writers] == [0, 0]
    for name in "ab":
        assert [int(line["problem"]) for line in rig.log("health", part=name)] == list(range(25))
    assert "50 steps" in cli("replay", "--verify").stdout


def test_a_spooled_event_is_logged_once_and_a_broken_one_is_dropped(home):
    spool.put(home, Paused(paused=True))
    (home.spool / "0-cut.json").write_text('{"event":"pau')
    assert step(home).state.paused
    step(home)
    assert home.log.read_text().count('"event":"paused"') == 1
    assert list(home.spool.iterdir()) == []


@given(data=st.data(), entry=ENTRIES)
def test_a_mangled_line_is_read_faithfully_or_called_damaged(home, data, entry):
    log.append(home.log, log.Position(), 0, [entry])
    home.log.write_text(json.dumps(data.draw(mangled(json.loads(home.log.read_bytes())))) + "\n")
    try:
        batches = list(log.batches(home.log, log.Position()))
    except Problem as problem:
        assert isinstance(problem, log.Damaged | log.Newer)  # noqa: PT017 (either is right)
    else:
        for read in (each for batch in batches for each in (*batch.events, *batch.actions)):
            assert codec.decode(json.loads(json.dumps(codec.encode(read)))) == read


@settings(max_examples=40)
@given(sizes=st.lists(st.sampled_from([0, 1, 65_534, 65_535, 65_536, 140_000]), max_size=5))
def test_lines_read_backwards_are_the_lines(home, sizes):
    data = b"\n".join(bytes([65 + n]) * size for n, size in enumerate(sizes))
    home.log.write_bytes(data)
    with home.log.open("rb") as file:
        found = files.lines_backwards(file, 0, len(data), len(data))
        assert list(found) == data.split(b"\n")[::-1]
