"""The machine sleeps, or its clock is set back."""

from attrs import evolve as replace
from attrs import field

from ccswitch_core import events as on
from ccswitch_core import units
from ccswitch_core.assess.tiers import Tier
from ccswitch_core.evolve import fold
from ccswitch_core.state import State
from ccswitch_core.units import HOUR, MINUTE, SECOND
from ccswitch_core.values import frozen
from tests.core import rows
from tests.core.fleet import Fleet, probed


def step_back(fleet, ms):
    fleet.now -= ms
    fleet.wakes.clear()
    fleet.step()


def test_after_a_step_back_new_readings_and_hooks_still_count(fleet, client):
    client.prompt()
    policy = fleet.state.policy
    step_back(fleet, HOUR)
    client.meter(85).stop()
    assert (fleet.moves, fleet.state.policy) == ([("deferred-restart", "beta")], policy)


def test_after_a_step_back_probes_and_walls_are_not_missed(fleet, client):
    step_back(fleet, HOUR)
    fleet.wait(MINUTE)
    assert probed(fleet.tick()) == ["alpha"]
    client.hit_wall()
    assert fleet.moves == [("walled-heal", "beta")]


def test_a_step_back_does_not_stretch_a_back_off(fleet, client):
    client.fail(rows.OVERLOADED)
    step_back(fleet, HOUR)
    fleet.wait(10 * SECOND)
    assert fleet.moves == [("wedge-heal", "alpha")]


def test_a_step_back_does_not_make_a_parked_session_seem_to_have_gone_on():
    fleet = Fleet({"alpha": 50})
    fleet.start().prompt().start_tool().meter(97).finish_tool()
    step_back(fleet, 10 * MINUTE)
    fleet.wait(2 * HOUR)
    assert fleet.moves == [("wake", "alpha")]


def test_a_moment_of_jitter_does_not_move_time_back(fleet):
    before = fleet.state
    step_back(fleet, SECOND)
    assert fleet.state == before


def test_after_a_long_sleep_a_walled_session_wakes_and_expired_figures_move_nobody():
    fleet = Fleet({"alpha": 50, "beta": 108})
    walled, idle = fleet.start("alpha"), fleet.start("alpha")
    walled.hit_wall()
    fleet.now += 9 * HOUR
    fleet.tick()
    assert (fleet.moves, idle.launch.number) == ([("wake", "alpha")], 1)
    assert fleet.tier("beta") is Tier.NONE


def test_a_status_line_from_before_a_step_back_does_not_hide_newer_readings(fleet, client):
    before = fleet.reading("alpha", status_line=True)
    client.report(before)
    fleet.now -= HOUR
    client.report(before)
    assert fleet.state.account("alpha").reading.at_ms <= fleet.now


def test_a_probe_from_before_a_step_back_caps_its_account_only_until_the_reset(fleet):
    fleet.use("beta", 108)
    reading = fleet.reading("beta")
    ahead = replace(reading, at_ms=fleet.now + 48 * HOUR)
    fleet.step(on.Probed(account="beta", status=429, reading=ahead))
    fleet.wait(reading.rejected_until_ms - fleet.now + MINUTE, ticking=True)
    assert fleet.tier("beta") is Tier.NONE


def test_only_an_instant_moves_back_with_the_clock():
    @frozen
    class Times:
        seen_ms: int = field(metadata=units.INSTANT)
        resets_ms: int = field(metadata=units.RESET)
        lasted_ms: int = field(metadata=units.DURATION)

    state = State(now_ms=9 * HOUR, left_out={"times": Times(8 * HOUR, 8 * HOUR, 8 * HOUR)})
    moved = fold(state, [on.Clock(now_ms=6 * HOUR)])
    assert moved.left_out == {"times": Times(5 * HOUR, 8 * HOUR, 8 * HOUR)}
