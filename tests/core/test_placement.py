"""Lines, tiers and where a new session goes."""

from collections import Counter

import pytest

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.assess.ranking import ranking
from ccswitch_core.assess.tiers import Tier
from ccswitch_core.policy import AccountPolicy
from ccswitch_core.units import HOUR, MINUTE
from tests.core.fleet import Fleet, probed

SIX = dict.fromkeys("abcdef", 10)
FAR_MS = 4 * HOUR


@pytest.mark.parametrize(
    ("five_hour", "week", "expected"),
    [
        (79.99, 94.99, Tier.NONE),
        (80, 0, Tier.POLITE),
        (89.99, 0, Tier.POLITE),
        (90, 0, Tier.HARD),
        (96.99, 0, Tier.HARD),
        (97, 0, Tier.CAPPED),
        (108, 0, Tier.CAPPED),
        (0, 95, Tier.POLITE),
        (0, 98, Tier.HARD),
        (0, 99, Tier.CAPPED),
        (85, 98, Tier.HARD),
        (92, 95, Tier.HARD),
    ],
)
def test_the_worst_line_crossed_in_any_window_gives_the_tier(five_hour, week, expected):
    fleet = Fleet({"alpha": 0})
    fleet.set("alpha", five_hour, week=week)
    assert fleet.tier("alpha") is expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("switch_at_bp", Tier.POLITE),
        ("switch_hard_at_bp", Tier.HARD),
        ("refuse_at_bp", Tier.CAPPED),
        ("weekly_switch_at_bp", Tier.POLITE),
        ("weekly_hard_at_bp", Tier.HARD),
        ("weekly_refuse_at_bp", Tier.CAPPED),
    ],
)
def test_an_accounts_own_line_binds_that_account_only(line, expected):
    fleet = Fleet({"alpha": 0, "beta": 0}, own={"alpha": AccountPolicy(lines={line: 5000})})
    for name in ("alpha", "beta"):
        fleet.set(name, 50, week=50)
    assert (fleet.tier("alpha"), fleet.tier("beta")) == (expected, Tier.NONE)


def test_unknown_accounts_rank_after_polite_ones_and_before_hard_ones():
    fleet = Fleet({"capped": 108, "hard": 91, "unread": 0, "polite": 85, "fine": 79}, read=False)
    fleet.broken["unread"] = 500
    fleet.tick()
    order = [rank.account for rank in ranking(fleet.state, fleet.five_hour)]
    assert order == ["fine", "polite", "unread", "hard", "capped"]


def test_each_live_session_adds_its_reserve_to_the_score():
    fleet = Fleet({"alpha": 0, "beta": 12}, resets_in_ms=HOUR)
    assert [fleet.start().account for _ in range(4)] == ["alpha", "alpha", "beta", "alpha"]


def test_sessions_do_not_all_go_to_an_account_that_is_about_to_reset():
    fleet = Fleet({"alpha": 5, "beta": 10, "gamma": 10}, read=False, resets_in_ms=FAR_MS)
    fleet.resets["alpha"] = fleet.now + 5 * MINUTE
    assert Counter(fleet.start().account for _ in range(12)) == {"alpha": 7, "beta": 3, "gamma": 2}


def test_a_larger_account_takes_more_sessions():
    own = {"big": AccountPolicy(size_pct=400)}
    fleet = Fleet({"big": 0, "small": 0}, own=own, resets_in_ms=FAR_MS)
    assert Counter(fleet.start().account for _ in range(10)) == {"big": 8, "small": 2}


def test_a_session_that_ended_frees_its_reserve():
    fleet = Fleet({"alpha": 0, "beta": 5})
    fleet.step(on.Gone(**fleet.start().ids))
    assert fleet.start().account == "alpha"


def test_twelve_placements_on_six_equal_accounts_give_two_each():
    fleet = Fleet(SIX, resets_in_ms=FAR_MS)
    fleet.step(*(fleet.request(session=f"s{n}") for n in range(12)))
    assert Counter(place.account for place in fleet.did(do.Place)) == dict.fromkeys(SIX, 2)


@pytest.mark.parametrize("age_ms", [None, 5 * MINUTE])
def test_twelve_gates_give_two_each_while_probes_come_back_one_by_one(age_ms):
    fleet = Fleet(SIX, read=age_ms is not None, resets_in_ms=FAR_MS)
    fleet.wait(age_ms or 0)
    waiting, probes = [fleet.request(session=f"s{n}") for n in range(12)], []
    for _ in range(20):
        for request in waiting:
            probes += [each for each in fleet.batch(request) if isinstance(each, do.Probe)]
        waiting = [each for each in waiting if each.launch.session not in fleet.state.sessions]
        if probes:
            fleet.batch(*next(fleet.carry_out(probes.pop(0))))
    assert Counter(place.account for place in fleet.did(do.Place)) == dict.fromkeys(SIX, 2)


def test_the_chosen_account_is_reread_if_its_reading_is_old():
    fleet = Fleet({"alpha": 0, "beta": 30})
    fleet.use("alpha", 99)
    fleet.wait(2 * MINUTE)
    assert fleet.start().account == "beta"


def test_a_fresh_reading_places_at_once():
    fleet = Fleet({"alpha": 0})
    actions = fleet.step(fleet.request())
    assert (probed(actions), len(fleet.did(do.Place))) == ([], 1)


@pytest.mark.parametrize("answer", [None, 500, 429])
def test_a_launch_fails_open_when_no_probe_gives_a_reading(answer):
    fleet = Fleet({"alpha": 0}, read=False)
    fleet.broken["alpha"] = answer
    assert fleet.start().account == "alpha"


def test_with_every_account_refused_the_gate_says_when_the_first_frees():
    fleet = Fleet({"alpha": 108, "beta": 97})
    refusal = fleet.gate(fleet.request())
    assert refusal.until_ms == fleet.resets["alpha"]
    assert "alpha frees first" in refusal.why


def test_a_dead_token_is_not_reported_as_quota():
    fleet = Fleet({"alpha": 108, "beta": 0, "off": 0}, own={"off": AccountPolicy(enabled=False)})
    fleet.broken["beta"] = 401
    fleet.tick(full=True)
    why = fleet.gate(fleet.request()).why
    assert "alpha frees first" in why
    assert "account add beta --replace" in why
    assert "account enable off" in why


def test_an_account_that_was_asked_for_is_given_with_a_warning_if_spent():
    fleet = Fleet({"alpha": 98, "beta": 0})
    placed = fleet.gate(fleet.request("alpha"))
    assert placed.account == "alpha"
    assert "no room" in placed.warning


def test_no_5h_window_is_usable_and_moved_on_the_week():
    fleet = Fleet({"alpha": 30, "ultra": None})
    fleet.set("ultra", None, week=40)
    client = fleet.start("ultra").meter(None, week=94)
    assert fleet.moves == []
    client.meter(None, week=95)
    assert fleet.moves == [("deferred-restart", "alpha")]


def test_the_money_pool_in_use_counts_as_full():
    fleet = Fleet({"alpha": 60, "beta": 85})
    fleet.overage.add("alpha")
    fleet.tick(full=True)
    assert fleet.tier("alpha") is Tier.CAPPED


def test_allowed_overage_is_the_last_resort():
    fleet = Fleet({"paid": 0, "beta": 95}, own={"paid": AccountPolicy(allow_overage=True)})
    fleet.overage.add("paid")
    fleet.set("paid", 100)
    assert fleet.gate(fleet.request()).account == "beta"
    fleet.set("beta", 97)
    assert fleet.gate(fleet.request()).account == "paid"
