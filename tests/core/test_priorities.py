"""A low session leaves room for the others, and a high one gets it first."""

import pytest

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.actions import MoveKind
from ccswitch_core.facts import Priority
from ccswitch_core.present import explain
from ccswitch_core.present.status import session_status
from ccswitch_core.units import HOUR, MINUTE
from tests.core.fleet import Fleet

LOW, HIGH = Priority.LOW, Priority.HIGH


@pytest.fixture
def fleet():
    """Alpha resets in three hours, and beta, which is past its polite line, in four."""
    fleet = Fleet({"alpha": 50, "beta": 85}, read=False)
    fleet.resets = {name: at_ms + 2 * HOUR for name, at_ms in fleet.resets.items()}
    fleet.tick()
    return fleet


def reaches(client, percent, **use):
    return client.prompt().start_tool().meter(percent, **use).finish_tool()


def test_a_low_session_parks_at_the_polite_line_with_no_alert_and_another_works_on(fleet):
    low, other = fleet.start("alpha", priority=LOW), fleet.start("alpha")
    assert [fleet.hint(each)["five_hour"]["ask_bp"] for each in (low, other)] == [8000, 9000]
    reaches(low, 80)
    reaches(other, 81)
    fleet.wait(4 * MINUTE, ticking=True)
    assert [park.session for park in fleet.did(do.Park)] == [low.id]
    assert (fleet.moves, fleet.told) == ([], [])
    assert "low priority" in explain.session(fleet.state, low.session)


def test_with_somewhere_better_it_moves_at_the_boundary(fleet):
    low = fleet.start("alpha", priority=LOW)
    fleet.set("beta", 10)
    reaches(low, 80)
    assert (fleet.moves, fleet.did(do.Park)) == ([(MoveKind.HARD_SWITCH, "beta")], [])


def test_from_a_wall_it_does_not_take_the_room_that_is_left_for_the_others(fleet):
    low, other = fleet.start("alpha", priority=LOW), fleet.start("alpha")
    low.hit_wall()
    other.hit_wall()
    assert (low.account, other.account) == ("alpha", "beta")


def test_it_wakes_as_soon_as_its_priority_is_raised(fleet):
    low = reaches(fleet.start("alpha", priority=LOW), 80)
    fleet.step(on.Prioritised(session=low.id, priority=Priority.NORMAL))
    assert (fleet.moves, low.session.priority) == ([(MoveKind.WAKE, "alpha")], Priority.NORMAL)


@pytest.mark.parametrize(
    ("percent", "week", "minutes"), [(80, 0, 120), (92, 0, 165), (96, 0, 180), (80, 96, None)]
)
def test_it_wakes_for_the_leftovers_of_a_window_but_not_of_a_week(fleet, percent, week, minutes):
    reaches(fleet.start("alpha", priority=LOW), percent, week=week)
    fleet.wait(((minutes or 179) - 1) * MINUTE, ticking=True)
    assert fleet.moves == []
    fleet.wait(MINUTE)
    assert fleet.moves == ([(MoveKind.WAKE, "alpha")] if minutes else [])


def test_a_low_headless_job_is_held_and_not_ended(fleet):
    job = reaches(fleet.start("alpha", priority=LOW, headless=True, kept=True), 80)
    fleet.wait(30 * MINUTE, ticking=True)
    assert (len(job.boundaries), fleet.did(do.Park)) == (1, [])
    assert session_status(fleet.state, job.session) == "parked"
    fleet.set("alpha", 10)
    assert (job.boundaries, fleet.moves) == ([], [])


def test_at_a_reset_the_high_session_is_woken_first():
    fleet = Fleet({"alpha": 50})
    clients = [fleet.start(priority=level) for level in (LOW, *[Priority.NORMAL] * 4, HIGH)]
    for client in clients:
        client.hit_wall()
    fleet.wait(HOUR + MINUTE)
    woken = [move.session for move in fleet.did(do.Respawn)]
    assert (woken[0], woken[-1], len(woken)) == (clients[-1].id, clients[0].id, 6)


def test_the_last_room_elsewhere_goes_to_the_high_session():
    fleet = Fleet({"alpha": 50, "beta": 66})
    cheap = fleet.start("alpha", tokens=400_000)
    high = fleet.start("alpha", tokens=450_000, priority=HIGH)
    for client in (cheap, high):
        client.meter(50)
    fleet.set("alpha", 92)
    assert fleet.did(do.Respawn)[0].session == high.id
