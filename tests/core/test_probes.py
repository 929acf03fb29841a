"""Which accounts are read, and when."""

import pytest

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.assess.tiers import Tier
from ccswitch_core.policy import AccountPolicy
from ccswitch_core.units import HOUR, MINUTE, SECOND
from tests.core.fleet import Fleet, probed


def test_live_accounts_are_probed_every_minute_and_the_rest_every_ten():
    fleet = Fleet({"alpha": 0, "beta": 0, "capped": 108})
    fleet.start("alpha").prompt()
    fleet.actions.clear()
    fleet.wait(10 * MINUTE, ticking=True)
    assert sorted(probed(fleet.actions)) == ["alpha"] * 10 + ["beta", "capped"]


def test_an_idle_session_on_a_still_account_is_probed_less_after_five_minutes():
    fleet = Fleet({"alpha": 0})
    fleet.start()
    fleet.actions.clear()
    fleet.wait(5 * MINUTE + SECOND, ticking=True)
    assert len(probed(fleet.actions)) == 5
    fleet.wait(21 * MINUTE, ticking=True)
    assert len(probed(fleet.actions)) == 7


def test_an_account_that_someone_else_burns_is_still_probed_every_minute():
    fleet = Fleet({"alpha": 40})
    fleet.start()
    fleet.actions.clear()
    for minute in range(15):
        fleet.use("alpha", 40 + 2.5 * minute)
        fleet.wait(MINUTE, ticking=True)
    assert len(probed(fleet.actions)) == 15


def test_an_unused_account_is_probed_less_but_never_turns_unknown():
    fleet = Fleet({"alpha": 0})
    fleet.wait(31 * MINUTE, ticking=True)
    fleet.actions.clear()
    for _ in range(100):
        fleet.wait(MINUTE, ticking=True)
        assert fleet.tier("alpha") is Tier.NONE
    assert len(probed(fleet.actions)) == 4


def test_a_gate_that_waits_for_a_far_reset_stops_probing_every_minute():
    fleet = Fleet({"alpha": 108})
    for _ in range(20):
        fleet.wait(MINUTE)
        fleet.gate(fleet.request())
    assert len(probed(fleet.actions)) == 7


@pytest.mark.parametrize("tick_ms", [5 * SECOND, None])
def test_lost_probes_do_not_hold_up_a_heal_for_ever(tick_ms):
    fleet = Fleet({"alpha": 50, "beta": 0}, probe_every_ms=5 * SECOND)
    fleet.start("beta")
    client = fleet.start("alpha")
    fleet.wait(MINUTE)
    fleet.broken["beta"] = None
    client.hit_wall()
    for _ in range(5):
        fleet.wait(5 * SECOND)
        if tick_ms:
            fleet.tick()
    assert fleet.moves == [("walled-heal", "beta")]


def test_a_lost_look_at_the_pane_is_repeated_with_no_tick(fleet, client):
    fleet.use("alpha", 85)
    fleet.wakes += [
        action.at_ms
        for action in fleet.batch(on.Probed(account="alpha", reading=fleet.reading("alpha")))
        if isinstance(action, do.WakeAt)
    ]
    fleet.wait(21 * SECOND)
    assert fleet.moves == [("deferred-restart", "beta")]


def test_a_tick_that_is_a_second_early_still_probes():
    fleet = Fleet({"alpha": 0})
    fleet.start()
    fleet.wait(59 * SECOND)
    assert probed(fleet.tick()) == ["alpha"]


def test_a_fresh_status_line_spares_the_probe():
    fleet = Fleet({"alpha": 0})
    client = fleet.start()
    fleet.wait(MINUTE)
    client.meter(5)
    assert probed(fleet.tick()) == []


def test_a_full_tick_probes_every_enabled_account():
    fleet = Fleet({"alpha": 0, "beta": 0, "off": 0}, own={"off": AccountPolicy(enabled=False)})
    assert probed(fleet.tick(full=True)) == ["alpha", "beta"]


def test_a_probe_in_flight_is_not_repeated_until_it_is_lost():
    fleet = Fleet({"alpha": 0}, read=False)
    fleet.broken["alpha"] = None
    assert [probed(fleet.tick()), probed(fleet.tick())] == [["alpha"], []]
    fleet.wait(MINUTE)
    assert probed(fleet.tick()) == ["alpha"]


@pytest.mark.parametrize("broken", [{}, {"beta": 500}])
def test_a_probe_slower_than_its_interval_does_not_hold_up_a_heal_for_ever(broken):
    fleet = Fleet({"alpha": 50, "beta": 0}, probe_every_ms=5 * SECOND)
    client = fleet.start("alpha")
    fleet.wait(MINUTE)
    fleet.probe_ms, fleet.broken = 8 * SECOND, broken
    client.hit_wall()
    assert fleet.moves == [("walled-heal", "beta")]


def test_a_polite_move_reads_an_unread_account_without_waiting_for_a_tick():
    fleet = Fleet({"alpha": 50, "beta": 0}, read=False)
    fleet.start("alpha").meter(85)
    assert fleet.moves == [("deferred-restart", "beta")]


def test_with_probes_off_the_status_line_and_reset_times_do_it_all():
    fleet = Fleet({"alpha": 0, "beta": 0}, probe=False)
    client = fleet.start().prompt().start_tool().meter(91).finish_tool()
    client.hit_wall().hit_wall()
    fleet.tick(full=True)
    fleet.wait(HOUR)
    assert fleet.moves == [("hard-switch", "beta"), ("walled-heal", "alpha"), ("wake", "alpha")]
    assert fleet.did(do.Probe) == []


def test_a_passing_429_caps_no_account():
    fleet = Fleet({"alpha": 40, "beta": 0})
    fleet.start("alpha")
    before = fleet.state.account("alpha").reading
    fleet.broken["alpha"] = 429
    fleet.wait(3 * MINUTE, ticking=True)
    assert fleet.state.account("alpha").reading == before
    assert (fleet.tier("alpha"), fleet.moves, fleet.told) == (Tier.NONE, [], [])


@pytest.mark.parametrize("status", [400, 404])
def test_a_retired_probe_model_is_reported_and_blames_no_account(status):
    fleet = Fleet({"alpha": 40})
    fleet.broken["alpha"] = status
    fleet.tick(full=True)
    assert (fleet.tier("alpha"), fleet.told) == (Tier.NONE, ["probe-broken"])


def test_an_unreadable_token_closes_its_account_until_a_probe_gets_through():
    fleet = Fleet({"alpha": 0, "beta": 50})
    fleet.step(on.TokenChecked(account="alpha", problem="the keychain is locked"))
    assert (fleet.start().account, fleet.told) == ("beta", ["token-unreadable"])
    fleet.tick(full=True)
    assert fleet.state.alerts == {}
    assert fleet.start().account == "alpha"


def test_with_the_probes_model_retired_a_reading_lasts_as_with_probes_off(fleet, client):
    fleet.broken = {"alpha": 404, "beta": 404}
    fleet.wait(50 * MINUTE, ticking=True)
    client.prompt().meter(85).stop()
    assert (fleet.told[0], fleet.moves) == ("probe-broken", [("deferred-restart", "beta")])
