"""`ccswitch service`, against stand-in managers."""

import json
import os
import plistlib
import shutil
import sys
from pathlib import Path

import pytest

from ccswitch_io.adapters import manager
from ccswitch_io.ipc.mailbox import TICKED
from ccswitch_io.operate import service
from ccswitch_io.operate.service import cannot_start
from tests.shell.managers import Managers, plist_job, skip_the_trial_start, unit_job
from tests.shell.support import TOKEN, complaint, on_disk

both = pytest.mark.parametrize("flag", ["--launchd", "--systemd"])
AWKWARD = """a b 100%h $HOME ${X} "it's" \\n é日 <&>;="""


@pytest.fixture(autouse=True)
def managers(rig, monkeypatch):
    monkeypatch.setattr(manager, "PAUSE_S", 0)
    monkeypatch.setattr(manager, "TRIES", 6)
    skip_the_trial_start(monkeypatch)
    return Managers(rig.bin)


@pytest.fixture
def trial_start(managers, monkeypatch):
    monkeypatch.setattr(service, "cannot_start", cannot_start)


@pytest.fixture
def awkward(rig, monkeypatch):
    """The interpreter's environment and ccswitch's home, under a name that needs every escape."""
    folder = rig.root / AWKWARD
    folder.mkdir()
    (folder / "venv").symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(folder / "venv/bin" / Path(sys.executable).name))
    os.environ["CCSWITCH_HOME"] = str(folder / "home")
    return folder / "home"


def printed(cli, flag):
    result = cli("service", "print", flag)
    assert result.returncode == 0
    return (plist_job if flag == "--launchd" else unit_job)(result.stdout.encode())


@both
def test_the_job_ticks_in_its_managers_environment_from_an_awkward_path(
    flag, rig, cli, managers, awkward, trial_start
):
    # The token comes from a program that only this shell's PATH finds.
    rig.program("vault", f"#!/bin/sh\necho {rig.api.add('work').token}\n")
    awkward.mkdir()
    (awkward / "config.toml").write_text('[accounts.work]\ntoken_command = "vault"\n')
    assert cli("service", "install", flag).returncode == 0
    assert sys.executable in managers.job()[0]
    managers.run_job(rig)
    assert len(rig.api.requests()) == 1
    assert (awkward / TICKED).exists()
    status = cli("service", "status", "--json")
    assert {each["level"] for each in json.loads(status.stdout)["findings"]} == {"ok"}
    assert status.returncode == 0


@both
def test_the_job_finds_the_xdg_folders_of_the_shell_that_installed_it(flag, rig, cli, managers):
    del os.environ["CCSWITCH_HOME"]
    os.environ.update(XDG_STATE_HOME=str(rig.root / "s"), XDG_CONFIG_HOME=str(rig.root / "c"))
    cli("service", "install", flag)
    managers.run_job(rig)
    assert (rig.root / "s/ccswitch" / TICKED).exists()
    assert cli("service", "status").returncode == 0


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("paths", ["plain", "awkward"])
def test_systemd_itself_accepts_the_units(paths, rig, cli, request):
    if paths == "awkward":
        request.getfixturevalue("awkward")
    cli("service", "install", "--systemd")
    units = map(str, (rig.home / ".config/systemd/user").iterdir())
    verify = ("systemd-analyze", "--user", "--man=no", "verify", *units)
    done = rig.run(*verify)
    assert "ccswitch" not in done.stdout + done.stderr
    dump = rig.run(*verify, env={"SYSTEMD_LOG_LEVEL": "debug"}).stdout
    assert f"Environment: CCSWITCH_HOME={os.environ['CCSWITCH_HOME']}\n" in dump
    for setting in ("KillMode: process", "Accuracy: 1s", "PrivateTmp: no", "OnUnitActiveSec: 1min"):
        assert setting in dump


def test_the_plist_runs_every_minute_and_lets_what_a_tick_starts_live(cli):
    fields = plistlib.loads(cli("service", "print", "--launchd").stdout.encode())
    assert (fields["StartInterval"], fields["AbandonProcessGroup"]) == (60, True)
    assert fields["ProcessType"] == "Interactive"


@both
def test_print_calls_no_manager_and_writes_nothing(flag, rig, cli, managers):
    before = on_disk(rig.root)
    assert printed(cli, flag)[0][0] == sys.executable
    assert on_disk(rig.root) == before


@both
def test_the_job_holds_no_credential(flag, cli):
    os.environ.update(
        CLAUDE_CODE_OAUTH_TOKEN=TOKEN,
        ANTHROPIC_API_KEY="secret",
        OTHER="secret",
        HTTPS_PROXY="http://me:secret@127.0.0.1:1",
        http_proxy="http://127.0.0.1:1",
        SSL_CERT_FILE="/certs.pem",
        NODE_EXTRA_CA_CERTS="/extra.pem",
        CLAUDE_CODE_CLIENT_KEY_PASSPHRASE="secret",
        PATH=f".::{os.environ['PATH']}",
    )
    result, (_, env) = cli("service", "print", flag), printed(cli, flag)
    assert "secret" not in str(result)
    assert TOKEN not in str(result)
    assert "HTTPS_PROXY" in result.stderr
    assert (env["http_proxy"], env["SSL_CERT_FILE"]) == ("http://127.0.0.1:1", "/certs.pem")
    assert env["NODE_EXTRA_CA_CERTS"] == "/extra.pem"
    assert all(map(os.path.isabs, env["PATH"].split(":")))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ANTHROPIC_BASE_URL", "http://me:secret@127.0.0.1:1"),
        ("CCSWITCH_HOME", "/two\nlines"),
        ("SSL_CERT_FILE", "/caf\udce9"),
    ],
)
def test_a_value_that_the_job_cannot_hold_is_refused(name, value, cli, managers):
    os.environ[name] = value
    assert name in complaint(cli("service", "install"))
    assert managers.calls() == []


def test_a_reinstall_retries_until_the_job_is_loaded(rig, cli, managers):
    cli("service", "install", "--launchd")
    managers.set("slow", 3)
    os.environ["SSL_CERT_FILE"] = "/new.pem"
    assert cli("service", "install", "--launchd").returncode == 0
    assert managers.job()[1]["SSL_CERT_FILE"] == "/new.pem"
    assert sum(" bootstrap " in call for call in managers.calls()) == 1 + 4


def test_a_reinstall_that_never_loads_fails_though_the_old_job_still_shows(cli, managers):
    cli("service", "install", "--launchd")
    managers.set("slow", 99)
    assert "Input/output error" in complaint(cli("service", "install", "--launchd"), 1)


@both
def test_an_install_is_confirmed_with_the_manager(flag, cli, managers):
    managers.set("forgetful")
    complaint(cli("service", "install", flag), 1)


def test_a_disabled_job_loads_on_a_mac_with_no_graphical_login(cli, managers):
    managers.set("headless")
    managers.set("disabled")
    assert "no graphical login" in cli("service", "install", "--launchd").stdout
    assert [path.name for path in managers.loaded()] == ["loaded-user"]
    cli("service", "uninstall")
    assert managers.loaded() == []


def test_lingering_is_checked_and_its_command_named(cli, managers):
    assert "linger" not in cli("service", "install", "--systemd").stdout
    managers.set("no-linger")
    for verb in ("install", "status"):
        result = cli("service", verb, "--systemd")
        assert (result.returncode, "loginctl enable-linger" in result.stdout) == (0, True)


@both
def test_with_no_manager_the_loop_is_named_and_nothing_is_written(flag, rig, cli, managers):
    managers.set("absent")
    assert "ccswitch-tick --loop" in complaint(cli("service", "install", flag), 1)
    assert not [path for path in on_disk(rig.home) if "ccswitch" in path.name]


def test_a_command_that_cannot_start_is_not_installed(rig, cli, managers, monkeypatch, trial_start):
    monkeypatch.setattr(sys, "executable", str(rig.root / "gone"))
    assert "would not start" in complaint(cli("service", "install"), 1)
    assert managers.loaded() == []


@both
def test_uninstall_leaves_tokens_config_and_log(flag, rig, cli, enrol, managers, home):
    enrol("work")
    rig.configure(reserve=0.1)
    cli("service", "install", flag)
    managers.run_job(rig)
    kept = on_disk(home.state)
    del kept[home.state / TICKED]
    assert cli("service", "uninstall").returncode == 0
    assert (managers.loaded(), on_disk(home.state)) == ([], kept)
    assert not [path for path in on_disk(rig.home) if "ccswitch" in path.name]
    assert cli("service", "uninstall") == (0, "No service is installed.\n", "")
    assert cli("service", "status").returncode == 1


@both
def test_uninstall_stops_a_job_whose_definition_was_deleted(flag, rig, cli, managers):
    cli("service", "install", flag)
    for path in list(rig.home.rglob("ccswitch*")):
        path.unlink()
    cli("service", "uninstall", flag)
    assert managers.loaded() == []


@both
def test_status_says_why_an_installed_job_does_not_serve(flag, rig, cli, managers):
    def says(text):
        result = cli("service", "status")
        return result.returncode == 1 and text in result.stdout

    cli("service", "install", flag)
    managers.set("exit", 2)
    assert says("exited with status 2")
    managers.forget()
    os.environ["CCSWITCH_HOME"] = str(rig.root / "other")
    assert says("has not loaded")
    assert says("another home")
    for path in rig.home.rglob("ccswitch*"):
        path.write_text("<?xml")
    assert says("cannot be read")
