"""The core is pure: it may import attrs, itself and parts of the stdlib that touch nothing."""

import ast
from pathlib import Path

import pytest

import ccswitch_core
from ccswitch_core.events import PaneClosed, Pinned, Rebooted

MODULES = {"attrs", "ccswitch_core"} | set(
    """__future__ collections datetime enum functools itertools math operator re shlex typing
    unicodedata""".split()
)
BUILTINS = {"open", "print", "input", "eval", "exec", "__import__", "hash", "id"}
# `datetime` is there to format a given time. These read the clock or the host's time zone.
CLOCKS = {"now", "utcnow", "today", "astimezone"}
SOURCES = sorted(Path(ccswitch_core.__file__).parent.rglob("*.py"))


def impurities(source):
    found = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=names):
                found += [each.name for each in names if each.name.split(".")[0] not in MODULES]
            case ast.ImportFrom(module=module) if (module or "").split(".")[0] not in MODULES:
                found.append(module)
            case ast.Call(func=ast.Name(id=name)) if name in BUILTINS:
                found.append(name)
            case ast.Attribute(attr=name) if name in CLOCKS:
                found.append(name)
    return found


def test_the_core_reads_no_clock_file_network_or_randomness():
    found = {path: impurities(path.read_text(encoding="utf-8")) for path in SOURCES}
    assert {"decide.py", "obstacles.py"} <= {path.name for path in found}
    # A hash differs from run to run, so its only use is to give the classes their `__hash__`.
    assert {path.name: what for path, what in found.items() if what} == {"values.py": ["hash"]}


@pytest.mark.parametrize(
    "source",
    [
        "import time",
        "import os.path",
        "from random import choice",
        "from ccswitch_io import step",
        "from .. import ccswitch_io",
        "def late():\n    import httpx",
        "from datetime import datetime\ndatetime.now()",
        "open('state')",
        "__import__('socket')",
    ],
)
def test_the_check_catches_an_impure_module(source):
    assert impurities(source)


def test_the_cores_values_compare_by_class_and_content():
    pinned = Pinned(session="s1", pinned=True)
    assert {pinned, Pinned(session="s1", pinned=True)} == {pinned}
    assert pinned not in (Pinned(session="s1", pinned=False), None, ("s1", True))
    assert Rebooted(session="s1") != PaneClosed(session="s1")
    assert repr(pinned) == "Pinned(session='s1', pinned=True)"
