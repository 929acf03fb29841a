"""Whether a pool's room will last, and the warning when it will not."""

import pytest
from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.assess import demand
from ccswitch_core.assess.forecast import Quota, Supply, forecast, play
from ccswitch_core.facts import FIVE_HOURS, WEEK
from ccswitch_core.policy import AccountPolicy, Pool
from ccswitch_core.units import DAY, HOUR, MINUTE
from tests.core.fleet import Fleet, weeks, work_for


def ahead(fleet):
    return forecast(fleet.state, [*fleet.state.policy.accounts])


def hours(fleet, dry):
    return [round((at_ms - fleet.now) / HOUR) for at_ms in (dry.from_ms, dry.until_ms)]


@pytest.mark.parametrize("five_hour", [5, None])
def test_with_no_history_it_goes_by_the_week_so_far(five_hour):
    fleet = weeks(**dict.fromkeys("abcdef", (five_hour, 93, 5)))
    found = ahead(fleet)
    assert (hours(fleet, found.first), found.has_history) == ([3, 120], False)
    assert ahead(weeks(alpha=(five_hour, 20, 5))).dry == []


def test_a_reset_that_comes_in_time_is_counted():
    assert ahead(weeks(alpha=(None, 90, 0.5), beta=(None, 10, 6))).dry == []


@pytest.mark.parametrize("cause", ["unread", "stale", "a-new-week", "disabled"])
def test_what_is_not_known_is_not_good_news(cause):
    if cause == "unread":
        fleet = Fleet({"alpha": 0, "beta": 0}, read=False)
        fleet.broken["beta"] = 529
        fleet.tick()
    elif cause == "disabled":
        fleet = Fleet({"alpha": 0}, own={"alpha": AccountPolicy(enabled=False)})
    else:
        fleet = weeks(alpha=(0, 1, 6.9 if cause == "a-new-week" else 3))
        fleet.wait(6 * HOUR * (cause == "stale"))
        fleet.step()
    assert ahead(fleet).dry is None


@pytest.mark.parametrize(("before", "dry_in_hours"), [(0, None), (4, 5)])
def test_history_knows_which_day_and_hours_are_worked(before, dry_in_hours):
    """80% of a week goes in one spell of ten hours. The next week may have had work before it."""
    fleet = weeks(alpha=(None, 0, 7))
    work_for(fleet, 48, alpha=0)
    work_for(fleet, 10, alpha=8)
    work_for(fleet, 110, alpha=0)
    work_for(fleet, 15, alpha=before)
    work_for(fleet, 13, alpha=0)
    found = ahead(fleet)
    assert found.has_history
    assert (found.first and hours(fleet, found.first)[0] - 20) == dry_in_hours


def test_the_work_of_an_account_that_is_removed_is_still_expected():
    fleet = weeks(alpha=(None, 90, 1), beta=(None, 30, 4))
    work_for(fleet, 2, alpha=0.6, beta=0.4)
    assert ahead(fleet).dry == []
    fleet.configure(alpha=AccountPolicy(enabled=False), beta=AccountPolicy())
    disabled = hours(fleet, ahead(fleet).first)
    fleet.configure(beta=AccountPolicy())
    assert hours(fleet, ahead(fleet).first) == disabled


@pytest.mark.parametrize("cause", ["another-subscription", "a-reading-with-no-week"])
def test_a_figure_that_jumps_with_no_spending_is_not_taken_for_demand(cause):
    fleet = weeks(alpha=(0, 5, 1))
    if cause == "another-subscription":
        fleet.week_resets["alpha"] += DAY
    else:
        fleet.wait(MINUTE)
        lacking = replace(fleet.reading("alpha"), week=None)
        fleet.step(on.Probed(account="alpha", status=200, reading=lacking))
    fleet.wait(MINUTE)
    fleet.set("alpha", 0, week=60)
    assert sum(fleet.state.account("alpha").history.spent_bp) == 500


def test_a_clock_that_jumps_weeks_ahead_and_back_brings_no_good_news(monkeypatch):
    fleet = weeks(alpha=(None, 80, 5))
    real, now = fleet.reading("alpha"), fleet.now
    monkeypatch.setattr(fleet, "reading", lambda _: replace(real, at_ms=fleet.now))
    for fleet.now in (now + 40 * DAY, now + MINUTE):
        fleet.tick(full=True)
    assert hours(fleet, ahead(fleet).first) == [11, 120]


@pytest.mark.parametrize(("cause", "dry"), [("dead", 11), ("added", 10), ("early-reset", 3)])
def test_the_hours_without_room_are_known(cause, dry):
    fleet = weeks(alpha=(None, 98.5, 5), beta=(None, 0, 5))
    if cause == "dead":
        fleet.broken["beta"] = 401
    else:
        fleet.configure(alpha=AccountPolicy())
    work_for(fleet, 2, alpha=0)
    fleet.week["alpha"] *= cause != "early-reset"
    work_for(fleet, 8, alpha=0)
    if cause == "added":
        fleet.configure(alpha=AccountPolicy(), beta=AccountPolicy())
        fleet.tick(full=True)
    assert len(demand.past(fleet.state, [*fleet.state.policy.accounts]).dry) == dry


def test_windows_that_fill_stop_a_pool_whose_weeks_have_room():
    supply = Supply(Quota(50, 100, 4 * HOUR, FIVE_HOURS), Quota(1e6, 1e6, WEEK, WEEK))
    (dry,) = play([supply], [25] * 6, 0)
    assert (dry.from_ms, dry.until_ms, dry.unmet_bp) == (2 * HOUR, 4 * HOUR, 50)


def test_it_warns_once_and_in_time_and_the_warning_gives_way_when_the_pool_is_dry():
    fleet = weeks(alpha=(None, 30, 5))
    while not fleet.told:
        work_for(fleet, 1, alpha=1.5)
    warned_ms, (warning,) = fleet.now, fleet.did(do.Notify)
    assert "likely to run dry" in warning.message
    while fleet.week["alpha"] < 99:
        work_for(fleet, 1, alpha=1.5)
    work_for(fleet, 1, alpha=0)
    assert (fleet.told, fleet.state.alerts) == (["running-dry"], {})
    assert 12 * HOUR < fleet.now - warned_ms < 2 * DAY


def test_a_warning_ends_when_an_account_is_added():
    off = {"beta": AccountPolicy(enabled=False)}
    fleet = weeks({"own": off}, alpha=(None, 93, 5), beta=(None, 0, 1))
    fleet.wait(15 * MINUTE, ticking=True)
    assert list(fleet.state.alerts) == ["running-dry"]
    fleet.configure(alpha=AccountPolicy(), beta=AccountPolicy())
    fleet.wait(30 * MINUTE, ticking=True)
    assert "running-dry" not in fleet.state.alerts


def test_a_full_window_on_the_way_does_not_bring_the_warning_again():
    fleet = weeks(alpha=(0, 80, 4))
    for _ in range(2):
        fleet.wait(fleet.resets["alpha"] - fleet.now - 40 * MINUTE, ticking=True)
        fleet.set("alpha", 98, week=fleet.week["alpha"] + 4)
        fleet.wait(80 * MINUTE, ticking=True)
    assert fleet.told == ["running-dry"]


def test_a_warning_outlasts_a_night_with_no_reading_but_not_days():
    fleet = weeks({"probe": False}, alpha=(None, 90, 4))
    fleet.start().prompt().meter(None).stop()
    standing = []
    for wait_ms in (15 * MINUTE, 10 * HOUR, 2 * DAY):
        fleet.wait(wait_ms)
        fleet.tick()
        standing.append("running-dry" in fleet.state.alerts)
    assert standing == [True, True, False]


def test_each_pool_is_warned_of_by_itself():
    pools = {"work": Pool(accounts=("firm",), folders=("/work",), exclusive=True)}
    fleet = weeks({"pools": pools}, firm=(0, 93, 5), home=(0, 5, 5))
    fleet.wait(15 * MINUTE, ticking=True)
    assert [each.key for each in fleet.did(do.Notify)] == ["running-dry:work"]
