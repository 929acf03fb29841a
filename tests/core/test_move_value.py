"""Moves that would cost more than they gain, and waits that would gain nothing."""

import pytest

from ccswitch_core import events as on
from ccswitch_core.actions import Reason
from ccswitch_core.assess import burn
from ccswitch_core.assess.move_value import HORIZON_MS, lasts
from ccswitch_core.assess.ranking import move_cost
from ccswitch_core.policy import AccountPolicy
from ccswitch_core.units import HOUR, MINUTE
from tests.core import rows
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


def late_resets(usage, **options):
    return Fleet(usage, resets_in_ms=4 * HOUR, **options)


def burn_for_ten_minutes(fleet, **rises):
    """Each account rises by so many points, at an even rate."""
    for _ in range(10):
        fleet.wait(MINUTE)
        for name, rise in rises.items():
            fleet.use(name, fleet.five_hour[name] + rise / 10)
        fleet.tick(full=True)


def test_the_pace_is_a_reserve_an_hour_until_it_is_seen_and_is_that_of_a_size_1_account():
    fleet = late_resets({"alpha": 10, "beta": 10}, own={"beta": AccountPolicy(size_pct=400)})
    for name in ("alpha", "beta", "beta"):
        fleet.start(name).prompt()
    assert burn.pace(fleet.state) == fleet.state.policy.reserve_bp
    for _ in range(18):
        burn_for_ten_minutes(fleet, alpha=3, beta=1.5)
    assert burn.pace(fleet.state) == pytest.approx(1800, rel=0.06)


@pytest.mark.parametrize(
    ("week", "options", "expected_ms"),
    [
        (0, {}, 3 * HOUR),
        (0, {"more": 2}, HOUR),
        (0, {"extra_bp": 1000}, 2 * HOUR),
        (0, {"more": -1}, HORIZON_MS),
        (98, {}, HOUR // 2),
    ],
)
def test_an_account_lasts_until_either_window_reaches_the_line(week, options, expected_ms):
    fleet = late_resets({"alpha": 67}, reserve_bp=1000, read=False)
    fleet.use("alpha", 67, week=week)
    fleet.start()
    assert lasts(fleet.state, "alpha", **options) == expected_ms


def test_a_window_that_resets_first_never_reaches_the_line():
    fleet = Fleet({"alpha": 50})
    fleet.start()
    assert lasts(fleet.state, "alpha") == HORIZON_MS


def beside_a_crowd(percent, *, own=1, tokens=9000, own_resets_in_ms=4 * HOUR):
    """Alpha is at 79%, beta has three sessions, and each session burns 6 points an hour."""
    fleet = late_resets({"alpha": 79 - own, "beta": percent - 3}, read=False)
    fleet.resets["alpha"] = fleet.now + own_resets_in_ms
    for _ in range(3):
        fleet.start("beta").prompt()
    clients = [fleet.start("alpha", tokens=tokens - n).meter(79 - own) for n in range(own)]
    burn_for_ten_minutes(fleet, alpha=own, beta=3)
    return fleet, clients


@pytest.mark.parametrize(("other", "leaving"), [(5, 2), (45, 1), (70, 0)])
def test_sessions_leave_only_while_the_other_would_last_twice_as_long_cheapest_first(
    other, leaving
):
    fleet, clients = beside_a_crowd(other, own=4)
    fleet.set("alpha", 80)
    assert [client.account for client in clients] == ["alpha"] * (4 - leaving) + ["beta"] * leaving


@pytest.mark.parametrize(("other", "figures"), [(30, (80, 90)), (60, (80, 90, 97))])
def test_a_session_that_is_kept_back_says_why_and_leaves_by_the_refuse_line(other, figures):
    fleet, (client,) = beside_a_crowd(other)
    for percent in figures[:-1]:
        assert client.meter(percent).reason is Reason.NOWHERE
        assert f"to beta (5h {other}%, week 0%) would gain too little" in client.session.why
    client.meter(figures[-1])
    assert fleet.moves == [("deferred-restart", "beta")]


@pytest.mark.parametrize(("hours", "leaving"), [(4, 2), (0.5, 0)])
def test_sessions_stay_on_an_account_that_will_last_until_its_reset(hours, leaving):
    fleet, _ = beside_a_crowd(5, own=4, own_resets_in_ms=int(hours * HOUR))
    fleet.set("alpha", 80)
    assert len(fleet.moves) == leaving


def test_an_account_with_no_session_is_always_worth_a_move():
    fleet, (client,) = beside_a_crowd(60)
    for other in [each for each in fleet.clients.values() if each.account == "beta"]:
        fleet.step(on.Gone(**other.ids))
    client.meter(80)
    assert fleet.moves == [("deferred-restart", "beta")]


def test_no_forecast_keeps_a_swarm_back():
    fleet, (client,) = beside_a_crowd(60)
    agents = tuple(f"worker{n}" for n in range(6))
    client.prompt().stop(agents=agents).meter(90)
    for agent in agents:
        client.agent_at_boundary(agent)
    assert fleet.moves == [("hard-switch", "beta")]


def test_a_session_whose_token_is_refused_takes_what_room_there_is():
    fleet, _ = beside_a_crowd(75)
    fleet.broken["alpha"] = 401
    fleet.wait(MINUTE)
    fleet.tick(full=True)
    assert fleet.moves == [("auth-heal", "beta")]


def test_sessions_that_were_left_open_keep_nobody_from_an_account():
    fleet = late_resets({"alpha": 69, "beta": 10})
    for _ in range(30):
        fleet.start("beta")
    client = fleet.start("alpha").prompt()
    fleet.wait(10 * MINUTE, ticking=True)
    burn_for_ten_minutes(fleet, alpha=10, beta=0)
    client.meter(80).stop()
    assert [to for _, to in fleet.moves] == ["beta"]


@pytest.mark.parametrize("stop", ["park", "wall"])
@pytest.mark.parametrize(("other", "tokens", "moves"), [(76, 200, 1), (82, 200, 0), (82, 50, 1)])
def test_a_stopped_session_is_not_shuffled_to_a_nearly_full_crowd(stop, other, tokens, moves):
    fleet, (client,) = beside_a_crowd(other, tokens=1000 * tokens)
    if stop == "park":
        client.prompt().start_tool().meter(97).finish_tool()
    else:
        client.hit_wall()
    assert len(fleet.moves) == moves
    if not moves:
        assert "a move to beta (5h 82%, week 0%) would gain too little" in client.session.why
        assert "has room enough to be worth a move" in fleet.state.alerts["all-spent"]
        for each in fleet.clients.values():
            if each is not client:
                each.stop()
        fleet.set("beta", 79)
        fleet.wait(20 * MINUTE, ticking=True)
        assert client.account == "beta", "once the crowd has gone quiet"


def test_a_session_that_was_told_to_wrap_up_does_not_count_as_able_to_stay():
    fleet, (client,) = beside_a_crowd(70)
    client.prompt().meter(95).writes(rows.CHECKPOINT).stop()
    assert fleet.moves == [("walled-heal", "beta")]
