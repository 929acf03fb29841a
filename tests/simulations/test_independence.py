"""The world and the baselines cannot borrow the core's logic, and so cannot share its mistakes."""

import ast
import sys
from pathlib import Path

import pytest

import simulations

ROOT = Path(simulations.__file__).parent
NEUTRAL = ("simulations.world", "simulations.scenarios", "simulations.metrics")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        match node:
            case ast.Import(names=names):
                yield from (each.name for each in names)
            case ast.ImportFrom(module=module, names=names):
                yield from (f"{module}.{each.name}" for each in names)


@pytest.mark.parametrize(
    ("pattern", "allowed"),
    [
        ("world/*.py", ("simulations.world",)),
        ("scenarios.py", NEUTRAL),
        ("worlds.py", NEUTRAL),
        ("metrics.py", NEUTRAL),
        ("baselines/*.py", (*NEUTRAL, "simulations.baselines", "claude_swap")),
    ],
)
def test_it_imports_nothing_of_ccswitch(pattern, allowed):
    names = {name for path in ROOT.glob(pattern) for name in imports(path)}
    foreign = {name for name in names if name.split(".")[0] not in sys.stdlib_module_names}
    assert foreign
    assert {name for name in foreign if not name.startswith(("attrs", *allowed))} == set()
