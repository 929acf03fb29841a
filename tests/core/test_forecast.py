"""Once the fleet's pace is known: only the moves that make the quota last longer."""

import pytest

from ccswitch_core.actions import Reason
from ccswitch_core.assess import burn
from ccswitch_core.assess.forecast import HORIZON_MS, lasts
from ccswitch_core.policy import AccountPolicy
from ccswitch_core.units import HOUR, MINUTE
from tests.core.fleet import Fleet


def late_resets(usage, **options):
    fleet = Fleet(usage, read=False, **options)
    fleet.resets = dict.fromkeys(usage, fleet.now + 4 * HOUR)
    fleet.tick()
    return fleet


def burn_for_ten_minutes(fleet, **rises):
    """Each account rises by so many points, at an even rate."""
    for _ in range(10):
        fleet.wait(MINUTE)
        for name, rise in rises.items():
            fleet.use(name, fleet.five_hour[name] + rise / 10)
        fleet.tick(full=True)


def test_the_pace_is_one_sessions_on_a_size_1_account():
    fleet = late_resets({"alpha": 10, "beta": 10}, own={"beta": AccountPolicy(size_pct=400)})
    for name in ("alpha", "beta", "beta"):
        fleet.start(name)
    assert burn.pace(fleet.state, "alpha") == 0
    burn_for_ten_minutes(fleet, alpha=1, beta=0.5)
    assert burn.pace(fleet.state, "alpha") == pytest.approx(600, abs=10)


@pytest.mark.parametrize(
    ("week", "options", "expected_ms"),
    [
        (0, {}, 3 * HOUR),
        (0, {"more": 2}, HOUR),
        (0, {"extra_bp": 1000}, 2 * HOUR),
        (0, {"more": -1}, HORIZON_MS),
        (93, {}, HOUR),
    ],
)
def test_an_account_lasts_until_either_window_reaches_the_line(week, options, expected_ms):
    fleet = late_resets({"alpha": 50})
    fleet.start().meter(50, week=week)
    assert lasts(fleet.state, "alpha", "polite", 1000, **options) == expected_ms


def test_a_window_that_resets_first_never_reaches_the_line():
    fleet = Fleet({"alpha": 50})
    fleet.start()
    assert lasts(fleet.state, "alpha", "polite", 1000) == HORIZON_MS


@pytest.mark.parametrize(("other", "leaving"), [(5, 4), (70, 2)])
def test_only_as_many_leave_as_the_other_account_can_carry_and_the_cheapest(other, leaving):
    fleet = late_resets({"alpha": 75.5, "beta": other})
    clients = [fleet.start("alpha", tokens=n).meter(75.5) for n in (9000, 3000, 7000, 5000)]
    burn_for_ten_minutes(fleet, alpha=4, beta=0)
    fleet.set("alpha", 80)
    fleet.wait(2 * MINUTE, ticking=True)
    moved = sorted(client.tokens for client in clients if client.account == "beta")
    assert moved == [3000, 5000, 7000, 9000][:leaving]


def test_a_session_that_is_kept_back_says_why_and_leaves_at_the_hard_line():
    fleet = late_resets({"alpha": 78, "beta": 66})
    for _ in range(3):
        fleet.start("beta").prompt()
    client = fleet.start("alpha")
    burn_for_ten_minutes(fleet, alpha=1, beta=3)
    client.meter(80)
    assert (fleet.moves, client.reason) == ([], Reason.NOWHERE)
    assert "a move to beta (5h 69%, week 0%) would gain too little" in client.session.why
    client.meter(90)
    assert fleet.moves == [("deferred-restart", "beta")]


def beside_a_hot_account(rise, **policy):
    fleet = late_resets({"alpha": 92, "beta": 92 - rise}, **policy)
    fleet.start("beta")
    client = fleet.start("alpha")
    burn_for_ten_minutes(fleet, alpha=0, beta=rise)
    return fleet, client


@pytest.mark.parametrize(
    ("rise", "policy", "moves"), [(1, {}, 0), (0, {}, 1), (1, {"park": False}, 1)]
)
def test_subagents_are_not_ended_for_an_account_that_is_being_used_up(rise, policy, moves):
    fleet, client = beside_a_hot_account(rise, **policy)
    client.prompt().stop(agents=("scout",)).meter(99).agent_at_boundary("scout")
    assert len(fleet.moves) == moves


def test_a_turn_that_would_be_parked_takes_what_room_there_is():
    fleet, client = beside_a_hot_account(1)
    client.prompt().start_tool().meter(97).finish_tool()
    assert fleet.moves == [("hard-switch", "beta")]


def test_a_session_whose_token_is_refused_takes_what_room_there_is():
    fleet, _ = beside_a_hot_account(1)
    fleet.broken["alpha"] = 401
    fleet.wait(MINUTE)
    fleet.tick(full=True)
    assert fleet.moves == [("auth-heal", "beta")]
