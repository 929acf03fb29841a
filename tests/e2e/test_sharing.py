"""Pools and priorities, with real clients."""

from ccswitch_io.drill.rig import CCSWITCH
from tests.e2e.fleet import finished_on, heat, idle_turn, moves, one_to, ran, verified

STEPS = "drill repeat 6 echo {i} >>ran; sleep 0.5"


def test_a_session_at_the_wall_waits_for_its_pool_and_cannot_be_moved_out_of_it(rig):
    rig.add_accounts("firm", "team", "own")
    rig.configure(pools={"work": {"accounts": ["firm", "team"]}})
    pane = rig.open(*CCSWITCH, "exec", "--pool", "work", "--account", "firm", "--", "claude")
    conversation = pane.conversation
    refused = rig.ccswitch("move", pane.id, "--to", "own", "--force", check=False)
    assert (refused.returncode, "not in the session's pool" in refused.stderr) == (2, True)
    heat(rig, "team", 1.0)
    rig.api["firm"].use_5h = 1.0
    pane.submit("drill say done")
    rig.wait(lambda: rig.log("notify", key="all-spent:work"), "the alert")
    heat(rig, "team", 0.1)
    finished_on(rig, "team", conversation)
    assert [request for request in rig.api.requests(account="own") if request.conversation] == []


def test_a_low_session_parks_at_the_polite_line_and_another_works_on(rig):
    rig.add_accounts("alpha", use_5h=0.7)
    low = rig.open(*CCSWITCH, "exec", "--priority", "low", "--", "claude")
    other = rig.open(*CCSWITCH, "exec", "--", "claude")
    conversation = low.conversation
    low.submit(STEPS)
    rig.wait(lambda: ran(rig), "the first tool")
    rig.api["alpha"].use_5h = 0.82
    rig.wait(lambda: rig.log("park"), "the park")
    low.wait_status("idle")
    idle_turn(rig, other, "drill repeat 2 true")
    assert (len(ran(rig)) < 6, len(rig.log("park")), rig.log("notify")) == (True, 1, [])
    rig.ccswitch("priority", low.id, "normal")
    finished_on(rig, "alpha", conversation)
    assert (ran(rig), moves(rig), verified(rig)) == (one_to(6), ["wake"], True)


def test_a_low_headless_job_waits_at_the_polite_line_and_then_finishes_elsewhere(rig):
    rig.add_accounts("alpha", "beta", use_5h=0.82)
    job = rig.spawn(*CCSWITCH, "exec", "--priority", "low", "--", "claude", "-p", STEPS)
    job.stdin.close()
    rig.wait(lambda: [s for s in rig.status()["sessions"] if s["state"] == "parked"], "the hold")
    assert (ran(rig), job.poll()) == (one_to(1), None)
    heat(rig, "beta", 0.1)
    assert (job.stdout.read().strip(), job.wait(), ran(rig)) == ("Finished.", 0, one_to(6))
    assert rig.api.finished()[-1].account == "beta"
