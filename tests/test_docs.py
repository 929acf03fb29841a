"""The docs name only things that exist."""

import ast
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from ccswitch_io.config import config_file
from ccswitch_io.operate.doctor import programs
from ccswitch_io.store import codec

ROOT = Path(__file__).parent.parent
TOP = ("README.md", "PITFALLS.md", "CHANGELOG.md")
PAGES = [*(ROOT / name for name in TOP), *sorted(ROOT.glob("docs/*.md"))]


def test_every_pitfall_names_a_test_that_exists():
    source = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    rows = [row for row in (ROOT / "PITFALLS.md").read_text().splitlines() if row.startswith("| ")]
    named = [row.split("|")[-2].strip(" `") for row in rows if not row.startswith("| Symptom")]
    assert named
    assert [name for name in named if f"def test_{name}(" not in source] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_each_rule_that_the_docs_name_is_a_short_function_and_each_rules_file_is_named():
    named = set(
        re.findall(r"`(\w+)\.(?!py`|function`)(\w+)`", (ROOT / "docs/decisions.md").read_text())
    )
    lengths = {
        (path.stem, node.name): node.end_lineno - node.lineno + 1
        for path in (ROOT / "ccswitch_core").rglob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.FunctionDef)
    }
    assert [rule for rule in named if not 0 < lengths.get(rule, 0) <= 30] == []
    files = {path.stem for path in (ROOT / "ccswitch_core/rules").glob("*.py")}
    assert files - {file for file, _ in named} == {"__init__", "plan"}


def test_the_example_of_the_python_api_prints_what_it_says():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)
    printed = subprocess.check_output([sys.executable, "-c", example], text=True)
    assert example.endswith(f"  # {printed}")


def test_every_name_of_the_python_api_can_be_imported():
    rows = re.findall(
        r"^\| `(ccswitch_[\w.]+)`(.*?)\|(.*)", (ROOT / "docs/api.md").read_text(), re.M
    )
    assert len(rows) > 5
    for first, others, text in rows:
        beside = (first.rpartition(".")[0] + each for each in re.findall(r"`(\.\w+)`", others))
        known = {name for module in (first, *beside) for name in dir(import_module(module))}
        assert set(re.findall(r"`(\w+(?=\()|[A-Z]\w+)", text)) <= known


def test_every_config_key_is_documented():
    page = (ROOT / "docs/configuration.md").read_text()
    keys = config_file.POLICY_KEYS | config_file.SHELL_KEYS | config_file.ACCOUNT_KEYS
    keys |= config_file.POOL_KEYS
    assert [key for key in keys if f"`{key}`" not in page] == []


def test_every_kind_of_log_line_is_documented():
    page = (ROOT / "docs/log.md").read_text()
    assert [tag for tag in codec.CLASSES if f"`{tag}`" not in page] == []


def test_the_readme_names_the_versions_that_the_matrix_runs():
    ends = dict(re.findall(r"(\w+EST_\w+)=(\S+)", (ROOT / "bin/matrix").read_text()))
    clients = [".".join(map(str, v)) for v in (programs.OLDEST_CLIENT, programs.TESTED_CLIENT)]
    stated = "Python {OLDEST_PYTHON} to {NEWEST_PYTHON}, tmux {OLDEST_TMUX} to {NEWEST_TMUX}"
    assert (
        f"{stated.format(**ends)}, and Claude Code {' to '.join(clients)}" in PAGES[0].read_text()
    )
