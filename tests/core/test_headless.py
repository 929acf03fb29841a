"""Jobs and streams: when they move, and what their callers are told."""

import pytest

from ccswitch_core.actions import Moment, Reason
from ccswitch_core.facts import Boundary, Finding, Found, Hook, Pane, Relayed
from ccswitch_core.units import HOUR, MINUTE, SECOND
from tests.core import rows

STREAM = {"headless": True, "streamed": True}
WEDGE = rows.error(status=500, error="server_error")


def asks(client, about):
    """What its relay is told when it asks."""
    client.obey = lambda _: None  # so that the answer stays to be read
    client.boundaries = [Boundary(id="relay", since_ms=client.fleet.now, relayed=about)]
    client.fleet.step()
    return answer(client)


def answer(client):
    found = client.fleet.hint(client)["answers"]["relay"]
    return bool(found["until_ms"]), found.get("failed", False), found.get("why", "")


def fill_the_others(fleet):
    for name in fleet.five_hour.keys() - {"alpha"}:
        fleet.set(name, 100)


@pytest.mark.parametrize("use", [85, 95])
def test_a_headless_job_at_rest_is_never_restarted(fleet, use):
    job = fleet.start("alpha", headless=True).prompt().stop()
    fleet.set("alpha", use)
    assert (fleet.moves, job.reason, fleet.told) == ([], Reason.HEADLESS, [])


def test_a_jobs_own_error_is_its_result_and_needs_no_word_of_ours(fleet):
    job = fleet.start("alpha", headless=True).fail(WEDGE)
    fleet.wait(MINUTE)
    assert (asks(job, Relayed.EXIT), fleet.moves) == ((False, True, ""), [])


@pytest.mark.parametrize("waits", [False, True])
def test_with_no_room_a_caller_is_kept_only_if_it_waits_and_is_told_why(fleet, waits):
    fill_the_others(fleet)
    job = fleet.start("alpha", headless=True, waits=waits).hit_wall()
    kept, failed, why = asks(job, Relayed.EXIT)
    assert (kept, failed, "frees first" in why) == (waits, True, True)


def test_a_result_is_kept_for_a_moment_in_case_its_error_is_still_to_be_written(fleet):
    job = fleet.start("alpha", headless=True).prompt()
    assert asks(job, Relayed.RESULT)[0]
    fleet.wait(3 * SECOND)
    assert answer(job) == (False, False, "")


def test_a_look_that_fails_keeps_the_caller_for_a_while_and_not_for_ever(fleet):
    job = fleet.start("alpha", headless=True)
    job.pane = Pane.UNREADABLE
    assert asks(job.hit_wall(), Relayed.EXIT)[0]
    fleet.wait(HOUR, ticking=True)
    why = "it has stopped at the limit of alpha, and tmux or ps does not answer"
    assert answer(job) == (False, True, why)


def test_a_crowd_at_one_wall_moves_a_few_at_a_time(fleet):
    jobs = [fleet.start("alpha", headless=True).prompt() for _ in range(20)]
    for job in jobs:
        job.resume = "dialog"  # so that no move ends
        job.hit_wall()
    assert len(fleet.moves) == fleet.state.tuning.moves_at_once
    assert (jobs[-1].reason, asks(jobs[-1], Relayed.EXIT)[0]) == (Reason.STAGGERED, True)


def test_a_dormant_stream_moves_only_when_its_relay_has_a_prompt_and_is_sent_none(fleet):
    stream = fleet.start("alpha", **STREAM).prompt().stop()
    fleet.wait(HOUR)
    fleet.set("alpha", 85)
    hint = fleet.hint(stream)
    assert (fleet.moves, hint["hold_message"], hint["hold_prompt"]) == ([], True, False)
    stream.boundaries = [Boundary(id="relay", since_ms=fleet.now, relayed=Relayed.MESSAGE)]
    fleet.step()
    assert (fleet.last_move.moment, fleet.last_move.prompt) == (Moment.IDLE, False)


def test_a_stream_with_a_skills_hooks_is_not_moved_between_turns(fleet):
    stream = fleet.start("alpha", **STREAM).prompt().stop()
    stream.seen = (Finding(what=Found.SKILL_HOOKS, name="deploy"),)
    fleet.set("alpha", 95)
    assert (asks(stream, Relayed.MESSAGE)[0], fleet.moves) == (False, [])
    stream.boundaries = []
    stream.hit_wall()
    assert fleet.last_move.prompt


def test_a_turn_that_its_program_was_given_back_is_not_continued(fleet):
    fill_the_others(fleet)
    stream = fleet.start("alpha", **STREAM).hit_wall()
    stream.hook(Hook.RETURNED)
    fleet.set("beta", 0)
    assert (len(fleet.moves), fleet.last_move.prompt) == (1, False)


def test_a_program_is_given_a_wedge_in_place_of_a_long_back_off(fleet):
    stream = fleet.start("alpha", **STREAM).fail(WEDGE)
    fleet.wait(10 * SECOND)
    stream.fail(WEDGE)
    assert (len(fleet.moves), asks(stream, Relayed.RESULT)[:2]) == (1, (False, True))
