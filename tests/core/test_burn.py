"""The one way to leave in mid-turn before the hard line: a swarm that would reach it."""

import pytest

from ccswitch_core.actions import Reason
from ccswitch_core.facts import Hook
from ccswitch_core.units import MINUTE
from tests.core.fleet import weeks

HARD = [("hard-switch", "beta")]


def climb(client, to, *, by, every_ms=MINUTE, readings=8):
    for left in reversed(range(readings)):
        client.fleet.wait(every_ms)
        client.meter(to - left * by)
    return client


@pytest.mark.parametrize("by", [0.3, 1, 8])
def test_no_measured_burn_moves_a_session_in_mid_turn_before_its_hard_line(fleet, client, by):
    climb(client.prompt(), 89, by=by).start_tool().finish_tool()
    assert (fleet.moves, client.reason) == ([], Reason.IN_TURN)
    client.start_tool().meter(90).finish_tool()
    assert (fleet.moves, fleet.last_move.reason) == (HARD, Reason.HARD_LINE)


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


@pytest.mark.parametrize("five_hour", [0, None])
@pytest.mark.parametrize(("week", "held"), [(90, False), (94.5, True)])
def test_a_swarm_is_stopped_by_the_week_if_that_binds(five_hour, week, held):
    fleet = weeks(alpha=(five_hour, 90, 4), beta=(0, 0, 4))
    client = swarm(fleet.start("alpha"), 40).meter(five_hour, week=week)
    assert (client.session.run.hold is not None) == held


def test_a_swarm_that_is_held_stays_held_as_it_shrinks(fleet, client):
    swarm(client, 6).meter(87).agent_at_boundary("worker0")
    client.hook(Hook.AGENT_STOP, agent="worker5")
    fleet.step()
    assert (fleet.moves, len(client.boundaries)) == ([], 1)
    for n in range(1, 5):
        client.agent_at_boundary(f"worker{n}")
    assert (fleet.moves, fleet.last_move.reason) == (HARD, Reason.BURN)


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
