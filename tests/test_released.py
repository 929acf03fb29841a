"""The commands and flags of the first release keep working. `test_docs` covers the Python API.

The files in `fixtures/release-0.1` were read off that release's own code, and are never rewritten.
"""

import argparse
import json
from pathlib import Path

import pytest

from ccswitch_io.cli.main import build
from ccswitch_io.cli.parser import Parser

RELEASED = Path(__file__).parent / "fixtures" / "release-0.1"
COMMANDS = json.loads((RELEASED / "commands.json").read_text())


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command or "ccswitch")
def test_a_command_has_the_flags_that_it_had(command, monkeypatch):
    shown = []
    monkeypatch.setattr(Parser, "print_help", lambda parser: shown.append(parser.format_help()))
    with pytest.raises(SystemExit):
        build().parse_args([*command.split(), "--help"], argparse.Namespace())
    (text,) = shown
    assert text.startswith(f"usage: ccswitch {command}")
    assert set(COMMANDS[command]) <= set(text.replace(",", " ").split())
