"""Leaving before the hard line, on the evidence of a burn."""

import pytest

from ccswitch_core.actions import Moment, Reason
from ccswitch_core.facts import Hook, Pane
from ccswitch_core.units import MINUTE, SECOND

HARD = [("hard-switch", "beta")]


def climb(client, to, *, by, every_ms=MINUTE, readings=8):
    for left in reversed(range(readings)):
        client.fleet.wait(every_ms)
        client.meter(to - left * by)
    return client


def test_at_a_brisk_burn_a_busy_session_leaves_at_a_boundary_past_the_polite_line(fleet, client):
    climb(client.prompt(), 79, by=1).start_tool().finish_tool()
    climb(client, 81, by=1, readings=2)
    fleet.wait(MINUTE)
    assert fleet.moves == [], "a reply that is streaming is not interrupted"
    client.start_tool().finish_tool()
    assert (fleet.moves, fleet.last_move.reason) == (HARD, Reason.BURN)
    assert (fleet.last_move.moment, fleet.last_move.prompt) == (Moment.BOUNDARY, True)


def test_the_grace_starts_at_the_hard_line_and_not_with_an_early_hold(fleet, client):
    climb(client.prompt(), 84, by=1).meter(91)
    fleet.wait(29 * SECOND)
    assert fleet.moves == []


def test_an_early_move_waits_for_subagents(fleet, client):
    climb(client.prompt().start_agent("scout"), 84, by=1).start_tool().finish_tool()
    assert (fleet.moves, client.boundaries) == ([], [])


def test_an_early_move_waits_for_a_shell_that_this_turn_left_running(fleet, client):
    client.prompt().hook(Hook.SHELL_START)
    climb(client, 84, by=1).start_tool().finish_tool()
    assert (fleet.moves, client.boundaries) == ([], [])


def test_an_early_move_waits_for_typed_input(fleet, client):
    client.pane = Pane.TYPED
    climb(client.prompt(), 84, by=1).start_tool().finish_tool()
    assert (fleet.moves, client.boundaries) == ([], [])


def test_a_modest_burn_moves_nobody_in_the_middle_of_a_turn(fleet, client):
    climb(client.prompt(), 89, by=0.3).start_tool().finish_tool()
    assert (fleet.moves, client.reason) == ([], Reason.IN_TURN)


@pytest.mark.parametrize("every_ms", [15 * SECOND, MINUTE])
def test_one_jump_is_no_burn(fleet, client, every_ms):
    climb(client.prompt(), 50, by=0, every_ms=every_ms)
    climb(client, 89, by=0, every_ms=every_ms, readings=1).start_tool().finish_tool()
    assert (fleet.moves, client.reason) == ([], Reason.IN_TURN)


def test_a_burst_is_stopped_short_of_the_hard_line_and_stays_stopped(fleet, client):
    client.prompt().stop(agents=("one", "two"))
    climb(client, 84, by=2, every_ms=11 * SECOND, readings=4).agent_at_boundary("one")
    climb(client, 84, by=0, every_ms=11 * SECOND, readings=1)
    assert (fleet.moves, len(client.boundaries)) == ([], 1)
    client.agent_at_boundary("two")
    assert (fleet.moves, fleet.last_move.reason) == (HARD, Reason.BURN)


def swarm(client, agents):
    return client.prompt().stop(agents=tuple(f"worker{n}" for n in range(agents)))


@pytest.mark.parametrize(
    ("agents", "percent", "held"), [(5, 89, 0), (6, 86, 0), (6, 87, 1), (40, 69, 0), (40, 70, 1)]
)
def test_a_swarm_is_stopped_by_its_size_before_the_meter_shows_a_burn(
    client, agents, percent, held
):
    swarm(client, agents).meter(percent)
    assert (client.session.run.hold is not None) == held


def test_a_swarm_starts_a_step_at_the_reading_that_would_stop_it(fleet, client):
    assert fleet.hint(swarm(client, 40).meter(50))["five_hour"]["wake_bp"] == 7000


@pytest.mark.parametrize(("other", "moves"), [(40, 1), (65, 0)])
def test_a_swarm_goes_only_where_it_would_not_be_sent_straight_back(fleet, client, other, moves):
    fleet.set("beta", other)
    swarm(client, 40).meter(70)
    fleet.wait(12 * MINUTE, ticking=True)
    assert len(fleet.moves) == moves


def test_a_reset_lets_a_swarm_go_that_was_held(fleet, client):
    fleet.wait(59 * MINUTE)
    swarm(client, 20).meter(85).agent_at_boundary("worker0")
    fleet.wait(2 * MINUTE, ticking=True)
    assert (fleet.moves, client.boundaries) == ([], [])


def test_subagents_between_the_lines_are_watched_closely(fleet, client):
    client.prompt().start_agent("scout").meter(82)
    assert fleet.hint(client)["five_hour"]["wake_bp"] == 8350


def test_a_known_pace_spares_boundaries_the_wait_for_a_reading(fleet, client):
    first = fleet.hint(client.meter(50))["five_hour"]["request_bp"]
    assert fleet.hint(climb(client, 52, by=0.2))["five_hour"]["request_bp"] < first // 4
