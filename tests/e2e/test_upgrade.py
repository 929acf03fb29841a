"""Release 0.1 runs a fleet, and is then replaced in place by today's code."""

import shutil

import pytest

from tests.e2e.fleet import finished_on, idle_turn, moved, moves
from tests.e2e.packages import GIT, OFFLINE, new_venv, pip, wheel, work_tree
from tests.shell.managers import Managers

RELEASE = "e9064f9"


@pytest.fixture
def venv(rig):
    """With a wheel of the release installed, and first on PATH."""
    if rig.run(*GIT, "cat-file", "-e", RELEASE, check=False).returncode:
        pytest.skip(f"this clone lacks the commit {RELEASE}")
    archive, source, venv = rig.home / "release.tar", rig.home / "release", new_venv(rig)
    rig.run(*GIT, "archive", "--output", str(archive), RELEASE)
    source.mkdir()
    rig.run("tar", "-xf", str(archive), cwd=source)
    pip(rig, venv, "install", *OFFLINE, wheel(rig, source))
    shutil.rmtree(source)
    rig.env["PATH"] = f"{venv / 'bin'}:{rig.env['PATH']}"
    return venv


def test_the_releases_sessions_and_service_go_on_after_an_upgrade(rig, venv):
    managers, ccswitch = Managers(rig.bin), str(venv / "bin" / "ccswitch")
    for name in ("alpha", "beta", "gamma", "delta"):
        rig.run(ccswitch, "account", "add", name, stdin=rig.api.add(name).token)
    rig.run(ccswitch, "service", "install", "--systemd")
    launched, was_moved, quits = panes = [rig.shell() for _ in range(3)]
    for pane, account in zip(panes, ("alpha", "beta", "beta"), strict=True):
        pane.run([ccswitch, "exec", "--account", account, "--", "claude"])
        idle_turn(rig, pane)
    for count, pane in enumerate((was_moved, quits), start=1):
        rig.run(ccswitch, "move", pane.id, "--to", "delta")
        moved(rig, pane, count)
    conversations = [pane.conversation for pane in (launched, was_moved)]
    assert not [line for line in rig.log() if "rules" in line]

    today = wheel(rig, work_tree(rig))
    pip(rig, venv, "uninstall", "--yes", "ccswitch")
    pip(rig, venv, "install", *OFFLINE, today)

    managers.run_job(rig)
    assert "rules" in rig.log()[-1]
    assert len(rig.status()["sessions"]) == 3

    # The release's `pane.sh` still runs in this pane, and asks today's code for a shell.
    quits.submit("/exit")
    rig.wait(lambda: rig.log("gone", status=0), "the pane to report the exit")
    quits.run("echo back in a $((1 + 1))nd shell")
    quits.wait_for("back in a 2nd shell")

    # No tick runs from here on, so only the release's hooks can start the steps that heal.
    rig.run(ccswitch, "account", "disable", "beta")
    # Each has a wall of its own. A session whose wall is known already leaves at its prompt.
    walls = zip((launched, was_moved), ("alpha", "delta"), conversations, strict=True)
    for pane, account, conversation in walls:
        rig.api[account].use_5h = 1.0
        pane.submit("drill say healed")
        finished_on(rig, "gamma", conversation)
    assert moves(rig)[2:] == ["walled-heal"] * 2
    assert not list(rig.ccswitch_home.glob("launches/*/hook-failure.json"))
    assert "Older rules wrote seq 1 to" in rig.run(ccswitch, "replay", "--verify").stdout
