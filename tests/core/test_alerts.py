"""What needs a person is told once, with its true cause, and ends when that does."""

import pytest

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.facts import Activity, Hook, Pane
from ccswitch_core.policy import AccountPolicy, Policy
from ccswitch_core.rules import alerts
from ccswitch_core.units import DAY, HOUR, MINUTE, SECOND
from tests.core import rows
from tests.core.fleet import Fleet


def pinned(fleet):
    client = fleet.start("alpha")
    fleet.step(on.Pinned(session=client.id, pinned=True))
    return client


def paused(fleet):
    fleet.step(on.Paused(paused=True))
    return fleet.start("alpha")


def in_a_shared_pane(fleet):
    client = fleet.start("alpha")
    client.pane = Pane.SHARED
    return client


def never_dispatched(fleet):
    client = fleet.start("alpha")
    client.resume = "refused"
    return client


def asks_as_it_starts(fleet):
    client = fleet.start("alpha")
    client.start_problem = "a new client would stop at a question"
    return client


OBSTACLES = {
    "pinned": pinned,
    "paused": paused,
    "unmovable": lambda fleet: fleet.start("alpha", fixed="it is not in tmux"),
    "resume-dialog": asks_as_it_starts,
    "pane-not-ours": in_a_shared_pane,
    "not-dispatched": never_dispatched,
}


@pytest.mark.parametrize("kind", OBSTACLES)
def test_what_keeps_a_session_past_its_hard_line_is_told_once_until_the_reset(fleet, kind):
    client = OBSTACLES[kind](fleet).meter(91)
    fleet.wait(2 * SECOND)
    assert fleet.told == [kind]
    for _ in range(5):
        fleet.wait(10 * MINUTE, ticking=True)
        client.hook(on.Hook.STOP)  # or it would turn dormant
    assert (fleet.told, len(fleet.state.alerts)) == ([kind], 1)
    fleet.wait(11 * MINUTE, ticking=True)
    assert fleet.state.alerts == {}


@pytest.mark.parametrize("probe", [True, False])
@pytest.mark.parametrize("kind", ["pinned", "paused", "unmovable"])
def test_overage_is_told_within_a_tick_though_the_status_line_spares_the_probe(kind, probe):
    fleet = Fleet({"alpha": 50, "beta": 5}, probe=probe)
    client = OBSTACLES[kind](fleet).prompt()
    fleet.overage.add("alpha")
    fleet.wait(MINUTE)
    client.reply().meter(100)
    fleet.tick()
    assert "paid overage" in fleet.state.alerts[f"overage:{client.id}"]
    for _ in range(3):
        client.stop()
        fleet.wait(5 * MINUTE, ticking=True)
        client.prompt()
    assert sorted(fleet.told) == sorted([kind, "overage"])
    fleet.overage.clear()
    fleet.wait(HOUR, ticking=True)
    assert fleet.state.alerts == {}


@pytest.mark.parametrize("allowed", [True, False])
def test_overage_is_no_alert_where_it_is_allowed_or_nothing_spends(allowed):
    fleet = Fleet({"alpha": 50}, own={"alpha": AccountPolicy(allow_overage=allowed)})
    client = pinned(fleet)
    if allowed:
        client.prompt()
    fleet.overage.add("alpha")
    fleet.set("alpha", 101)
    assert "overage" not in fleet.told


def test_a_heal_that_cannot_be_made_names_its_cause_and_never_a_limit(fleet):
    client = never_dispatched(fleet).hit_wall()
    fleet.wait(40 * MINUTE, ticking=True)
    (message,) = fleet.state.alerts.values()
    assert (fleet.told, "tmux refused" in message) == (["not-dispatched"], True)
    assert len(client.session.spent) <= 1
    client.resume = "starts"
    fleet.wait(MINUTE, ticking=True)
    assert (client.account, fleet.state.alerts) == ("beta", {})


def test_a_wait_that_should_be_brief_is_told_at_the_second_tick(fleet, client):
    client.fail(rows.OVERLOADED, shows=Activity.DIALOG)
    fleet.wait(MINUTE, ticking=True)
    assert fleet.told == []
    fleet.wait(MINUTE, ticking=True)
    assert fleet.told == ["dialog"]


def test_a_move_that_waits_for_a_long_tool_needs_nobody(fleet, client):
    client.prompt().start_tool().meter(91)
    fleet.wait(10 * MINUTE, ticking=True)
    client.finish_tool()
    assert (fleet.moves, fleet.told) == ([("hard-switch", "beta")], [])


def test_a_dialog_that_follows_the_start_of_a_resume_needs_you(fleet, client):
    client.resume = "dialog"
    client.hit_wall()
    client.hook(Hook.START)
    client.shows(Activity.DIALOG)
    assert fleet.told == ["needs-you"]
    client.prompt(human=False)
    assert fleet.state.alerts == {}


def test_all_spent_outlasts_the_last_session_and_its_end_is_announced():
    fleet = Fleet({"alpha": 50})
    client = fleet.start().meter(91).hit_wall()
    fleet.step(on.Gone(**client.ids))
    assert (fleet.told, list(fleet.state.alerts)) == (
        ["nowhere-better", "all-spent"],
        ["all-spent"],
    )
    fleet.wait(HOUR, ticking=True)
    assert fleet.did(do.Resolve)[-1].key == "all-spent"
    news = fleet.did(do.Notify)[-1]
    assert (news.key, fleet.state.alerts) == ("room-again", {})
    assert "room again on alpha (5h 0%" in news.message


def test_a_token_is_warned_of_once_from_30_days_before_its_year_is_up(fleet):
    fleet.step(on.TokensDated(added_ms={"alpha": fleet.now - 334 * DAY}))
    assert fleet.told == []
    fleet.wait(DAY)
    fleet.step(on.Tick())
    assert "the token of alpha expires by" in fleet.state.alerts["broken:token-age"]
    fleet.wait(30 * DAY)
    fleet.step(on.Tick())
    assert "the token of alpha expired by" in alerts.current(fleet.state)["broken:token-age"]
    fleet.step(on.TokensDated(added_ms={"alpha": fleet.now}))
    assert (fleet.told, fleet.state.alerts) == (["broken"], {})


def test_probes_that_keep_failing_are_told_and_tried_though_no_reading_is_due(fleet, client):
    def work(minutes):
        for _ in range(minutes * 2):
            client.meter(50)
            fleet.wait(30 * SECOND)
            fleet.tick()

    fleet.broken["alpha"] = 502
    fleet.tick(full=True)
    work(9)
    assert fleet.told == []
    work(2)
    assert "HTTP 502" in fleet.state.alerts["probe-failing"]
    fleet.broken.clear()
    work(11)
    assert fleet.state.alerts == {}


def test_a_failed_relaunch_ends_when_its_conversation_runs_again(fleet, client):
    client.resume = "exits"
    client.hit_wall()
    assert fleet.told == ["relaunch-failed"]
    by_hand = fleet.start("beta")
    by_hand.conversation = client.conversation
    by_hand.prompt()
    assert fleet.state.alerts == {}


def test_a_dismissed_alert_is_hidden_while_it_lasts_and_told_if_it_comes_back(fleet):
    client = pinned(fleet).meter(91)
    fleet.step(on.Dismissed(key=f"pinned:{client.id}"))
    fleet.wait(10 * MINUTE, ticking=True)
    assert (fleet.told, alerts.current(fleet.state)) == (["pinned"], {})
    fleet.wait(HOUR, ticking=True)
    client.prompt().meter(91)
    assert (fleet.told, len(alerts.current(fleet.state))) == (["pinned"] * 2, 1)


def test_overage_is_told_on_a_disabled_account_which_gets_no_probe():
    fleet = Fleet({"alpha": 50, "beta": 5})
    client = pinned(fleet).prompt()
    accounts = {"alpha": AccountPolicy(enabled=False), "beta": AccountPolicy()}
    fleet.step(on.PolicySet(policy=Policy(accounts=accounts)))
    fleet.overage.add("alpha")
    client.reply().meter(100)
    fleet.tick()
    assert "paid overage" in fleet.state.alerts[f"overage:{client.id}"]


def test_a_pane_that_is_not_ours_is_told_once_however_the_turn_goes(fleet):
    client = in_a_shared_pane(fleet).prompt().meter(91)
    for _ in range(5):
        client.start_tool()
        fleet.wait(2 * MINUTE, ticking=True)
        client.finish_tool()
        fleet.wait(MINUTE, ticking=True)
    assert fleet.told == ["pane-not-ours"]


def test_a_dialog_is_told_though_earlier_moves_failed(fleet):
    client = never_dispatched(fleet).meter(91)
    fleet.wait(2 * MINUTE, ticking=True)
    client.prompt().shows(Activity.DIALOG)
    fleet.wait(3 * MINUTE, ticking=True)
    assert fleet.told == ["not-dispatched", "dialog"]


def test_with_nowhere_better_dialogs_and_short_jobs_bring_no_more_alerts():
    fleet = Fleet({"alpha": 91, "beta": 92})
    for _ in range(3):
        job = fleet.start("alpha", fixed="it runs with -p").prompt()
        fleet.wait(2 * MINUTE, ticking=True)
        fleet.step(on.Gone(**job.ids))
    client = fleet.start("alpha").prompt()
    for doing in (Activity.DIALOG, Activity.BUSY) * 2:
        client.shows(doing)
        fleet.wait(2 * MINUTE, ticking=True)
    assert fleet.told == ["nowhere-better"]
    fleet.wait(HOUR, ticking=True)
    assert fleet.state.alerts == {}


def test_a_new_try_at_the_wall_is_not_announced_as_room():
    fleet = Fleet({"alpha": 50, "beta": 95})
    client = fleet.start("alpha").hit_wall()
    told = list(fleet.told)
    for _ in range(2):
        client.prompt().hit_wall()
    assert (fleet.told, told[-1]) == (told, "all-spent")
    assert "all-spent" not in [each.key for each in fleet.did(do.Resolve)]
