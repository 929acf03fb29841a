"""What moves teach: the cost of re-caching, and the meter's lag."""

import pytest

from ccswitch_core import events as on
from ccswitch_core.assess.ranking import move_cost, owed
from ccswitch_core.fold.learning import lag_ms, recache_bp
from ccswitch_core.policy import AccountPolicy
from ccswitch_core.state import Learned
from ccswitch_core.units import HOUR, MINUTE, SECOND
from tests.core.fleet import Fleet

EVERY_MS = 15 * SECOND


def two_accounts(**options):
    return Fleet({"alpha": 50, "beta": 0}, resets_in_ms=4 * HOUR, **options)


def close_all(fleet):
    fleet.step(*(on.Gone(**client.ids) for client in fleet.clients.values()))
    fleet.set("alpha", 50)


def moved(fleet):
    """A session of 200,000 tokens that has just been moved to beta, and not yet prompted."""
    close_all(fleet)
    client = fleet.start("alpha", tokens=200_000).meter(85)
    assert client.account == "beta"
    return client


def works(client, cost, *, late_ms=0, burn=0.05, whole=False):
    """Four minutes of replies, of which the first costs `cost` more than the others."""
    fleet, before = client.fleet, client.fleet.five_hour[client.account]
    client.prompt()
    for n in range(16):
        percent = before + n * burn + cost * (n * EVERY_MS >= late_ms)
        client.meter(int(percent) if whole else percent)
        fleet.wait(EVERY_MS)
    fleet.use(client.account, percent)
    return client.stop()


def taught(cost, moves=3, **how):
    fleet = two_accounts()
    for _ in range(moves):
        works(moved(fleet), cost, **how)
    return fleet


@pytest.mark.parametrize("cost", [1, 3, 9])
@pytest.mark.parametrize("how", [{}, {"burn": 0.15}, {"whole": True}, {"late_ms": 45 * SECOND}])
def test_a_few_moves_show_the_cost_whatever_else_the_meter_does(cost, how):
    state = taught(cost, 5, **how).state
    assert (state.learned.moves, recache_bp(state)) == (5, pytest.approx(100 * cost, rel=0.2))


@pytest.mark.parametrize("late_s", [0, 30, 60])
def test_they_show_the_lag(late_s):
    assert lag_ms(taught(6, late_ms=late_s * SECOND).state) / SECOND == pytest.approx(late_s, abs=8)


def test_one_move_is_not_enough_to_believe_in_a_lag():
    assert lag_ms(taught(6, 1, late_ms=MINUTE).state) == 0


def test_the_cost_is_learned_for_size_1_and_scaled_for_each_account():
    fleet = two_accounts(own={"beta": AccountPolicy(size_pct=20)})
    client = works(moved(fleet), 45)
    assert move_cost(fleet.state, client.session, "alpha") == pytest.approx(900, rel=0.1)


@pytest.mark.parametrize(("cost", "account"), [(3, "beta"), (9, "alpha")])
def test_what_was_learned_decides_the_next_move(cost, account):
    fleet = taught(cost)
    close_all(fleet)
    fleet.set("beta", 72)
    assert fleet.start("alpha", tokens=200_000).meter(85).account == account


@pytest.mark.parametrize(("late_ms", "owes"), [(0, False), (MINUTE, True)])
def test_a_move_counts_against_its_account_until_a_late_meter_can_show_it(late_ms, owes):
    fleet = taught(6, late_ms=late_ms)
    client = moved(fleet).prompt().meter(20)
    assert bool(owed(fleet.state, "beta")) == owes
    fleet.wait(MINUTE)
    client.meter(26)
    assert owed(fleet.state, "beta") == 0


def test_a_cache_that_has_expired_teaches_as_a_move_does():
    fleet = two_accounts()
    client = works(fleet.start("beta", tokens=200_000), 0)
    assert fleet.state.learned == Learned()
    fleet.wait(HOUR + MINUTE, ticking=True)
    assert recache_bp(works(client, 9).fleet.state) > 800


def test_use_from_elsewhere_at_the_moment_of_a_move_is_soon_outweighed():
    fleet = taught(3)
    works(moved(fleet), 40)
    assert recache_bp(fleet.state) < 600
    for _ in range(5):
        works(moved(fleet), 3)
    assert recache_bp(fleet.state) < 450


@pytest.mark.parametrize("spoiler", ["reset", "refuse-line", "subagents"])
def test_a_move_whose_cost_cannot_be_told_teaches_nothing(spoiler):
    fleet = two_accounts()
    if spoiler == "reset":
        fleet.wait(4 * HOUR - MINUTE)
    client = moved(fleet)
    if spoiler == "subagents":
        fleet.state = fleet.state.with_session(client.session.with_run(awaited=("scout",)))
    works(client, 98 if spoiler == "refuse-line" else 9)
    assert (fleet.state.learned, fleet.state.account("beta").recaching) == (Learned(), None)


def test_a_short_turns_own_work_is_not_taken_for_re_caching():
    fleet = two_accounts()
    client = moved(fleet).prompt()
    for percent in (3, 5, 7):
        fleet.wait(20 * SECOND)
        client.meter(percent)
    client.stop()
    fleet.wait(30 * MINUTE, ticking=True)
    assert fleet.state.learned == Learned()


def test_no_run_of_bad_findings_rules_out_a_move_to_an_empty_account():
    fleet = two_accounts()
    for _ in range(8):
        fleet.set("beta", 0)
        works(moved(fleet), 70)
    close_all(fleet)
    fleet.set("beta", 0)
    assert fleet.start("alpha", tokens=1_000_000).hit_wall().account == "beta"
