"""Real sessions outlive a package that pip has installed, and then removed."""

import json
import shutil

from tests.e2e.fleet import idle_turn
from tests.e2e.packages import OFFLINE, new_venv, pip, wheel, work_tree
from tests.shell.managers import Managers


def status_line(name):
    """Shows the conversation's id from its input, and a word that the test can change."""
    conversation = r"""sed -n 's/.*"session_id":"\([^"]*\)".*/\1/p'"""
    command = f"""printf '%s ' "{name}'s" "$(cat ~/word)"; {conversation} # mine"""
    return {"type": "command", "command": command, "refreshInterval": 1}


def test_sessions_outlive_the_package_with_the_users_own_status_line(rig):
    venv, managers = new_venv(rig), Managers(rig.bin)
    pip(rig, venv, "install", *OFFLINE, wheel(rig, work_tree(rig)))
    ccswitch = str(venv / "bin" / "ccswitch")
    rig.run(ccswitch, "account", "add", "alpha", stdin=rig.api.add("alpha").token)
    rig.run(ccswitch, "service", "install", "--systemd")
    (rig.home / "word").write_text("installed")
    rig.client.settings(statusLine=status_line("file"))
    flag = ["--settings", json.dumps({"statusLine": status_line("flag")})]
    panes = {"file": rig.shell(), "flag": rig.shell()}
    for pane, words in zip(panes.values(), ([], flag), strict=True):
        pane.run([ccswitch, "exec", "--", "claude", *words])
        idle_turn(rig, pane)

    def each_goes_on(word):
        (rig.home / "word").write_text(word)
        for name, pane in panes.items():
            assert idle_turn(rig, pane, "drill sh true").account == "alpha"
            pane.wait_for(f"{name}'s {word} {pane.conversation}")
            assert "hook" not in pane.screen(history=True).lower()

    each_goes_on("installed")
    done = rig.run(ccswitch, "uninstall", "--purge", check=False)
    assert (done.returncode, managers.loaded()) == (1, [])
    assert all(f"{pane.id}, in work)" in done.stdout for pane in panes.values())

    assert done.stdout.endswith("pip uninstall ccswitch\n")
    pip(rig, venv, "uninstall", "--yes", "ccswitch")
    assert not list(venv.rglob("ccswitch-hook"))
    each_goes_on("removed")
    shutil.rmtree(rig.ccswitch_home)
    shutil.rmtree(venv)
    each_goes_on("purged")

    for pane in panes.values():
        rows = json.dumps(rig.client.rows(pane.conversation))
        assert "No such file" not in rows
        assert "hook_non_blocking_error" not in rows
        pane.submit("/exit")
        rig.wait_shell(pane)
        pane.run("echo ended with $?")
        pane.wait_for("ended with 0")
        assert "Traceback" not in pane.screen(history=True)
    assert not rig.ccswitch_home.exists()
