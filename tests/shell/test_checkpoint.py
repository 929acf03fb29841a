"""A stored checkpoint opens whole, whatever becomes of the state's classes.

Each fixture was written by a release, from a state in which every field had a value of its own.
"""

import json
import typing
from collections import Counter
from pathlib import Path

import attrs
import pytest

from ccswitch_core import state, units
from ccswitch_core.decide import decide
from ccswitch_core.policy import Policy
from ccswitch_core.state import Fate
from ccswitch_io.store import checkpoint, codec, launches, log

FIXTURES = Path(__file__).parent.parent / "fixtures"
FIRST, WITH_LOST = (
    (FIXTURES / f"format-1/{name}.log").read_bytes()
    for name in ("checkpoint", "checkpoint-with-lost-sessions")
)


def compared(value, stored):
    """Checks that `value` says all that `stored` does. Yields each class and key that it met."""
    if attrs.has(type(value)):
        for key, inner in stored.items():
            yield type(value).__name__, key
            yield from compared(getattr(value, key), inner)
    elif isinstance(stored, dict):
        assert value.keys() == stored.keys()
        for key in stored:
            yield from compared(value[key], stored[key])
    elif isinstance(stored, list):
        for pair in zip(value, stored, strict=True):
            yield from compared(*pair)
    else:
        assert value == stored


def classes_in(kind):
    inner = [each.type for each in attrs.fields(kind)] if attrs.has(kind) else typing.get_args(kind)
    return {*([kind] if attrs.has(kind) else []), *(c for each in inner for c in classes_in(each))}


def leaves(stored):
    if isinstance(stored, dict):
        stored = [value for key, value in stored.items() if key != "tuning"]
    if isinstance(stored, list):
        return sum(map(leaves, stored), Counter())
    return Counter([repr(stored)])


@pytest.mark.parametrize("line", [FIRST, WITH_LOST], ids=["first", "with lost sessions"])
def test_no_value_of_a_checkpoint_is_lost_in_reading_it_or_in_writing_it_back(line):
    entry, fields = log.parse(line)
    whole = json.loads(json.dumps(attrs.asdict(entry.state)))
    assert leaves(fields["state"]) - leaves(whole) == Counter()
    upgraded = checkpoint.upgraded(fields["state"])
    upgraded["policy"].pop("tuning", None)  # its fields may change
    assert len(set(compared(entry.state, upgraded))) > 100
    assert codec.decode(json.loads(json.dumps(codec.encode(entry)))) == entry


def test_each_kind_of_ended_session_keeps_its_fate():
    entry, fields = log.parse(WITH_LOST)
    kinds = {Fate.LOST: "restorable", Fate.SIGNALLED: "signalled", Fate.STRANDED: "lost"}
    for fate, key in kinds.items():
        assert entry.state.ended_as(fate).keys() == fields["state"][key].keys() != set()


def test_a_stranded_session_of_format_1_is_still_reported():
    stored = {
        "now_ms": 9,
        "lost": {"s1": {"conversation": "c", "message": "s1 failed", "at_ms": 5}},
    }
    [note] = decide(codec.decode({"event": "checkpoint", "state": stored}).state, [])
    assert (note.key, note.message) == ("relaunch-failed:s1", "s1 failed")


def test_a_key_that_is_left_out_means_nothing_or_what_it_always_has():
    defaults = {
        field.name: field.default
        for cls in classes_in(state.State)
        for field in attrs.fields(cls)
        if cls.__module__ == state.__name__ and isinstance(field.default, int | str | tuple)
    }
    assert {name: value for name, value in defaults.items() if value} == {
        "phase": "none",
        "graces": 1,
        "first_reply": "not-due",
        "failure": "its last move failed",
        "priority": "normal",
        "reason": "fine",
        "fate": "lost",
        "cause": "reboot",
    }


@pytest.mark.parametrize("name", ["record", "handover"])
def test_every_field_of_release_01s_launch_files_is_read(name):
    folder = FIXTURES / "format-1/launch"
    stored = json.loads((folder / f"{name}.json").read_text())
    assert len(list(compared(getattr(launches, name)(folder), stored))) >= len(stored) > 5


def test_every_time_in_the_state_says_whether_it_moves_with_the_clock():
    kinds = (units.INSTANT, units.RESET, units.DURATION)
    unmarked = [
        f"{cls.__name__}.{field.name}"
        for cls in classes_in(state.State) - classes_in(Policy)
        for field in attrs.fields(cls)
        if field.name.endswith("_ms") and field.metadata not in kinds
    ]
    assert unmarked == []
