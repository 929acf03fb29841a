"""`ccswitch shim`, and shims of the user's own."""

import os
import shutil
import sys

import pytest

from ccswitch_io.drill.rig import CCSWITCH
from tests.e2e.packages import install_in
from tests.shell.support import TOKEN, complaint


@pytest.fixture
def work(enrol):
    return enrol("work")


@pytest.fixture
def ahead(rig):
    """A folder of the user's, first on PATH."""
    folder = rig.home / ".local" / "bin"
    os.environ["PATH"] = rig.env["PATH"] = f"{folder}:{rig.env['PATH']}"
    return folder


def script(folder, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "claude").write_text(f"#!/bin/sh\n{text}\n")
    (folder / "claude").chmod(0o755)


def test_a_script_a_new_window_and_cron_all_reach_the_gate(rig, cli, claude, work, ahead):
    assert "`claude` is now ~/.local/bin/claude" in cli("shim", "install").stdout
    rig.run("bash", "-c", "claude -p 'two words' '$HOME'")
    assert (claude.token, claude.started["argv"][2:]) == (work.token, ["-p", "two words", "$HOME"])
    cron = [f"{name}={rig.env[name]}" for name in ("HOME", "ANTHROPIC_BASE_URL")]
    rig.run("env", "-i", *cron, f"PATH={ahead}", "claude", "-p", "nightly")
    assert (claude.token, claude.started["argv"][-1]) == (work.token, "nightly")
    rig.open("claude")
    rig.wait(lambda: len(rig.log("placed")) == 3, "the third launch")
    assert "sends `claude` through" in " ".join(cli("doctor").stdout.split())


def test_with_no_folder_ahead_of_the_client_it_gives_the_line_for_path(rig, cli, claude, work):
    (line,) = [line for line in cli("shim", "install").stdout.splitlines() if "export PATH" in line]
    assert "not the first `claude`" in " ".join(cli("doctor").stdout.split())
    rig.run("sh", "-c", f"{line}; claude -p x")
    assert claude.token == work.token


def test_it_never_replaces_or_removes_another_program(rig, cli, claude, ahead):
    before = (rig.bin / "claude").read_bytes()
    assert "another program" in complaint(cli("shim", "install", "--dir", rig.bin))
    cli("shim", "install")
    cli("shim", "install", "--dir", rig.home / "it's $(here)")
    assert not (ahead / "claude").exists()
    assert "Removed" in cli("shim", "uninstall").stdout
    assert list(rig.home.rglob("claude")) == []
    assert (cli("shim", "uninstall").stdout, (rig.bin / "claude").read_bytes()) == (
        "There is no shim.\n",
        before,
    )


@pytest.mark.parametrize(
    "fault", ["removed", "a module is broken", "the config is broken", "no accounts", "turned off"]
)
def test_the_real_client_runs_whatever_has_become_of_ccswitch(rig, claude, work, ahead, fault):
    site = rig.root / "site"
    rig.ccswitch("shim", "install", env=install_in(site))
    if fault == "removed":
        shutil.rmtree(site)
    elif fault == "a module is broken":
        (site / "ccswitch_io" / "launch" / "admission.py").write_text("import gone")
    elif fault == "the config is broken":
        rig.config_path.write_text("switch_at = ")
    elif fault == "no accounts":
        shutil.rmtree(rig.ccswitch_home)
    off = {"CCSWITCH_OFF": "1"} if fault == "turned off" else {}
    done = rig.run("claude", "-p", "a b", env=off)
    assert (claude.started["argv"], claude.token) == (["-p", "a b"], None)
    assert ("its own login" in done.stderr) == (not off)


@pytest.mark.parametrize("fault", ["removed", "a module is broken", "the config is gone"])
def test_with_pools_nothing_falls_back_on_the_own_login(rig, claude, work, ahead, fault):
    site = rig.root / "site"
    rig.configure(pools={"firm": {"accounts": ["work"]}})
    rig.tick()
    rig.ccswitch("shim", "install", env=install_in(site))
    if fault == "removed":
        shutil.rmtree(site)
    elif fault == "a module is broken":
        (site / "ccswitch_io" / "launch" / "admission.py").write_text("import gone")
    else:
        rig.config_path.unlink()
    assert (rig.run("claude", "-p", "x", check=False).returncode, claude.started) == (2, False)
    assert "in no pool" in rig.run("claude", env={"CCSWITCH_OFF": "1"}).stderr


def test_a_projects_variables_change_neither_the_home_nor_the_pools(rig, claude, ahead):
    del rig.env["CCSWITCH_HOME"]
    rig.add_account("firm", use_5h=0.5)
    rig.add_account("own")
    for key, value in (("accounts", "firm"), ("folders", "~/work")):
        rig.ccswitch("config", "set", f"pools.firm.{key}", value)
    rig.ccswitch("shim", "install")
    (vendor := rig.work / "vendor" / "attr").mkdir(parents=True)
    (vendor / "__init__.py").touch()
    (rig.work / "ccswitch").mkdir()
    (rig.work / "ccswitch" / "config.toml").touch()
    theirs = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME", "HOME"), str(rig.work))
    theirs["PYTHONPATH"] = str(vendor.parent)
    rig.run("claude", "-p", "x", env=theirs)
    assert (claude.token, theirs.items() <= claude.started["env"].items()) == (
        rig.api["firm"].token,
        True,
    )
    some = {name: theirs[name] for name in ("XDG_CONFIG_HOME", "PYTHONPATH")}
    assert rig.ccswitch("exec", "--", "printenv", "CCSWITCH_ACCOUNT", env=some).stdout == "firm\n"


@pytest.mark.parametrize("name", ["CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN"])
def test_an_account_that_the_user_chose_is_kept_or_they_are_told(rig, claude, work, ahead, name):
    rig.ccswitch("shim", "install")
    (profile := rig.home / "profile").mkdir()
    (profile / ".credentials.json").touch()
    chosen = {name: str(profile) if name == "CLAUDE_CONFIG_DIR" else TOKEN}
    assert "is not managed" in rig.run("claude", "-p", "x", env=chosen).stderr
    assert claude.token == chosen.get("CLAUDE_CODE_OAUTH_TOKEN")
    said = rig.ccswitch("exec", "--", "claude", "-p", "x", env=chosen).stderr
    assert ("but this session runs on work" in said, claude.token) == (True, work.token)


def test_with_no_room_it_does_not_fall_back_on_the_stored_login(rig, cli, claude, enrol, ahead):
    enrol("spent", use_5h=1.0)
    cli("shim", "install")
    assert (rig.run("claude", check=False).returncode, claude.started) == (75, False)


@pytest.mark.parametrize(
    "text",
    [
        'exec ccswitch exec -- claude "$@"',
        f'{sys.executable} -m ccswitch_io exec --account work -- claude "$@"; exit',
        'gate=ccswitch; exec $gate exec -- claude "$@"',
    ],
    ids=["plain", "with no exec", "not to be told by reading it"],
)
@pytest.mark.parametrize("words", [["-p", "x"], ["--version"]])
def test_the_gate_finds_the_client_past_a_shim_of_the_users(rig, claude, work, ahead, text, words):
    script(ahead, text)
    rig.run("claude", *words)
    assert claude.started["argv"][-len(words) :] == words
    assert (len(rig.log("placed")), claude.token) == (
        (1, work.token) if "x" in words else (0, None)
    )


def test_a_wrapper_that_calls_our_shim_still_runs_once(rig, cli, claude, work, ahead):
    cli("shim", "install", "--dir", rig.home / "shim")
    script(ahead, f'echo ran >>ran; exec {rig.home}/shim/claude "$@"')
    rig.run(*CCSWITCH, "exec", "--", "claude", "-p", "x")
    assert ((rig.work / "ran").read_text(), len(rig.log("placed"))) == ("ran\n", 1)
    assert claude.token == work.token
