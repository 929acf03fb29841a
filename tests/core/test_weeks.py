"""Spending the week: where a session is placed, and when it is placed afresh."""

from collections import Counter

import pytest

from ccswitch_core import events as on
from ccswitch_core.actions import Moment, Reason
from ccswitch_core.assess import burn
from ccswitch_core.assess.demand import is_scarce
from ccswitch_core.facts import Finding, Found
from ccswitch_core.fold.history import windows_in_a_week
from ccswitch_core.policy import AccountPolicy
from ccswitch_core.units import DAY, HOUR, MINUTE
from tests.core import rows
from tests.core.fleet import Fleet, weeks


@pytest.mark.parametrize(
    ("alpha", "beta"),
    [
        pytest.param((5, 93, 6), (20, 40, 1), id="it-could-not-stay"),
        pytest.param((None, 10, 6), (None, 60, 1), id="the-soonest-reset"),
        pytest.param((None, 94.5, 1), (None, 10, 6), id="the-soonest-is-nearly-spent"),
        pytest.param((10, 60, 3), (10, 20, 3), id="more-is-left-to-spend"),
        pytest.param((None, 30, 2), (10, 30, 2), id="windows-slow-the-spending"),
        pytest.param((0, 30, 6), (None, 30, 0.5), id="the-large-plan-resets-tonight"),
        pytest.param((75, 20, 2), (5, 20, 4), id="its-window-is-nearly-full"),
    ],
)
def test_a_session_goes_where_quota_would_be_wasted_and_it_can_stay(alpha, beta):
    assert weeks(alpha=alpha, beta=beta).start().account == "beta"


def test_the_soonest_week_takes_a_crowd_only_if_it_has_no_window_to_fill():
    def placed(five_hour):
        fleet = weeks(alpha=(five_hour, 20, 1), beta=(five_hour, 20, 4))
        return Counter(fleet.start().account for _ in range(6))["alpha"]

    assert (placed(None), placed(0)) == (6, 3)


def test_a_session_that_lies_dormant_keeps_nobody_from_its_account():
    fleet = Fleet({"alpha": 0, "beta": 5}, resets_in_ms=4 * HOUR)
    for _ in range(5):
        fleet.start("alpha").prompt().stop()
    assert fleet.start().account == "beta"
    fleet.wait(20 * MINUTE, ticking=True)
    assert fleet.start().account == "alpha"


def test_how_many_windows_a_week_holds_is_learned_from_their_rises():
    fleet = Fleet({"alpha": 0}, resets_in_ms=4 * HOUR)
    client = fleet.start()
    assert windows_in_a_week(fleet.state, "alpha") == 5
    for percent in range(1, 76):
        fleet.wait(MINUTE)
        client.meter(percent, week=percent / 12)
    assert 9 < windows_in_a_week(fleet.state, "alpha") < 12


def test_an_account_with_no_window_has_a_burn_and_a_time_to_its_line():
    fleet = weeks(alpha=(None, 50, 4))
    client = fleet.start()
    fleet.wait(30 * MINUTE)
    client.meter(None, week=55)
    assert burn.as_shown(fleet.state, "alpha") == pytest.approx(1000, abs=10)
    assert round(burn.until_next_line(fleet.state, "alpha") / HOUR) == 4


def left_for(ms, *, used=60, **launch):
    """A session on alpha, whose week can wait for days. Beta's resets tomorrow."""
    fleet = weeks(alpha=(None, used / 3, 5), beta=(None, used, 1))
    client = fleet.start("alpha", **launch).prompt().stop()
    fleet.wait(ms, ticking=True)
    return fleet, client


def test_a_session_whose_cache_is_cold_is_placed_afresh_at_its_prompt_and_not_before():
    fleet, client = left_for(3 * HOUR)
    assert (fleet.moves, fleet.told) == ([], [])
    client.send()
    move = fleet.last_move
    assert (move.to, move.reason, move.moment) == ("beta", Reason.COLD, Moment.PROMPT)
    client.stop()
    fleet.wait(2 * HOUR, ticking=True)
    client.send()
    assert len(fleet.moves) == 1, "it is now where it should be"


@pytest.mark.parametrize("cause", ["warm", "plenty", "pinned", "paused", "grant", "shell"])
def test_it_stays_if_the_move_would_cost_or_lose_anything_or_gain_nothing(cause):
    fleet, client = left_for(50 * MINUTE, used=10 if cause == "plenty" else 60)
    if cause == "shell":
        client.prompt().stop(shells=("server",))
    client.findings = (Finding(what=Found.GRANT),) * (cause == "grant")
    fleet.step(on.Pinned(session=client.id, pinned=cause == "pinned"))
    fleet.step(on.Paused(paused=cause == "paused"))
    fleet.wait(0 if cause == "warm" else 2 * HOUR, ticking=True)
    client.send()
    assert (fleet.moves, client.boundaries) == ([], [])


def test_a_session_does_not_flee_from_its_own_work_after_each_pause():
    fleet = weeks(alpha=(0, 45, 3), beta=(0, 45, 3))
    client = fleet.start("alpha")
    for n in range(1, 4):
        client.send().meter(15 * n, week=45 + n).stop()
        fleet.wait(65 * MINUTE, ticking=True)
    assert fleet.moves == []


def test_what_a_disabled_account_spent_long_ago_does_not_make_quota_scarce():
    fleet = weeks(alpha=(None, 0, 5), old=(None, 95, 3))
    assert is_scarce(fleet.state, ["alpha", "old"])
    fleet.configure(alpha=AccountPolicy(), old=AccountPolicy(enabled=False))
    fleet.wait(15 * DAY)
    fleet.tick(full=True)
    assert not is_scarce(fleet.state, ["alpha", "old"])


def meet_opus_limit(client, *, dated=True):
    """A subagent fails at the model's own limit, and the main thread goes on."""
    until_ms = client.fleet.now + 2 * DAY if dated else None
    wall = rows.wall("seven_day_opus", until_ms, sidechain=True, id=f"wall-{client.fleet.now}")
    return client.prompt().writes(wall)


def test_a_session_leaves_for_its_subagents_model_and_the_others_stay(fleet, client):
    other = fleet.start("alpha").prompt().stop()
    meet_opus_limit(client).start_tool().finish_tool()
    assert (fleet.last_move.reason, fleet.last_move.moment) == (
        Reason.SUBAGENT_LIMIT,
        Moment.BOUNDARY,
    )
    assert (client.account, other.account, fleet.told) == ("beta", "alpha", [])


@pytest.mark.parametrize("dated", [True, False])
def test_it_is_reported_once_if_no_account_has_room_for_them(fleet, client, dated):
    for _ in range(5):
        meet_opus_limit(client, dated=dated).stop()
        fleet.wait(6 * MINUTE, ticking=True)
    assert (len(fleet.moves), fleet.told) == (1, ["subagent-limit"])


def test_only_its_hard_line_sends_it_back_to_an_account_that_would_stop_them():
    fleet = Fleet({"alpha": 0, "beta": 5}, resets_in_ms=4 * HOUR)
    client = meet_opus_limit(fleet.start("alpha")).stop()
    assert client.prompt().meter(85).stop().account == "beta"
    assert client.prompt().meter(91).stop().account == "alpha"


def test_a_later_move_passes_over_an_account_that_would_stop_them():
    fleet = Fleet({"alpha": 0, "beta": 5, "gamma": 40}, resets_in_ms=4 * HOUR)
    client = meet_opus_limit(fleet.start("alpha")).stop()
    client.prompt().meter(85).stop()
    assert [to for _, to in fleet.moves] == ["beta", "gamma"]
