"""The commands in a session's settings, run as the client runs them, with ccswitch and without."""

import json
import shutil

import pytest

from tests.e2e.packages import install_in
from tests.shell.support import sample

INPUT = json.dumps(sample("statusline/after-response.json"))
THEIRS = """echo >>runs; printf '%s|' "it's" 'a "b"' $((1 + 1)) `echo é` \\\\ # c\ncat # }"""
SHOWN = f"""it's|a "b"|2|é|\\|{INPUT}"""


@pytest.fixture
def site(rig, enrol):
    enrol("alpha")
    return rig.root / "it's a site"


def launch(rig, claude, site, command, source="file"):
    """The settings of a session that a copy of ccswitch in `site` has started."""
    own = {"statusLine": {"type": "command", "command": command}} if command else {}
    rig.client.settings(**(own if source == "file" else {"statusLine": {"command": "echo other"}}))
    words = ["--settings", json.dumps(own)] if source == "flag" else []
    rig.ccswitch("exec", "--", "claude", *words, env=install_in(site))
    return claude.settings


def line(rig, settings):
    done = rig.run("/bin/sh", "-c", settings["statusLine"]["command"], stdin=INPUT)
    return done.stdout + done.stderr


def runs(rig):
    return len((rig.work / "runs").read_text())


@pytest.mark.parametrize("source", ["file", "flag"])
@pytest.mark.parametrize("gone", ["nothing", "package", "home", "package and home"])
def test_the_users_line_runs_once_with_its_input_whatever_is_gone(rig, claude, site, source, gone):
    settings = launch(rig, claude, site, THEIRS, source)
    for name, folder in (("package", site), ("home", rig.ccswitch_home)):
        if name in gone:
            shutil.rmtree(folder)
    assert (line(rig, settings), runs(rig)) == (SHOWN, 1)
    assert bool(list(rig.ccswitch_home.glob("launches/*/meter.json"))) == (gone == "nothing")


def test_the_users_line_shows_when_the_package_no_longer_imports(rig, claude, site):
    settings = launch(rig, claude, site, THEIRS)
    (site / "ccswitch_io" / "hook" / "main.py").unlink()
    done = rig.run("/bin/sh", "-c", settings["statusLine"]["command"], stdin=INPUT)
    assert (done.stdout, runs(rig)) == (SHOWN, 1)


def test_a_line_that_fails_is_not_run_a_second_time(rig, claude, site):
    settings = launch(rig, claude, site, "echo >>runs; echo half; exit 1")
    assert (line(rig, settings), runs(rig)) == ("", 1)


def test_an_installation_elsewhere_comes_before_the_fallback(rig, claude, site):
    settings = launch(rig, claude, site, THEIRS)
    shutil.rmtree(site)
    rig.tick()
    assert (line(rig, settings), runs(rig)) == (SHOWN, 1)
    assert list(rig.ccswitch_home.glob("launches/*/meter.json"))


@pytest.mark.parametrize("command", ["echo \0", ": " + "'' " * 20_000], ids=["NUL", "huge"])
def test_a_line_that_no_command_could_hold_does_not_stop_the_meter(rig, claude, site, command):
    line(rig, launch(rig, claude, site, command))
    assert list(rig.ccswitch_home.glob("launches/*/meter.json"))


@pytest.mark.parametrize("home_too", [False, True])
def test_with_the_package_gone_every_hook_is_silent_and_exits_0(rig, claude, site, home_too):
    settings = launch(rig, claude, site, None)
    for folder in (site, *[rig.ccswitch_home] * home_too):
        shutil.rmtree(folder)
    groups = [group for each in settings["hooks"].values() for group in each]
    commands = {hook["command"] for group in groups for hook in group["hooks"]}
    assert commands
    for command in (*commands, settings["statusLine"]["command"]):
        done = rig.run("/bin/sh", "-c", command, stdin=INPUT)
        assert (done.stdout, done.stderr) == ("", "")
    assert rig.ccswitch_home.exists() != home_too
