"""Which reading wins, how long a wall stands, and whose figures they are."""

import pytest
from attrs import evolve as replace
from hypothesis import given, settings
from hypothesis import strategies as st

from ccswitch_core import events as on
from ccswitch_core.assess.tiers import Tier
from ccswitch_core.facts import Reading, Window
from ccswitch_core.fold.meter import record
from ccswitch_core.state import WHOLE, Account
from ccswitch_core.tuning import Tuning
from ccswitch_core.units import DAY, HOUR, MINUTE, SECOND
from tests.core import rows
from tests.core.fleet import START_MS, Fleet


def reading(percent, at_ms):
    window = Window(used_bp=percent * 100, resets_ms=START_MS + HOUR)
    return Reading(at_ms=START_MS + at_ms, five_hour=window)


def figure(*readings):
    account = Account()
    for each in readings:
        account = record(account, each, Tuning(), probe=False)
    return account.reading.five_hour.used_bp // 100


def foreign(fleet, percent):
    window = Window(used_bp=percent * 100, resets_ms=fleet.now + 4 * HOUR)
    return Reading(at_ms=fleet.now, five_hour=window)


def test_an_idle_panes_old_figure_does_not_win():
    assert figure(reading(92, 10 * MINUTE), reading(5, 0)) == 92


def test_a_small_fall_a_moment_later_is_only_reordering():
    assert figure(reading(91, 0), reading(89, SECOND)) == 91


def test_in_a_burst_a_long_replys_old_figure_is_not_taken_for_a_fall():
    burst = [reading(70 + 6 * n, n * 11 * SECOND) for n in range(4)]
    assert figure(*burst, reading(72, 34 * SECOND)) == 88
    assert figure(*burst, reading(3, 34 * SECOND)) == 3


def test_the_status_lines_100_does_not_hide_a_probes_108():
    assert figure(reading(108, 0), reading(100, MINUTE)) == 108


def test_the_high_water_mark_yields_to_a_newer_lower_reading():
    assert figure(reading(100, 0), reading(3, 2 * MINUTE)) == 3
    assert figure(reading(3, 2 * MINUTE), reading(100, 0)) == 3


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.lists(st.integers(0, 99), min_size=1, max_size=6), st.data())
def test_rising_figures_end_at_the_highest_in_any_order_of_delivery(percents, data):
    rising = [reading(each, n * 7 * SECOND) for n, each in enumerate(sorted(percents))]
    assert figure(*data.draw(st.permutations(rising * 2))) == max(percents)


def test_the_high_water_mark_of_a_capped_account_is_reread_and_lifted():
    fleet = Fleet({"alpha": 104})
    fleet.use("alpha", 0)
    fleet.wait(10 * MINUTE, ticking=True)
    assert fleet.tier("alpha") is Tier.NONE


def test_a_window_expires_at_its_reset():
    fleet = Fleet({"alpha": 0}, probe=False)
    fleet.start().meter(98)
    fleet.wait(HOUR)
    fleet.step()
    assert fleet.tier("alpha") is Tier.NONE


def test_stale_data_turns_unknown_but_a_high_figure_stays_a_floor():
    fleet = Fleet({"low": 10, "high": 92})
    fleet.broken = {"low": 500, "high": 500}
    fleet.wait(40 * MINUTE, ticking=True)
    assert (fleet.tier("low"), fleet.tier("high")) == (Tier.UNKNOWN, Tier.HARD)


@pytest.mark.parametrize("resets_ms", [None, START_MS - HOUR])
def test_a_wall_with_a_past_or_missing_reset_stands_for_some_minutes(resets_ms):
    fleet = Fleet({"alpha": 10})
    fleet.start().fail(rows.wall(resets_ms=resets_ms))
    fleet.wait(4 * MINUTE, ticking=True)
    assert fleet.moves == []
    fleet.wait(2 * MINUTE)
    assert fleet.moves == [("wake", "alpha")]


@pytest.mark.parametrize(("percent", "cap_ms"), [(5, 5 * MINUTE), (100, HOUR)])
def test_the_money_pools_far_reset_does_not_cap_the_account(percent, cap_ms):
    fleet = Fleet({"alpha": 0}, probe=False)
    client = fleet.start().meter(percent)
    client.fail(rows.wall("overage", resets_ms=START_MS + 30 * DAY))
    until_ms = fleet.state.account("alpha").caps[WHOLE].until_ms
    assert until_ms == pytest.approx(START_MS + cap_ms, abs=SECOND)


def test_a_wall_that_names_no_limit_is_not_blamed_on_a_half_used_week():
    fleet = Fleet({"alpha": 0}, probe=False)
    fleet.start().meter(55, week=60).fail(rows.WALL_NOTICE)
    assert fleet.state.account("alpha").caps[WHOLE].until_ms == fleet.resets["alpha"]


@pytest.mark.parametrize("limit", ["seven_day_opus", "seven_day_overage_included"])
def test_a_probe_that_meets_one_models_limit_leaves_the_others_free(limit):
    fleet = Fleet({"alpha": 10})
    refused = replace(fleet.reading("alpha"), rejected=limit, rejected_until_ms=START_MS + DAY)
    fleet.step(on.Probed(account="alpha", status=429, reading=refused))
    assert fleet.tier("alpha", "sonnet") is Tier.NONE


def test_a_session_not_on_the_account_we_think_is_reported_and_its_figures_ignored():
    fleet = Fleet({"alpha": 9, "beta": 0})
    fleet.start("alpha").report(foreign(fleet, 95))
    assert (fleet.told, fleet.moves, fleet.tier("alpha")) == (["wrong-account"], [], Tier.NONE)


def test_a_wall_that_does_not_fit_the_account_we_think_is_reported():
    fleet = Fleet({"alpha": 9})
    fleet.start().fail(rows.wall("seven_day", resets_ms=START_MS + DAY))
    assert "wrong-account" in fleet.told


def test_a_session_that_walls_on_a_foreign_account_is_restarted_only_up_to_the_cap():
    fleet = Fleet({"alpha": 9})
    client = fleet.start()
    for _ in range(5):
        client.report(foreign(fleet, 99)).fail(rows.wall(resets_ms=fleet.now + 4 * HOUR))
    assert fleet.moves == [("walled-heal", "alpha")] * 3
    assert fleet.tier("alpha") is Tier.NONE


def test_a_window_that_began_anew_is_checked_at_once_and_raises_no_alarm():
    fleet = Fleet({"alpha": 9, "beta": 0})
    client = fleet.start("alpha")
    fleet.tick(full=True)
    fleet.resets["alpha"] += 3 * HOUR
    client.meter(85)
    assert (fleet.told, fleet.moves) == ([], [("deferred-restart", "beta")])


def test_a_status_line_that_lands_just_after_a_probe_is_taken_as_older(fleet, client):
    fleet.wait(MINUTE)
    late = fleet.reading("alpha", status_line=True)
    fleet.use("alpha", 75)
    fleet.tick(full=True)
    client.report(replace(late, at_ms=fleet.now))
    assert fleet.state.account("alpha").reading.five_hour.used_bp == 7500
