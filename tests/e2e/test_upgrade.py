"""An earlier release runs a fleet, and today's wheel then replaces it in place."""

import json
import shutil
import sysconfig

import psutil
import pytest

from ccswitch_io.drill.sandbox.reaper import running
from tests.e2e.fleet import client_of, end_tmux, idle_turn, moved, moves, pane_of
from tests.e2e.packages import GIT, OFFLINE, new_venv, pip, wheel, work_tree
from tests.shell.managers import Managers

ACCOUNTS = ("alpha", "beta", "gamma", "delta")


class Installed:
    """A release with its accounts, a setting and its service, in a virtual environment."""

    def __init__(self, rig, commit):
        if rig.run(*GIT, "cat-file", "-e", commit, check=False).returncode:
            pytest.skip(f"this clone lacks the commit {commit}")
        self.rig, self.venv, self.managers = rig, new_venv(rig), Managers(rig.bin)
        self.program = str(self.venv / "bin" / "ccswitch")
        archive, source = rig.home / "release.tar", rig.home / "release"
        rig.run(*GIT, "archive", "--output", str(archive), commit)
        source.mkdir()
        rig.run("tar", "-xf", str(archive), cwd=source)
        self._install(source)
        # The dependencies are the tests' own. test_install.py checks that pip brings them.
        (site,) = self.venv.glob("lib/*/site-packages")
        (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
        rig.env["PATH"] = f"{self.venv / 'bin'}:{rig.env['PATH']}"
        for name in ACCOUNTS:
            self("account", "add", name, stdin=rig.api.add(name).token)
        self("config", "set", "max_heals_per_day", "7")
        self("service", "install", "--systemd")

    def __call__(self, *words, **options):
        return self.rig.run(self.program, *words, **options).stdout

    def _install(self, source):
        built = wheel(self.rig, source)
        pip(self.rig, self.venv, "install", *OFFLINE, "--no-deps", "--force-reinstall", built)
        shutil.rmtree(source)

    def gate(self, account, *words):
        return [self.program, "exec", "--account", account, "--", "claude", *words]

    def start(self, account):
        pane = self.rig.shell()
        pane.run(self.gate(account))
        idle_turn(self.rig, pane, "drill say before")
        return pane

    def move(self, pane, account):
        count = len(self.rig.log("move-confirmed"))
        self("move", pane.id, "--to", account)
        moved(self.rig, pane, count + 1)

    def upgrade(self):
        """Installs today's code, runs the release's service, and reads what the release stored."""
        rig, written = self.rig, self.rig.log()
        self._install(work_tree(rig))
        probes = len(rig.api.requests(kind="probe"))
        self.managers.run_job(rig)
        rig.run(f"{self.program}-tick", "--full")
        assert {probe.account for probe in rig.api.requests(kind="probe")[probes:]} == {*ACCOUNTS}
        assert "max_heals_per_day = 7" in self("config", "show")
        assert json.loads(self("report", "--json"))["moves"]["manual-move"]["made"] == 1
        assert rig.log()[: len(written)] == written


def next_turn(rig, pane, conversation):
    """Runs a turn in the same conversation, and returns the account that answered."""
    request = idle_turn(rig, pane, "drill sh true -> say after")
    assert (request.conversation, "drill say before" in request.user_texts) == (conversation, True)
    return request.account


def test_what_e9064f9_stored_opens_and_its_sessions_go_on(rig):
    ccswitch = Installed(rig, "e9064f9")
    panes = [ccswitch.start("alpha"), ccswitch.start("beta")]
    ccswitch.move(panes[1], "alpha")
    talks = [pane.conversation for pane in panes]
    clients = [psutil.Process(client_of(pane)) for pane in panes]

    ccswitch.upgrade()

    assert all(map(running, clients))
    rig.api["alpha"].use_5h = 0.92
    rig.run(f"{ccswitch.program}-tick", "--full")
    # The one that e9064f9 had moved runs under a script of its own, which is no longer known.
    moved(rig, panes[0], 2)
    first, second = (next_turn(rig, *each) for each in zip(panes, talks, strict=True))
    assert (first != "alpha", second, running(clients[1])) == (True, "alpha", True)
    ccswitch.start("gamma")
    assert rig.api.finished(account="gamma", step="say before")
    assert "Older rules wrote seq 1 to" in ccswitch("replay", "--verify")


def test_the_sessions_of_408193c_are_restored_moved_and_healed(rig):
    ccswitch = Installed(rig, "408193c")
    pane = ccswitch.start("alpha")
    rig.tmux("rename-window", "-t", pane.id, "lost")
    rig.tmux("rename-session", "-t", pane.id, "old")
    lost = pane.conversation
    ccswitch.managers.run_job(rig)
    end_tmux(rig)
    ccswitch.managers.run_job(rig)
    assert len(json.loads(ccswitch("restore", "--json"))["sessions"]) == 1
    launched, was_moved = ccswitch.start("alpha"), ccswitch.start("beta")
    ccswitch.move(was_moved, "delta")
    talks = {pane: pane.conversation for pane in (launched, was_moved)}
    job = rig.spawn(*ccswitch.gate("beta", "-p", "drill gate g -> sh true -> say done"))
    job.stdin.close()
    rig.wait(lambda: rig.api.reached("g"), "the job")

    ccswitch.upgrade()

    # CHANGELOG.md warns that a job which meets a wall across the upgrade exits as its client did.
    rig.api["beta"].use_5h = 1.0
    rig.api.release("g")
    assert ("hit your limit" in job.stdout.read(), job.stderr.read(), job.wait()) == (True, "", 1)
    ccswitch("account", "disable", "beta")

    # No tick runs from here on, so only hooks that the release set up can start these heals.
    rig.api["delta"].use_5h = 1.0
    assert next_turn(rig, was_moved, talks[was_moved]) != "delta"
    was_moved.submit("/exit")
    rig.wait_shell(was_moved)
    ccswitch.move(launched, "gamma")
    rig.api["gamma"].use_5h = 1.0
    assert next_turn(rig, launched, talks[launched]) == "alpha"
    assert moves(rig) == ["manual-move", "walled-heal"] * 2

    ccswitch("restore", "--all")
    next_turn(rig, pane_of(rig, "old:lost"), lost)
    assert not list(rig.ccswitch_home.glob("launches/*/hook-failure.json"))
    assert not rig.log("move-failed")
    ccswitch("replay", "--verify")
