"""Restarts in any terminal, of headless jobs, and with subagents that go on."""

import pytest
from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.actions import Moment, Reason
from ccswitch_core.assess.tiers import Tier
from ccswitch_core.facts import Activity, Hook, Pane
from ccswitch_core.rules import alerts
from ccswitch_core.units import DAY, MINUTE, SECOND
from tests.core import rows
from tests.core.fleet import Fleet


def test_a_resume_that_starts_late_ends_the_row_of_failed_resumes():
    fleet = Fleet({"alpha": 10, "beta": 5, "gamma": 5})
    clients = [fleet.start("alpha"), fleet.start("alpha")]
    for client in clients:
        client.resume = "dialog"
    fleet.set("alpha", 85)
    fleet.wait(36 * SECOND)
    assert "failed-resumes" in alerts.current(fleet.state)
    for client in clients:
        client.boot()
    fleet.step()
    assert (len(fleet.did(do.MoveConfirmed)), alerts.current(fleet.state)) == (2, {})


def test_a_heal_waits_for_a_subagents_tool_and_no_longer_than_the_grace(fleet):
    waits, gives_up = (fleet.start("alpha").prompt().start_agent("scout") for _ in range(2))
    for client in (waits, gives_up):
        client.hit_wall(shows=Activity.BUSY)
    assert fleet.moves == []
    waits.agent_at_boundary("scout")
    assert [(move.session, move.cut_agents) for move in fleet.did(do.Respawn)] == [
        (waits.id, ("scout",))
    ]
    fleet.wait(31 * SECOND)
    assert fleet.last_move.session == gives_up.id


def resumed_with(fleet, *agents):
    client = fleet.start("alpha")
    client.launch = replace(client.launch, number=2, awaited=agents)
    fleet.step(on.Launched(launch=client.launch, account="alpha"))
    client.boot()
    return client.prompt(human=False)


def test_subagents_that_have_not_come_back_are_carried_over_the_next_move(fleet):
    resumed_with(fleet, "one", "two").hit_wall()
    assert fleet.last_move.cut_agents == ("one", "two")


def test_one_that_is_left_out_is_told_after_the_reminder_and_outlasts_its_session(fleet):
    client = resumed_with(fleet, "one", "two").start_agent("one")
    client.hook(Hook.STOP, agents=("one",), reminded=True)
    fleet.step()
    assert fleet.told == []
    client.hook(Hook.STOP, agents=("one",))
    fleet.step(on.Gone(**client.ids))
    (message,) = alerts.current(fleet.state).values()
    assert (fleet.told, message.endswith(": two")) == (["subagents-left-out"], True)
    fleet.wait(DAY)
    fleet.tick()
    assert alerts.current(fleet.state) == {}


def test_with_no_screen_any_key_holds_a_polite_move_but_only_a_recent_one_holds_a_heal(fleet):
    idle, wedged = fleet.start("alpha"), fleet.start("beta")
    wedged.fail(rows.error(status=500, error="server_error"))
    for client in (idle, wedged):
        client.pane, client.key_ms = Pane.UNSEEN, fleet.now
    fleet.set("alpha", 85)
    fleet.wait(20 * SECOND)
    assert (fleet.moves, idle.reason, wedged.reason) == ([], Reason.TYPED_INPUT, Reason.TYPED_INPUT)
    fleet.wait(2 * MINUTE, ticking=True)
    assert [move.session for move in fleet.did(do.Respawn)] == [wedged.id]
    idle.send()
    assert fleet.last_move.session == idle.id


def test_a_session_whose_hooks_have_died_is_interrupted_in_the_end(fleet):
    client = fleet.start("alpha").prompt().start_tool()
    client.has_hooks = False
    fleet.set("alpha", 92)
    for _ in range(8):
        fleet.wait(10 * SECOND)
        if not fleet.moves:
            client.write(rows.row(rows.RowKind.RESULT, tools=(client.tool,)))
            client.start_tool()
    assert fleet.last_move.moment is Moment.ANY


@pytest.mark.parametrize(("seconds", "used_bp"), [(2, 9300), (5, 9300), (7, 1000)])
def test_a_subagents_figure_that_waited_for_the_status_lines_timer_is_no_fall(
    fleet, seconds, used_bp
):
    client = fleet.start("alpha").prompt().start_tool().start_agent("helper")
    fleet.set("alpha", 10)
    old = fleet.reading("alpha", status_line=True)
    fleet.wait(100 * SECOND)
    fleet.set("alpha", 93)
    fleet.wait(seconds * SECOND)
    client.report(replace(old, at_ms=fleet.now))
    client.shows(Activity.BUSY)
    assert fleet.state.account("alpha").reading.five_hour.used_bp == used_bp


@pytest.mark.parametrize("week", [False, True])
def test_a_reply_that_was_under_way_through_a_sleep_lifts_no_cap(fleet, week):
    client, other = fleet.start("alpha").prompt(), fleet.start("alpha")
    old = fleet.reading("alpha", status_line=True)
    fleet.set("beta", 108)
    fleet.set("alpha", 10 if week else 108, week=100 * week)
    fleet.wait(40 * MINUTE)
    client.report(replace(old, at_ms=fleet.now))
    assert fleet.tier("alpha") is Tier.CAPPED
    fleet.wait(SECOND)
    other.prompt().report(replace(old, at_ms=fleet.now))
    assert fleet.tier("alpha") is Tier.NONE, "a request made since then does show an early reset"


def test_a_figure_that_a_dialog_kept_from_the_status_line_is_no_fall(fleet):
    client = fleet.start("alpha").prompt().start_tool().shows(Activity.DIALOG)
    old = fleet.reading("alpha", status_line=True)
    fleet.set("alpha", 93)
    fleet.wait(5 * SECOND)
    client.activity = Activity.BUSY
    client.report(replace(old, at_ms=fleet.now))
    assert fleet.state.account("alpha").reading.five_hour.used_bp == 9300
    client.finish_tool()
    assert fleet.moves == [("hard-switch", "beta")]
