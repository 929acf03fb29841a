"""Damage, hangs and growth, where no client is needed."""

import json
import os
import signal
import sys

import pytest

from ccswitch_core.events import Launched
from ccswitch_core.facts import Launch, Process
from ccswitch_io.adapters import processes
from ccswitch_io.base.clock import now_ms
from ccswitch_io.errors import Problem
from ccswitch_io.history import readers
from ccswitch_io.ipc import mailbox
from ccswitch_io.loop.step import step
from ccswitch_io.store import archive, launches, snapshot
from tests.shell.support import complaint, occupy, tick

HOLDER = """
import os, signal
from ccswitch_io.loop.step import step
from ccswitch_io.store.home import Home
step(Home.locate(), on_locked=lambda: (print(flush=True), os.kill(os.getpid(), signal.SIGSTOP)))
"""


@pytest.fixture
def damaged(home, enrol):
    """Two sessions, with a line between their placements turned to noise."""
    enrol("alpha")
    occupy(home)
    tick(home)
    occupy(home)
    lines = home.log.read_bytes().splitlines(keepends=True)
    at = next(n for n, line in enumerate(lines) if b'"probed"' in line)
    lines[at] = b"\0" * (len(lines[at]) - 1) + b"\n"
    home.log.write_bytes(b"".join(lines))
    return b"".join(lines)


def test_damage_behind_the_snapshot_stops_nothing_and_repair_ends_it(home, cli, damaged):
    before = snapshot.load(home)[0]
    assert "ccswitch repair" in complaint(cli("replay", "--verify"), code=1)
    assert "Started a new log" in cli("repair").stdout
    assert snapshot.load(home)[0] == before
    assert cli("replay", "--verify").returncode == 0
    assert cli("repair").stdout == "The log is whole.\n"
    assert [path.read_bytes() for path in home.state.glob("damaged-*")] == [damaged]


def test_a_tick_mends_damage_that_it_meets_keeps_every_session_and_tells(rig, home, cli, damaged):
    home.snapshot.unlink()
    rig.tick()
    assert len(snapshot.load(home)[0].sessions) == 2
    assert "set aside as damaged-" in rig.log("notify")[0]["message"]
    assert cli("replay", "--verify").returncode == 0


def test_a_crash_in_the_middle_of_a_rotation_repeats_and_loses_nothing(home, cli, enrol):
    enrol("alpha")
    tick(home)
    _, end = snapshot.load(home)
    archive._archive(home, end)
    tick(home, full=True)
    seqs = [each.batch.end.seq for each in readers.forward(readers.parts_since(home.log, 0))]
    assert seqs == sorted(set(seqs))
    assert seqs[-1] == snapshot.load(home)[1].seq > end.seq
    assert cli("replay", "--verify").returncode == 0


def test_a_lock_holder_that_hangs_is_named_and_ending_it_is_enough(rig, home, enrol):
    enrol("alpha")
    tick(home)
    holder = rig.spawn(sys.executable, "-c", HOLDER)
    holder.stdout.readline()
    with pytest.raises(Problem, match=f"pid {holder.pid}"):
        step(home, lock_s=0.1)
    holder.send_signal(signal.SIGKILL)
    holder.wait()
    assert tick(home, full=True)


def test_a_reused_pid_is_a_session_that_has_ended(rig, home, enrol):
    enrol("alpha")
    stranger = rig.spawn("sleep", "600")
    born = processes.birth(stranger.pid) - 1
    launch = Launch(session="s", number=1, pid=stranger.pid, birth=born, at_ms=now_ms(), folder="/")
    assert step(home, [Launched(launch=launch, account="alpha")]).state.sessions
    assert not step(home).state.sessions
    assert processes.end([Process(pid=stranger.pid, birth=born)], 0, lambda: None)
    assert stranger.poll() is None


def test_a_notify_command_that_hangs_is_ended_and_the_tick_exits_0(rig, enrol):
    enrol("alpha", fail="401")
    rig.configure(notify_command=f"echo $$ >{rig.work}/pid; exec sleep 600")
    rig.tick()
    pid = int((rig.work / "pid").read_text())
    rig.wait(lambda: processes.birth(pid) is None, "the command to be ended")


def test_the_spool_is_bounded_when_no_step_drains_it(home, monkeypatch):
    monkeypatch.setattr(mailbox, "SPOOL_LIMIT", 5)
    home.make()
    for _ in range(9):
        mailbox.spool(str(home.state), {"event": "hook"})
    assert len(list(home.spool.iterdir())) == 5


def test_an_ended_launch_leaves_only_the_users_settings_behind(rig, home, enrol, claude):
    enrol("alpha")
    rig.ccswitch("exec", "--", "claude", "--settings", '{"model": "opus"}')
    step(home)
    draft = home.spool / ".left.1.draft"
    draft.touch()
    for path in (*home.launches.iterdir(), draft):
        os.utime(path, (0, now_ms() / 1000 - launches.LINGER_S - 5))
    state = step(home).state
    assert (state.sessions, list(home.launches.iterdir()), draft.exists()) == ({}, [], False)
    assert [json.loads(path.read_text()) for path in home.settings.iterdir()] == [{"model": "opus"}]


def test_a_settings_file_past_the_limit_is_refused_unread(rig, cli, enrol, claude):
    enrol("alpha")
    huge = rig.work / "huge.json"
    with huge.open("wb") as file:
        file.truncate(10**11)
    assert "over the limit of 64 MiB" in complaint(cli("exec", "--", "claude", "--settings", huge))


def test_deleting_the_log_orphans_no_session(rig, home, cli, enrol):
    enrol("alpha")
    occupy(home)
    home.log.unlink()
    rig.tick()
    assert len(snapshot.load(home)[0].sessions) == 1
    assert "was gone" in rig.log("notify")[0]["message"]
    assert cli("replay", "--verify").returncode == 0
