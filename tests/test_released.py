"""A program that was written against release 0.1 keeps working.

The files in `fixtures/release-0.1` were read off that release's own code, and are never rewritten.
"""

import argparse
import importlib
import inspect
import json
import typing
from pathlib import Path

import attrs
import pytest

from ccswitch_io.cli.main import build
from ccswitch_io.cli.parser import Parser

RELEASED = Path(__file__).parent / "fixtures" / "release-0.1"
API = json.loads((RELEASED / "api.json").read_text())
COMMANDS = json.loads((RELEASED / "commands.json").read_text())


def arguments(function):
    """`*` marks one that must be given by name, and `=` one that has a default."""
    return [
        "*" * (each.kind is each.KEYWORD_ONLY) + each.name + "=" * (each.default is not each.empty)
        for each in inspect.signature(function).parameters.values()
    ]


def default(field):
    value = field.default.factory() if isinstance(field.default, attrs.Factory) else field.default
    return {} if attrs.has(type(value)) else json.loads(json.dumps(value))


@pytest.mark.parametrize("path", API)
def test_a_name_of_the_python_api_is_where_it_was_and_takes_what_it_took(path):
    module, _, name = path.rpartition(".")
    found, released = getattr(importlib.import_module(module), name), API[path]
    if "arguments" in released:
        old, new = released["arguments"], arguments(found)
        by_place = [each for each in old if not each.startswith("*")]
        assert new[: len(by_place)] == by_place
        assert set(old) <= set(new)
        assert [each for each in new if each not in old and not each.endswith("=")] == []
    for attribute in released.get("attributes", ()):
        assert hasattr(found, attribute)
    for field, value in released.get("defaults", {}).items():
        assert default(attrs.fields_dict(found)[field]) == value
    for member, value in released.get("members", {}).items():
        assert found[member].value == value
    if "value" in released:
        assert getattr(found, "TAG", found) == released["value"]
    assert set(released.get("includes", ())) <= {cls.__name__ for cls in typing.get_args(found)}


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command or "ccswitch")
def test_a_command_has_the_flags_that_it_had(command, monkeypatch):
    shown = []
    monkeypatch.setattr(Parser, "print_help", lambda parser: shown.append(parser.format_help()))
    with pytest.raises(SystemExit):
        build().parse_args([*command.split(), "--help"], argparse.Namespace())
    (text,) = shown
    assert text.startswith(f"usage: ccswitch {command}")
    assert set(COMMANDS[command]) <= set(text.replace(",", " ").split())
