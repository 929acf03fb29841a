"""Moves that would cost more than they gain, and waits that would gain nothing."""

import pytest

from ccswitch_core.actions import Reason
from tests.core.fleet import Fleet


def crowded(percent, *, tokens=200_000):
    fleet = Fleet({"alpha": 50, "beta": 0})
    for _ in range(3):
        fleet.start("beta").prompt()
    fleet.set("beta", percent)
    return fleet, fleet.start("alpha", tokens=tokens)


@pytest.mark.parametrize(
    ("other", "own", "moves"),
    [(55, 85, 1), (70, 85, 0), (70, 91, 1), (82, 91, 0), (82, 97, 1)],
)
def test_a_large_session_joins_a_crowd_only_for_ample_room_or_need(other, own, moves):
    fleet, client = crowded(other)
    client.meter(own)
    assert len(fleet.moves) == moves


def test_a_small_session_costs_too_little_to_hold_back():
    fleet, client = crowded(82, tokens=10_000)
    client.meter(91)
    assert len(fleet.moves) == 1


@pytest.mark.parametrize(("other", "moves"), [(5, 2), (65, 1)])
def test_busy_large_sessions_queue_only_for_a_tight_account_and_work_meanwhile(other, moves):
    fleet = Fleet({"alpha": 50, "beta": other})
    clients = [fleet.start("alpha", tokens=300_000).meter(50).prompt() for _ in range(2)]
    fleet.set("alpha", 91)
    for client in clients:
        client.start_tool().finish_tool()
    assert (len(fleet.moves), clients[1].boundaries) == (moves, [])


def test_with_nowhere_to_go_subagents_may_finish_in_the_last_points():
    fleet = Fleet({"alpha": 50})
    client = fleet.start().prompt().stop(agents=("scout",)).meter(97).agent_at_boundary("scout")
    assert (client.boundaries, fleet.hint(client)["five_hour"]["ask_bp"]) == ([], 9900)
    assert fleet.hint(client)["wake_on_hook"], "the turn that their reports start must be parked"
    assert len(client.meter(99).agent_at_boundary("scout").boundaries) == 1


def test_with_nowhere_to_go_hooks_start_no_steps_until_it_is_time_to_park():
    fleet = Fleet({"alpha": 50})
    client = fleet.start().prompt().meter(91)
    assert (client.reason, fleet.hint(client)["wake_on_hook"]) == (Reason.NOWHERE, False)
    assert fleet.hint(client.meter(97))["wake_on_hook"]
