"""Moves that would cost more than they gain, and waits that would gain nothing."""

import pytest

from ccswitch_core.actions import Reason
from ccswitch_core.assess.ranking import move_cost
from tests.core.fleet import Fleet


def crowded(percent, *, tokens=200_000):
    fleet = Fleet({"alpha": 50, "beta": 0})
    for _ in range(3):
        fleet.start("beta").prompt()
    fleet.set("beta", percent)
    return fleet, fleet.start("alpha", tokens=tokens)


@pytest.mark.parametrize(("other", "own"), [(70, 85), (82, 91), (89, 97)])
def test_until_a_burn_shows_that_quota_is_scarce_any_better_account_will_do(other, own):
    fleet, client = crowded(other)
    client.meter(own)
    assert len(fleet.moves) == 1


def test_the_contexts_of_its_subagents_count_towards_a_moves_cost():
    fleet, client = crowded(0)
    client.meter(50).prompt().stop(agents=("one", "two"))
    assert move_cost(fleet.state, client.session, "beta") == 300 + 2 * 45


@pytest.mark.parametrize(("other", "moves"), [(5, 2), (65, 1)])
def test_busy_large_sessions_queue_only_for_a_tight_account_and_work_meanwhile(other, moves):
    fleet = Fleet({"alpha": 50, "beta": other})
    clients = [fleet.start("alpha", tokens=300_000).meter(50).prompt() for _ in range(2)]
    fleet.set("alpha", 91)
    for client in clients:
        client.start_tool().finish_tool()
    assert (len(fleet.moves), clients[1].boundaries) == (moves, [])


def test_with_nowhere_to_go_subagents_stop_at_the_refuse_line_too():
    client = Fleet({"alpha": 50}).start().prompt().stop(agents=("scout",))
    assert client.meter(96).agent_at_boundary("scout").boundaries == []
    assert len(client.meter(97).agent_at_boundary("scout").boundaries) == 1


def test_with_nowhere_to_go_hooks_start_no_steps_until_it_is_time_to_park():
    fleet = Fleet({"alpha": 50})
    client = fleet.start().prompt().meter(91)
    assert (client.reason, fleet.hint(client)["wake_on_hook"]) == (Reason.NOWHERE, False)
    assert fleet.hint(client.meter(97))["wake_on_hook"]
