"""The rig's own promises, with no client."""

import sys
import tomllib

import psutil
import pytest

from ccswitch_io.drill.rig import CommandFailed, Rig
from ccswitch_io.drill.sandbox.reaper import running
from ccswitch_io.drill.sandbox.waiting import TimedOut

SLEEPER = "import time; time.sleep(600)"


def test_leaving_ends_what_the_rig_started_and_nothing_else(rig):
    with Rig() as inner:
        stubborn = inner.open("sh", "-c", "trap '' HUP TERM; echo set; exec sleep 600")
        stubborn.wait_for("set")
        pids = [stubborn.pid, int(stubborn.show("#{pid}")), inner.spawn("sleep", "600").pid]
        stubborn.respawn("sleep", "600")
        helper = (sys.executable, "-c", SLEEPER, str(inner.ccswitch_home))
        detach = '"$@" >/dev/null 2>&1 & echo $!'
        pids += [stubborn.pid, int(inner.run("sh", "-c", detach, "sh", *helper).stdout)]
        processes = [psutil.Process(pid) for pid in pids]
        inner.wait(lambda: processes[-1].cmdline()[1:2] == ["-c"], "the helper")
        onlooker = rig.spawn("sh", "-c", "read line", str(inner.ccswitch_home))

    assert not list(filter(running, processes))
    assert not inner.root.exists()
    assert onlooker.poll() is None


def test_the_callers_variables_stay_out_and_tmux_waits_until_needed(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    with Rig(base_url="http://127.0.0.1:1", env={"EXTRA": "yes"}) as rig:
        assert not rig.tmux.socket.exists()
        pane = rig.shell()
        pane.run('echo "[$ANTHROPIC_API_KEY] $ANTHROPIC_BASE_URL $EXTRA";')
        pane.wait_for("[] http://127.0.0.1:1 yes")
        with pytest.raises(RuntimeError, match="no stand-in"):
            rig.api.add("alpha")


def test_folders_and_arguments_reach_a_pane_as_text(rig):
    folder = rig.client.trust(rig.home / "a #{b};")
    pane = rig.open("sh", "-c", 'echo "$PWD $0"; read line', "c;", cwd=folder, remain=False)
    pane.wait_for(f"{folder} c;")
    assert pane.alive
    pane.keys("Enter")
    rig.wait(lambda: not pane.alive, "the pane to close")
    assert (pane.screen(), pane.registry()) == ("", {})


def test_config_keys_merge_with_what_is_there(rig):
    rig.config_path.write_text("park = true\n[accounts.a]\nsize = 2\n")
    rig.configure(park=None, switch_at=0.5, accounts={"a": {"enabled": False}})
    expected = {"switch_at": 0.5, "accounts": {"a": {"size": 2, "enabled": False}}}
    assert tomllib.loads(rig.config_path.read_text()) == expected


def test_the_log_is_read_without_a_half_written_line(rig):
    assert rig.log() == []
    rig.log_path.write_text('{"seq": 1, "event": "a"}\n{"seq": 2, "event": "b"}\n{"seq": 3, "ev')
    assert [line["seq"] for line in rig.log()] == [1, 2]
    assert rig.log("b") == rig.log(seq=2) == [{"seq": 2, "event": "b"}]


def test_a_time_out_shows_what_was_awaited_the_screens_and_the_log(rig):
    rig.log_path.write_text('{"event": "last words"}\n')
    rig.open("sh", "-c", "echo on screen; read line").wait_for("on screen")
    with pytest.raises(TimedOut, match=r"(?s)for a miracle.*on screen.*last words"):
        rig.wait(lambda: False, "a miracle", timeout=0)


def test_a_failed_command_shows_its_output(rig):
    with pytest.raises(CommandFailed, match="exited 3\nfed"):
        rig.run("sh", "-c", "cat; exit 3", stdin="fed")
