"""A checkpoint's keys and their meaning stay, whatever becomes of the state's classes.

Release 0.1 wrote `checkpoint.log`, from a state in which every field had a value of its own.
"""

import json
import typing
from pathlib import Path

import attrs
import pytest

from ccswitch_core import marks, state
from ccswitch_core.policy import Policy
from ccswitch_io.store import codec, launches, log
from ccswitch_io.store.checkpoint import REQUIRED, SCHEMA

FIXTURES = Path(__file__).parent.parent / "fixtures"
LINE = (FIXTURES / "format-1/checkpoint.log").read_bytes()
API = json.loads((FIXTURES / "release-0.1/api.json").read_text())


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


def released(cls):
    return next((v for path, v in API.items() if path.endswith(f".{cls.__name__}")), {})


def test_every_field_of_release_01s_checkpoint_is_read():
    entry, fields = log.parse(LINE)
    assert set(compared(entry.state, fields["state"])) == {
        (cls.__name__, name.strip("*="))
        for cls in classes_in(state.State)
        for name in released(cls).get("arguments", ())
    }


def test_it_is_written_back_with_nothing_lost():
    entry, fields = log.parse(LINE)
    written = json.loads(json.dumps(codec.encode(entry)))
    for newer in ("tuning", "pools", "restore"):
        del written["state"]["policy"][newer]
    assert written["state"] == fields["state"]


def test_every_field_of_the_state_is_in_the_schema():
    classes = {cls for cls in classes_in(state.State) if cls.__module__ == state.__name__}
    assert {cls: set(keys) for cls, keys in SCHEMA.items()} == {
        cls: set(attrs.fields_dict(cls)) for cls in classes
    }


@pytest.mark.parametrize("cls", list(filter(released, SCHEMA)), ids=lambda cls: cls.__name__)
def test_a_key_that_is_left_out_means_what_it_meant_in_release_01(cls):
    meant = released(cls)["defaults"]
    assert {key: SCHEMA[cls][key] for key in meant} == meant
    needed = {name.strip("*") for name in released(cls)["arguments"] if not name.endswith("=")}
    assert {key for key, absent in SCHEMA[cls].items() if absent is REQUIRED} == needed


def test_the_schema_and_not_the_class_says_what_a_missing_key_means(monkeypatch):
    monkeypatch.setitem(SCHEMA[state.State], "paused", True)
    entry = codec.decode({"event": "checkpoint", "state": {}})
    assert entry.state.paused
    assert codec.encode(entry)["state"] == {}


@pytest.mark.parametrize("name", ["record", "handover"])
def test_every_field_of_release_01s_launch_files_is_read(name):
    folder = FIXTURES / "format-1/launch"
    stored = json.loads((folder / f"{name}.json").read_text())
    assert len(list(compared(getattr(launches, name)(folder), stored))) >= len(stored) > 5


def test_every_time_in_the_state_says_whether_it_moves_with_the_clock():
    kinds = (marks.INSTANT, marks.RESET, marks.DURATION)
    unmarked = [
        f"{cls.__name__}.{field.name}"
        for cls in classes_in(state.State) - classes_in(Policy)
        for field in attrs.fields(cls)
        if field.name.endswith("_ms") and field.metadata not in kinds
    ]
    assert unmarked == []
