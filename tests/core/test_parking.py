"""With nowhere to go: run on, park at a boundary, and wake at the first reset."""

import pytest

from ccswitch_core import actions as do
from ccswitch_core.actions import Reason
from ccswitch_core.facts import Pane
from ccswitch_core.units import HOUR, MINUTE, SECOND
from tests.core import rows
from tests.core.fleet import Fleet


@pytest.fixture
def fleet():
    """Beta is spent, and resets an hour after alpha."""
    return Fleet({"alpha": 50, "beta": 108})


def park(client):
    return client.prompt().start_tool().meter(97).finish_tool()


def test_under_the_refuse_line_the_session_runs_on(fleet, client):
    client.prompt().start_tool().meter(96).finish_tool()
    assert (fleet.did(do.Park), client.boundaries, client.reason) == ([], [], Reason.NOWHERE)


def test_at_the_refuse_line_it_parks_and_says_until_when(fleet, client):
    park(client)
    assert [each.until_ms for each in fleet.did(do.Park)] == [fleet.resets["alpha"]]
    assert (fleet.moves, fleet.told, fleet.hint(client)["parked"]) == ([], ["all-spent"], True)


def test_with_parking_off_it_runs_on_to_the_wall():
    fleet = Fleet({"alpha": 50}, park=False)
    client = park(fleet.start())
    assert (fleet.did(do.Park), client.boundaries) == ([], [])


def test_a_session_that_could_not_be_woken_is_not_parked(fleet):
    park(fleet.start("alpha", fixed="it is not in tmux"))
    assert fleet.did(do.Park) == []


@pytest.mark.parametrize("registry", [True, False])
def test_a_parked_session_wakes_at_the_reset_with_no_tick(fleet, registry):
    park(fleet.start("alpha", registry=registry))
    fleet.wait(HOUR - MINUTE)
    assert fleet.moves == []
    fleet.wait(2 * MINUTE)
    assert (fleet.moves, fleet.last_move.prompt) == ([("wake", "alpha")], True)


def test_it_wakes_on_whichever_account_frees_first():
    fleet = Fleet({"first": 108, "own": 50})
    park(fleet.start("own"))
    fleet.wait(HOUR + MINUTE)
    assert fleet.moves == [("wake", "first")]


@pytest.mark.parametrize(("resume", "at_first"), [("starts", 6), ("dialog", 4)])
def test_four_wake_at_once_and_the_next_when_one_is_up_or_slow(fleet, resume, at_first):
    for client in [fleet.start("alpha") for _ in range(6)]:
        park(client).resume = resume
    fleet.wait(fleet.resets["alpha"] + 2 * SECOND - fleet.now)
    assert len(fleet.moves) == at_first
    fleet.wait(5 * SECOND)
    assert fleet.moves == [("wake", "alpha")] * 6


def test_a_persons_prompt_overrides_the_park(fleet, client):
    park(client).prompt().start_tool().finish_tool()
    assert (len(fleet.did(do.Park)), client.reason) == (1, Reason.OVERRIDDEN)


def test_a_prompt_of_the_clients_own_is_parked_again(fleet, client):
    park(client).prompt(human=False).start_tool().finish_tool()
    assert len(fleet.did(do.Park)) == 2


def test_a_session_that_went_on_by_itself_is_never_woken(fleet, client):
    park(client).prompt(human=False).stop()
    fleet.wait(2 * HOUR)
    assert fleet.moves == []


def test_a_wake_is_called_off_if_the_client_continues_just_before_the_kill(fleet, client):
    client.hit_wall()
    fleet.meanwhile = lambda: client.write(rows.AUTO_CONTINUE, rows.reply())
    fleet.wait(2 * HOUR)
    assert (len(fleet.moves), client.launch.number) == (1, 1)


def test_a_wake_that_someone_typing_holds_up_is_reported(fleet, client):
    park(client).pane = Pane.TYPED
    fleet.wait(HOUR - MINUTE)
    client.types_for(4 * MINUTE)
    assert (fleet.moves, fleet.told[-1]) == ([], "typed-input")


def test_subagents_are_held_never_stopped_and_go_on_at_the_reset(fleet, client):
    park(client.start_agent("scout")).agent_at_boundary("scout")
    fleet.wait(30 * MINUTE, ticking=True)
    answer = fleet.hint(client)["answers"]["scout"]
    assert (answer["park"], answer["until_ms"] > fleet.resets["alpha"]) == (False, True)
    fleet.wait(31 * MINUTE)
    assert (fleet.moves, client.boundaries) == ([], [])
