"""`ccswitch uninstall`, with stand-ins for the service managers."""

import json
import os

import pytest

from ccswitch_core.events import PlaceRequested
from ccswitch_core.facts import Launch, Process
from ccswitch_io.adapters import processes
from ccswitch_io.base.clock import now_ms
from ccswitch_io.ipc import mailbox
from ccswitch_io.loop.step import peek, step
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from tests.shell.managers import Managers, skip_the_trial_start
from tests.shell.support import TOKEN, occupy, on_disk

SECRET = "made-up-secret"
CONVERSATION = "11111111-2222-4333-8444-555555555555"


@pytest.fixture(autouse=True)
def managers(rig, monkeypatch):
    skip_the_trial_start(monkeypatch)
    return Managers(rig.bin)


@pytest.fixture
def installed(rig, cli, enrol, claude):
    enrol("work")
    for command in ("config set reserve 0.1", "service install --systemd", "shim install"):
        assert cli(*command.split()).returncode == 0


def record_for(rig, home, launch, **fields):
    folder = launches.folder_of(home, launch)
    known = {"config_dir": str(home.config_dir), "folder": str(rig.work), "env": {"KEY": SECRET}}
    record = launches.Record(**known, command=["claude", "--model", "opus"], **fields)
    launches.write(folder, record)
    launches.settings_of(folder).write_text('{"hooks": "ours"}')
    return folder


def live(rig, home):
    launch = occupy(home).launch
    return record_for(rig, home, launch, child=Process(pid=launch.pid, birth=launch.birth))


def lost(rig, home, **fields):
    """Its tmux has gone, and no step has seen that yet."""
    process = rig.spawn("cat")
    launch = Launch(
        session=os.urandom(4).hex(),
        number=1,
        pid=process.pid,
        birth=processes.birth(process.pid),
        at_ms=now_ms(),
        folder=str(rig.work),
        pane="%1",
        conversation=CONVERSATION,
    )
    step(home, [PlaceRequested(launch=launch, final=True)])
    folder = record_for(rig, home, launch, **fields)
    mailbox.END.write(folder, {"how": "with-tmux"})
    process.communicate()
    assert launch.session in peek(home).state.lost
    return folder


def secrets(home):
    return {
        path.parent
        for path, data in on_disk(home.state).items()
        if SECRET.encode() in (data or b"")
    }


def put(path, text="mine, and not ccswitch's"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_it_removes_the_service_and_the_shim_and_says_where_the_rest_is(
    rig, cli, home, managers, installed
):
    cli("service", "install", "--launchd")
    places = (home.tokens, home.config, home.log)
    rig.tick()
    before = [on_disk(home.tokens), home.config.read_bytes(), home.log.read_bytes()]
    done = cli("uninstall")
    assert (done.returncode, done.stderr, managers.loaded()) == (0, "", [])
    assert not [*rig.home.rglob("ccswitch*tick*"), *home.state.rglob("claude")]
    assert [on_disk(home.tokens), home.config.read_bytes(), home.log.read_bytes()] == before
    assert all(str(path).removeprefix(str(rig.home)) in done.stdout for path in places)
    assert done.stdout.endswith("uninstall ccswitch\n")


@pytest.mark.parametrize("flags", [[], ["--purge"]])
def test_a_second_run_changes_nothing(rig, cli, home, installed, flags):
    cli("uninstall", *flags)
    before = on_disk(home.state)
    done = cli("uninstall", *flags)
    assert (done.returncode, on_disk(home.state)) == (0, before)
    assert "No service is installed.\n  There is no shim.\n" in done.stdout


@pytest.mark.parametrize("flags", [[], ["--purge"]])
def test_with_no_home_and_no_manager_it_succeeds_and_makes_nothing(rig, cli, managers, flags):
    managers.set("absent")
    os.environ["CCSWITCH_HOME"] = str(rig.home / "never")
    before = on_disk(rig.home)
    done = cli("uninstall", *flags)
    assert (done.returncode, done.stderr, on_disk(rig.home)) == (0, "", before)


def test_a_part_that_fails_stops_no_other_and_gives_exit_1(rig, cli, home, installed):
    ended = lost(rig, home)
    put(rig.bin / "systemctl", '#!/bin/sh\n[ "$2" != stop ] || { echo denied >&2; exit 1; }\n')
    done = cli("uninstall")
    assert (done.returncode, "1 part failed" in done.stderr) == (1, True)
    assert "Could not remove the systemd job" in done.stdout
    assert "No service is installed" not in done.stdout
    assert (ended.exists(), (home.state / "bin" / "claude").exists()) == (False, False)
    assert "remove the package" in done.stdout


def test_a_job_that_served_another_home_is_named(rig, cli, installed):
    os.environ["CCSWITCH_HOME"] = str(rig.home / "other")
    assert "It served another home" in cli("uninstall", "--purge").stdout
    assert (rig.ccswitch_home / "tokens" / "work").exists()


def test_it_says_what_is_left_to_do_and_edits_no_shell_file(rig, cli):
    file = put(rig.home / ".bashrc", "alias claude='ccswitch exec -- claude'\n")
    before, left = file.read_text(), cli("uninstall").stdout.partition("Left for you")[2]
    assert all(word in left for word in ("--loop", "alias", "PATH", "pipx uninstall ccswitch"))
    assert file.read_text() == before


def test_live_sessions_are_named_and_keep_their_files_while_the_others_go(
    rig, cli, home, installed
):
    running = live(rig, home)
    rig.ccswitch("exec", "--", "claude", env={"KEY": SECRET})
    gone = lost(rig, home, settings='{"model": "mine"}')
    (label,) = [session.label for session in peek(home).state.sessions.values()]
    assert len(secrets(home)) == 3
    done = cli("uninstall")
    assert (done.returncode, secrets(home)) == (0, {running})
    assert f"Still running:\n    {label}\n" in done.stdout
    assert "Deleted 2 saved environments" in done.stdout
    own = launches.settings_of(gone)
    resume = f"cd {rig.work} && claude --resume {CONVERSATION} --settings {own} --model opus\n"
    assert resume in done.stdout
    assert json.loads(own.read_text()) == {"model": "mine"}
    assert cli("restore").stdout == "No session is lost.\n"
    assert cli("replay", "--verify").returncode == 0


def test_a_lost_session_is_not_restored_on_the_way_out(rig, cli, home, installed):
    cli("config", "set", "restore", "auto")
    lost(rig, home)
    cli("uninstall")
    assert (len(rig.log("forgotten")), rig.log("restore")) == (1, [])


def damage(home, fault):
    if "config" in fault:
        home.config.write_text("switch_at = ")
    if fault == "config, and no good one":
        home.last_good_config.unlink()
    if "log" in fault:
        home.snapshot.unlink()
        home.log.write_bytes(b"\xff junk\n" + home.log.read_bytes() * (fault == "log's start"))


FAULTS = ["config", "config, and no good one", "log's start", "whole log"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_config_or_log_hides_no_live_session(rig, cli, home, managers, installed, fault):
    running, _ = live(rig, home), lost(rig, home)
    damage(home, fault)
    done = cli("uninstall")
    assert (done.returncode, managers.loaded(), secrets(home)) == (0, [], {running})
    assert f"Still running:\n    {running.stem} (" in done.stdout


@pytest.mark.parametrize("fault", ["none", *FAULTS])
def test_purge_leaves_nothing_of_a_home_that_was_used(rig, cli, home, installed, fault):
    rig.tick()
    lost(rig, home)
    for name in ("rotation.log.000000000001.gz", "damaged-000000000007.log", "diagnostics.log.1"):
        put(home.state / name)
    for name in ("order-12.json", "restore.lock", "screens/0123abcd.1.txt", ".run.1.2.draft"):
        put(home.state / name)
    put(home.state / "index" / "000000000001.notes")
    damage(home, fault)
    done = cli("uninstall", "--purge")
    assert (done.returncode, on_disk(home.state), home.state.exists()) == (0, {}, False)
    assert "Nothing of ccswitch's is left" in done.stdout


def test_purge_keeps_every_file_that_ccswitch_did_not_make(rig, cli, home, installed):
    folders = ("", "tokens", "launches", "launches/mine", "settings", "screens", "spool", "bin")
    mine = {put(home.state / folder / "notes.txt") for folder in folders}
    mine |= {
        put(home.state / name) for name in ("rotation.log.bak", "pending/a", "settings/a.json")
    }
    done = cli("uninstall", "--purge")
    assert (done.returncode, {path for path in home.state.rglob("*") if path.is_file()}) == (
        0,
        mine,
    )


def test_purge_takes_no_file_by_its_name_from_a_folder_that_was_never_used(rig, cli):
    os.environ["CCSWITCH_HOME"] = str(rig.work)
    mine = [put(rig.work / name) for name in ("run", "lock", "snapshot")]
    assert cli("uninstall", "--purge").returncode == 0
    assert all(path.exists() for path in mine)


@pytest.mark.parametrize("linked", ["file", "folder"])
def test_purge_keeps_the_target_of_a_linked_config(rig, cli, linked):
    del os.environ["CCSWITCH_HOME"]
    home, target = Home.locate(), put(rig.home / "dotfiles" / "config.toml", "reserve = 0.1\n")
    link = home.config if linked == "file" else home.config_dir
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(target if linked == "file" else target.parent)
    cli("account", "add", "work", stdin=TOKEN)
    done = cli("uninstall", "--purge")
    assert (done.returncode, target.read_text()) == (0, "reserve = 0.1\n")
    assert (home.state.exists(), home.config_dir.exists()) == (False, linked == "folder")
    assert "Kept" in done.stdout


@pytest.mark.parametrize("fault", ["none", "whole log", "process table"])
def test_purge_deletes_nothing_under_a_live_session(
    rig, cli, home, managers, installed, monkeypatch, fault
):
    running = live(rig, home)
    damage(home, fault)
    if fault == "process table":
        monkeypatch.setattr(processes, "birth", unreadable)
    done = cli("uninstall", "--purge")
    assert (done.returncode, managers.loaded(), secrets(home)) == (1, [], {running})
    assert "Quit them first" in done.stdout
    needed = (home.tokens / "work", home.config, home.log, launches.settings_of(running))
    assert all(path.exists() for path in needed)


def unreadable(_pid):
    raise processes.Unreadable("the process table cannot be read")
