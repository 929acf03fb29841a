"""Many jobs at once, and what a job can ask for through the shim."""

import pytest

from simulations.benchmarks import jobs


def test_more_jobs_than_may_move_at_once_all_go_on_from_one_wall():
    assert jobs.at_one_wall(12).lost == 0


def test_hooks_that_fire_together_lose_no_event():
    assert jobs.hooks_lost(8, rounds=2) == 0


@pytest.fixture
def shim(rig, pair):
    """With a client that only ends."""
    (real := rig.root / "real").mkdir()
    (real / "claude").write_text("#!/bin/sh\necho ran\n")
    (real / "claude").chmod(0o755)
    rig.env["PATH"] = rig.env["PATH"].replace(f"{rig.bin}:", f"{rig.bin}:{real}:", 1)
    rig.ccswitch("shim", "install", "--dir", str(rig.bin))
    return str(rig.bin / "claude")


def test_a_variable_outranks_the_pool_and_a_bad_one_starts_nothing(rig, shim):
    pool = {"accounts": ["alpha"], "folders": [str(rig.work)], "priority": "high", "wait": True}
    bad = rig.run(shim, "-p", "task", env={"CCSWITCH_PRIORITY": "urgent"}, check=False)
    assert (bad.returncode, bad.stdout, "high, normal, low" in bad.stderr) == (2, "", True)
    rig.configure(pools={"batch": pool})
    rig.run(shim, "-p", "task")
    rig.run(shim, "-p", "task", env={"CCSWITCH_PRIORITY": "Low", "CCSWITCH_WAIT": "0"})
    placed = [(x["launch"]["priority"], x["launch"].get("waits")) for x in rig.log("placed")]
    assert placed == [("high", True), ("low", None)]


def test_a_job_that_waits_to_start_shows_in_status_until_it_starts_or_is_killed(rig, shim):
    rig.api["alpha"].use_5h = rig.api["beta"].use_5h = 1.0
    job, killed = (rig.spawn(shim, "-p", "task", env={"CCSWITCH_WAIT": "1"}) for _ in range(2))
    rig.wait(lambda: len(rig.status()["waiting"]) == 2, "both to wait")
    killed.kill()
    killed.wait()
    (entry,) = rig.status()["waiting"]
    assert (entry["pid"], "no account has room" in entry["why"]) == (job.pid, True)
    assert f"pid {job.pid}: no account has room" in " ".join(rig.ccswitch("status").stdout.split())
    rig.api["beta"].use_5h = 0.0
    rig.tick("--full")
    assert (job.stdout.read(), job.wait(), rig.status()["waiting"]) == ("ran\n", 0, [])
