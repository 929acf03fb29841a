"""A machine that sleeps, and whose clock is set. What only macOS does is simulated."""

import json
import os
import sys
import time

import psutil
import pytest

from ccswitch_io.adapters import processes
from ccswitch_io.hook import statusline
from ccswitch_io.ipc import mailbox
from tests.shell.managers import Managers
from tests.shell.support import occupy

HOUR_NS = 3600 * 10**9


@pytest.mark.parametrize("asleep", [True, False])
def test_the_tick_has_stopped_only_if_it_was_missed_while_awake(
    rig, home, cli, enrol, monkeypatch, asleep
):
    Managers(rig.bin)
    enrol("alpha")
    occupy(home)
    rig.tick()
    (folder,) = map(str, home.launches.iterdir())
    for clock in ["time_ns"] if asleep else ["time_ns", "monotonic_ns"]:
        now = getattr(time, clock)
        monkeypatch.setattr(time, clock, lambda now=now: now() + HOUR_NS)
    line = statusline.render(folder, b"", {}, mailbox.HINT.read(folder))
    findings = json.loads(cli("doctor", "--json").stdout)["findings"]
    says_so = [
        b"tick has stopped" in line,
        json.loads(cli("status", "--json").stdout)["tick_stopped"],
        "tick has stopped" in cli("status").stdout,
        "tick has stopped" in cli("watch", "--once").stdout,
        any((each["check"], each["level"]) == ("tick", "problem") for each in findings),
    ]
    assert says_so == [not asleep] * 5


@pytest.mark.parametrize("by_s", [3600, -2])
def test_on_macos_a_session_outlives_a_change_of_the_clock(monkeypatch, by_s):
    monkeypatch.setattr(sys, "platform", "darwin")
    born = processes.birth(os.getpid())
    boot_s, create_time = psutil.boot_time(), psutil.Process.create_time
    monkeypatch.setattr(psutil, "boot_time", lambda: boot_s + by_s)
    monkeypatch.setattr(psutil.Process, "create_time", lambda own: create_time(own) + abs(by_s))
    assert processes.is_running(os.getpid(), born)
    assert not processes.is_running(os.getpid(), born + 100 * abs(by_s))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux calls such a process a zombie")
def test_a_process_runs_until_its_parent_can_collect_it(rig):
    script = (
        "import ctypes, os, threading\n"
        "threading.Thread(target=lambda: (os.read(0, 1), os._exit(0))).start()\n"
        "ctypes.CDLL(None).pthread_exit(None)"
    )
    child = rig.spawn(sys.executable, "-c", script)
    rig.wait(lambda: psutil.Process(child.pid).status() == psutil.STATUS_ZOMBIE, "its first thread")
    assert processes.birth(child.pid) is not None
    child.stdin.close()
    rig.wait(lambda: processes.birth(child.pid) is None, "its last thread")
    assert child.poll() == 0


def test_on_macos_doctor_says_what_notifications_need(rig, cli, monkeypatch):
    Managers(rig.bin)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "Script Editor" in cli("doctor").stdout
    rig.configure(notify_command="true")
    assert "Script Editor" not in cli("doctor").stdout
