"""What users stored must open whole in every later version. These fixtures are never rewritten.

The log is from a real run against the stand-in, with a rotation and every kind of line.
"""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from ccswitch_core.actions import MoveKind
from ccswitch_io.config import config_file, tokens
from ccswitch_io.store import codec, log, snapshot
from tests.shell.support import TOKEN

FROZEN = Path(__file__).parent.parent / "fixtures" / "format-1"


@pytest.fixture
def stored(home):
    shutil.copytree(FROZEN, home.state, dirs_exist_ok=True)
    home.tokens.mkdir()
    (home.tokens / "work").write_text(f"{TOKEN}\n")


def holds(new, old):
    """Whether `new` has all that `old` has. It may have more fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_no_field_of_any_line_is_lost_in_reading():
    lines = []
    for path in FROZEN.glob("rotation.log*"):
        with log.opened(path) as file:
            lines += file
    assert len({json.loads(line)["event"] for line in lines}) == 42
    for line in lines:
        entry, fields = log.parse(line)
        payload = {k: v for k, v in fields.items() if k not in ("seq", "ts", "v", "commit")}
        if "state" in payload:
            continue  # test_checkpoint.py follows each value to its place in today's state
        assert holds(json.loads(json.dumps(codec.encode(entry))), payload), line


def test_the_log_gives_its_state_its_timeline_and_its_report(home, cli, stored):
    (session,) = snapshot.load(home)[0].sessions.values()
    assert (session.account, session.launch.number, len(session.spent)) == ("alpha", 8, 7)
    entries = json.loads(cli("replay", "--json").stdout)["entries"]
    assert {entry["event"] for entry in entries} >= {kind.value for kind in MoveKind}
    assert "8 moves made, 1 failed" in cli("report", "--since", "2026-12-25").stdout


def test_it_replays_and_is_known_to_be_older(cli, stored):
    """Today's rules rehearse before a chosen move, and log that there is room again."""
    done = cli("replay", "--verify")
    verdict, note, *_, today = done.stdout.splitlines()
    assert (done.returncode, verdict.split(",")[0]) == (0, "Verified: 61 steps")
    assert note.startswith("Older rules wrote seq 1 to 309 (version 1;")
    assert "7 of its 68 steps otherwise" in note
    assert today.endswith('"rehearse": true}')


def test_a_step_carries_on_from_it(home, cli, stored):
    assert cli("pause").returncode == 0
    assert snapshot.load(home)[0].paused
    assert home.log.read_bytes().startswith((FROZEN / "rotation.log").read_bytes())


def test_the_config_and_a_token_mean_what_they_meant(home, cli, stored):
    shown = json.loads(cli("config", "show", "--json").stdout)["config"]
    written = tomllib.loads((FROZEN / "config.toml").read_text())
    assert holds(shown, {**written, "switch_hard_at": 0.85, "refuse_at": 0.96})
    assert config_file.load(home).policy.of("work").size_pct == 400
    assert tokens.read(home, "work", None) == TOKEN


def key_paths(value, prefix=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield prefix + key
            yield from key_paths(inner, f"{prefix}{key}.")
    elif isinstance(value, list):
        for inner in value:
            yield from key_paths(inner, prefix)


JSON_KEYS = json.loads((FROZEN.parent / "release-0.1" / "json-keys.json").read_text())


@pytest.mark.parametrize("command", JSON_KEYS)
def test_json_has_every_key_that_release_01_printed_for_the_same_files(cli, stored, command):
    shown = json.loads(cli(*command.split(), "--json").stdout)
    assert set(JSON_KEYS[command]) - set(key_paths(shown)) == set()
