"""The log stays small and the hooks start few steps: news, stays and hints."""

from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.actions import Reason
from ccswitch_core.assess.dedupe import is_news
from ccswitch_core.facts import RowKind
from ccswitch_core.units import HOUR, MINUTE
from tests.core import rows
from tests.core.fleet import Fleet


def logged(fleet):
    return [type(event) for event in fleet.batches[-1][0][1:]]


def test_a_second_look_at_an_unchanged_fleet_is_no_event_and_no_action(fleet, client):
    client.prompt().start_tool().meter(91)
    assert (fleet.step(), logged(fleet)) == ([], [])


def test_a_repeated_status_line_is_not_an_event(fleet, client):
    reading = fleet.reading("alpha")
    client.report(reading)
    assert logged(fleet) == [on.Metered]
    for repeat in (reading, None, replace(reading, at_ms=fleet.now)):
        client.report(repeat)
        assert logged(fleet) == []


def test_the_same_figure_from_a_much_later_reply_is_news(fleet, client):
    client.meter(50)
    fleet.wait(MINUTE)
    client.meter(50)
    assert logged(fleet) == [on.Metered]


def test_a_calm_turn_from_tool_to_tool_is_not_news_but_its_end_is(fleet, client):
    client.prompt().start_tool().save_result().start_tool()
    assert logged(fleet) == []
    client.writes(rows.row(RowKind.RESULT, tools=(client.tool,)), rows.TURN_END)
    assert logged(fleet) == [on.TranscriptSeen]


def test_what_the_fold_would_drop_is_not_news(fleet, client):
    client.hit_wall()
    dropped = [
        on.PolicySet(policy=fleet.state.policy),
        on.Health(part="config"),
        on.Gone(session="unknown", launch=1),
        on.Gone(session=client.id, launch=1),
        on.TranscriptSeen(**client.ids, conversation="another", size=99),
    ]
    assert [event for event in dropped if is_news(fleet.state, event)] == []


def test_staying_is_logged_once_for_each_change_of_reason(fleet, client):
    client.prompt().meter(81).meter(82)
    fleet.wait(5 * MINUTE, ticking=True)
    client.stop(shells=("server",))
    fleet.wait(5 * MINUTE, ticking=True)
    fleet.set("alpha", 10)
    reasons = [stay.reason for stay in fleet.did(do.Stay)]
    assert reasons == [Reason.IN_TURN, Reason.BACKGROUND_WORK, Reason.FINE]


def test_a_long_wait_asks_for_one_wake_up():
    fleet = Fleet({"alpha": 50})
    fleet.start().hit_wall()
    fleet.wait(HOUR // 2, ticking=True)
    assert fleet.did(do.WakeAt) == [do.WakeAt(at_ms=fleet.resets["alpha"])]


def test_hints_name_only_the_lines_ahead():
    fleet = Fleet({"alpha": 0})
    client, ahead = fleet.start(), []
    for percent in (50, 80, 90, 97):
        window = fleet.hint(client.meter(percent))["five_hour"]
        ahead.append((window["wake_bp"], window["ask_bp"]))
    assert ahead == [(8000, 9000), (9000, 9000), (9700, 9700), (None, None)]
    assert fleet.hint(client)["seven_day"]["wake_bp"] == 9500


def test_hooks_start_steps_and_hold_only_when_it_can_matter(fleet, client):
    client.prompt()
    hints = [fleet.hint(client.meter(percent)) for percent in (50, 85, 91)]
    asked = [(hint["wake_on_hook"], hint["hold"]) for hint in hints]
    assert asked == [(False, False), (True, False), (True, True)]


def test_the_first_reading_of_an_unread_account_starts_a_step():
    fleet = Fleet({"alpha": 0}, probe=False)
    client = fleet.start()
    assert fleet.hint(client)["wake_on_reading"]
    assert not fleet.hint(client.meter(5))["wake_on_reading"]
