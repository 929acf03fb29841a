"""A log outlives the code that wrote it: other wording, older rules, and what a newer one adds."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ccswitch_core
from ccswitch_core.actions import Notify, Reason, Stay
from ccswitch_core.decide import RULES_VERSION
from ccswitch_core.events import Clock, Paused, PolicySet
from ccswitch_core.units import MINUTE
from ccswitch_io.loop.step import step
from ccswitch_io.store import launches, log, snapshot
from tests.core.fleet import Fleet
from tests.shell.seeing import write
from tests.shell.support import complaint

FIXTURES = Path(__file__).parent.parent / "fixtures"
MOVED = '"to":"beta"'


@pytest.fixture
def fleet(home):
    """One session moves, and another cannot, which the operator is told."""
    fleet = Fleet({"alpha": 50, "beta": 5})
    mover, jammed = fleet.start("alpha"), fleet.start("alpha")
    jammed.resume = "refused"
    mover.meter(91)
    fleet.wait(5 * MINUTE, ticking=True)
    assert fleet.told == ["not-dispatched"]
    write(home, fleet)
    return fleet


def edit(home, pattern, new, count=0):
    text, made = re.subn(pattern, new, home.log.read_text(), count=count)
    assert made
    home.log.write_text(text)
    home.snapshot.unlink(missing_ok=True)


def verified(cli, *arguments):
    result = cli("replay", "--verify", "--json", *arguments)
    found = json.loads(result.stdout)
    assert result.returncode == (0 if found["verified"] else 1)
    return found


def test_other_wording_is_the_same_decision(home, cli, fleet):
    edit(home, r'"(why|message|warning)":"[^"]*"', r'"\1":"in other words"')
    assert verified(cli)["steps"] == len(fleet.batches)


def test_a_warning_that_was_not_given_is_another_decision(home, cli, fleet):
    edit(home, '"reason":"requested"', '"reason":"requested","warning":"mind"', count=1)
    assert verified(cli)["difference"]["recorded"]["warning"] == "mind"


def test_each_batch_names_the_version_of_its_rules(home, fleet):
    assert {batch.rules for batch in log.batches(home.log, log.Position())} == {RULES_VERSION}


def test_the_rules_do_not_change_without_a_new_version(cli):
    """If this fails, raise `RULES_VERSION` and freeze a log for it, as docs/log.md says."""
    found = verified(cli, FIXTURES / f"rules/{RULES_VERSION}.log.gz")
    assert (found["difference"], found["steps"] > 500) == (None, True)
    assert [span["rules"] for span in found["spans"]] == [RULES_VERSION]


def test_a_policy_without_tuning_keeps_the_figures_that_were_in_force_before_it_was_logged():
    """If a default of `Tuning` changes, the codec must give such a line the old figure."""

    def first_tuning(path):
        events = (e for batch in log.batches(path, log.Position()) for e in batch.events)
        return next(event.policy.tuning for event in events if isinstance(event, PolicySet))

    released = first_tuning(FIXTURES / "format-1/rotation.log.000000000001.gz")
    assert released == first_tuning(FIXTURES / "rules/2.log.gz")


@pytest.mark.parametrize(("rules", "passes"), [("", True), (f'"rules":{RULES_VERSION},', False)])
def test_a_difference_is_a_fault_only_under_todays_rules(home, cli, fleet, rules, passes):
    edit(home, MOVED, '"to":"gamma"', count=1)
    edit(home, r'"rules":\d+,', rules)
    assert verified(cli)["verified"] is passes
    assert ("Older rules wrote seq 1 to" in cli("replay", "--verify").stdout) is passes


def test_the_steps_after_an_older_span_are_still_verified(home, cli, fleet):
    edit(home, MOVED, '"to":"gamma"', count=1)
    edit(home, r'"rules":\d+,', "")
    step(home, [Paused(paused=True)])
    older, today = verified(cli)["spans"]
    assert (older["rules"], older["first_otherwise"]["replayed"]["to"]) == (1, "beta")
    assert (today["rules"], today["steps"]) == (RULES_VERSION, 1)
    log.append(home.log, snapshot.load(home)[1], 0, [Clock(now_ms=1), Notify(key="k", message="")])
    assert not verified(cli)["verified"]


@pytest.mark.parametrize("rules", ["", '"rules":999,'])
def test_other_rules_are_not_blamed_for_what_another_setting_changes(home, cli, fleet, rules):
    edit(home, r'"rules":\d+,', rules)
    found = verified(cli, "--set", "switch_at=0.4")
    assert (found["verified"], found["newer"]) == (False, None)


def test_a_difference_under_newer_rules_is_said_to_be_that(home, cli, fleet):
    edit(home, r'"rules":\d+,', '"rules":999,')
    assert verified(cli)["verified"]
    edit(home, MOVED, '"to":"gamma"', count=1)
    assert verified(cli)["newer"] == "version 999 of the rules"


@pytest.mark.parametrize(
    ("old", "new", "what"),
    [
        ('"event":"tick"', '"event":"sunrise"', "unknown event 'sunrise'"),
        ('"event":"wake-at"', '"event":"nap"', "unknown event 'nap'"),
        ('"hook":"start"', '"hook":"sneeze"', "unknown hook 'sneeze'"),
        ('"reason":"requested"', '"reason":"pooled"', "unknown reason 'pooled'"),
    ],
)
def test_a_newer_line_is_no_damage(home, cli, fleet, old, new, what):
    edit(home, old, new, count=1)
    written = home.log.read_bytes()
    assert snapshot.load(home)[0].sessions.keys() == fleet.state.sessions.keys()
    assert verified(cli)["newer"] == what
    assert "A newer ccswitch wrote" in cli("replay", "--verify").stdout
    assert cli("repair").stdout == "The log is whole.\n"
    assert cli("pause").returncode == 0
    assert home.log.read_bytes().startswith(written)


def test_log_and_doctor_say_that_a_line_is_newer(home, cli, fleet):
    edit(home, '"event":"notify"', '"event":"sunrise"', count=1)
    assert "a newer ccswitch wrote this (unknown event 'sunrise')" in cli("log").stdout
    findings = json.loads(cli("doctor", "--json").stdout)["findings"]
    assert [each["level"] for each in findings if each["check"] == "log"] == ["ok", "warning"]


def test_a_newer_reason_is_kept_through_the_snapshot_and_shown_as_it_is(home, cli, fleet):
    name, end = next(iter(fleet.state.sessions)), snapshot.load(home)[1]
    log.append(home.log, end, 0, [Stay(session=name, reason=Reason("pooled"), why="it waits")])
    snapshot.save(home, *snapshot.load(home))
    assert snapshot.load(home)[0].sessions[name].reason == "pooled"
    assert json.loads(cli("log", "-n", 1, "--json").stdout)["reason"] == "pooled"


def test_a_newer_event_in_the_spool_is_logged_as_unknown_and_verifies(home, cli):
    home.make()
    (home.spool / "1.json").write_text('{"event":"sunrise"}')
    step(home)
    assert "unknown event 'sunrise'" in home.log.read_text()
    assert verified(cli)["steps"] == 1


def test_a_newer_checkpoint_stops_the_step_and_is_left_alone(home, cli):
    home.make()
    line = (FIXTURES / "format-1/checkpoint.log").read_text()
    home.log.write_text(newer := line.replace('"proof":"due"', '"proof":"overdue"'))
    assert "newer ccswitch" in complaint(cli("pause"), code=1)
    assert home.log.read_text() == newer


@pytest.mark.parametrize("name", ["record", "handover"])
def test_a_launchs_file_with_a_newer_field_is_read(scratch, name):
    frozen, read = FIXTURES / "format-1/launch", getattr(launches, name)
    text = (frozen / f"{name}.json").read_text()
    newer = re.sub(r'\{(?="(config_dir|old|session)")', '{"colours": ["red"], ', text)
    (scratch.tmp / f"{name}.json").write_text(newer)
    assert read(scratch.tmp) == read(frozen) is not None


@pytest.mark.parametrize("change", [{"command": "claude"}, {"env": ["A"]}, {"folder": None}])
def test_a_record_of_the_wrong_shape_is_no_record(scratch, change):
    fields = json.loads((FIXTURES / "format-1/launch/record.json").read_text())
    (scratch.tmp / "record.json").write_text(json.dumps(fields | change))
    assert launches.record(scratch.tmp) is None


def test_a_change_anywhere_in_the_core_retires_the_snapshot(home, fleet, scratch):
    shutil.copytree(ccswitch_core.__path__[0], scratch.root / "ccswitch_core")

    def run(code):
        start = "from ccswitch_io.store import snapshot, home; home = home.Home.locate()"
        return subprocess.check_output([sys.executable, "-c", f"{start}; {code}"], text=True)

    run("snapshot.save(home, *snapshot.load(home)); home.log.unlink()")
    is_kept = "print(snapshot.orphaned(home) is not None)"
    assert run(is_kept) == "True\n"
    (scratch.root / "ccswitch_core/fold/meter.py").touch()
    assert run(is_kept) == "False\n"
