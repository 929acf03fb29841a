"""`ccswitch status`."""

import json
import os
import re
import time

import pytest

from ccswitch_core.events import Probed
from ccswitch_core.facts import Reading, Window
from ccswitch_io.base.clock import now_ms
from ccswitch_io.cli.parser import COMMANDS
from ccswitch_io.loop.step import step
from ccswitch_io.ui import output
from tests.shell.support import TOKEN, occupy, on_disk, tick


@pytest.fixture
def incident(home, enrol):
    enrol("alpha", use_5h=1.08, reset_5h=time.time() + 34 * 60 + 59)
    enrol("ultra", use_5h=None, use_7d=0.12)
    tick(home)
    return [occupy(home, "alpha").launch.session for _ in range(2)]


def test_status_shows_each_account_and_session(cli, incident):
    text = cli("status").stdout
    alpha = r"alpha  Capped · 5h 108% \(↻3\dm\) · week 0% · 2 sessions · read \w+ ago"
    assert re.search(alpha, text)
    assert "ultra  Ready · no 5h limit · week 12% (↻" in text
    for session in incident:
        assert f"{session}  work    alpha    running" in text


def test_json_has_the_same_facts(cli, incident):
    status = json.loads(cli("status", "--json").stdout)
    alpha, ultra = status["accounts"]
    assert (alpha["state"], alpha["five_hour"]["used"], alpha["sessions"]) == ("capped", 1.08, 2)
    assert alpha["frees_at"] == alpha["five_hour"]["resets_at"]
    assert (ultra["state"], ultra["five_hour"], ultra["weekly"]["used"]) == ("ready", None, 0.12)
    found = {(s["id"], s["account"], s["pid"], s["movable"]) for s in status["sessions"]}
    assert found == {(session, "alpha", os.getpid(), False) for session in incident}


def test_status_makes_no_request_and_writes_nothing(rig, home, cli, enrol, incident):
    enrol("unread")
    before = on_disk(home.state), rig.api.requests()
    assert "Unknown · 0 sessions · not read yet" in cli("status").stdout
    assert (on_disk(home.state), rig.api.requests()) == before


def test_an_empty_home_says_how_to_begin_and_stays_empty(home, cli):
    assert "ccswitch account add" in cli("status").stdout
    assert json.loads(cli("status", "--json").stdout)["accounts"] == []
    assert on_disk(home.state) == {}


def test_status_prints_on_a_terminal_that_has_only_ascii(rig, incident):
    assert "5h 108%" in rig.ccswitch("status", env={"PYTHONIOENCODING": "ascii"}).stdout


def shown_after(home, cli, reading):
    cli("account", "add", "alpha", stdin=TOKEN)
    step(home, [Probed(account="alpha", status=200, reading=reading)])
    return cli("status").stdout


def test_an_old_reading_shows_its_age_and_turns_unknown(home, cli):
    old = Reading(at_ms=now_ms() - 49 * 3_600_000, week=Window(used_bp=1000))
    assert re.search(r"Unknown .* read 2d1h ago", shown_after(home, cli, old))


def test_a_refusal_without_figures_is_not_shown_as_having_no_limits(home, cli):
    text = shown_after(home, cli, Reading(at_ms=now_ms(), rejected="unknown"))
    assert re.search(r"Capped \(↻\w+\) · 0 sessions", text)


def test_help_lists_every_command_once_with_the_everyday_ones_first(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "45")
    shown = cli().stdout
    listed = re.findall(r"^  ([\w-]+)  ", shown, re.MULTILINE)
    assert sorted(listed) == sorted(name for name in COMMANDS if " " not in name)
    assert listed[:4] == ["exec", "status", "watch", "why"]
    assert max(map(len, shown.splitlines())) <= 45


def test_a_table_lines_up_wide_letters_and_obeys_no_escape():
    rows = [("仕事", "x"), ("a\x1b[2J", "y")]
    assert output.table(rows, indent="") == ["仕事      x", "a\\x1b[2J  y"]


@pytest.mark.parametrize(
    ("week", "days", "state", "sentence"),
    [
        (0.93, 5, "runs-dry", "Going by the week so far, room is likely to run out on"),
        (0.1, 5, "lasts", "room is likely to last for the next 7 days"),
        (1.0, 5, "dry", "There is no room until"),
        (0.01, 6.9, "unknown", "Whether room will last is not known"),
    ],
)
def test_status_watch_and_metrics_give_one_forecast(cli, home, enrol, week, days, state, sentence):
    enrol("alpha", use_7d=week, reset_7d=time.time() + days * 86400)
    tick(home)
    (found,) = json.loads(cli("status", "--json").stdout)["forecast"]
    assert (found["state"], sentence in cli("status").stdout) == (state, True)
    assert ("room lasts" in cli("watch", "--once").stdout) is (state == "lasts")
    metrics = cli("metrics").stdout
    assert f"ccswitch_fleet_forecast_known {int(state != 'unknown')}\n" in metrics
    assert ("\nccswitch_fleet_dry_for_seconds" in metrics) is (found["dry_at"] is not None)
