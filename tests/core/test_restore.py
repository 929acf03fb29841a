"""Lost sessions: what is kept, who is told, and when each is restored."""

import pytest
from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.actions import Reason
from ccswitch_core.facts import Loss, Priority, RowKind
from ccswitch_core.policy import Pool
from ccswitch_core.units import DAY, HOUR, MINUTE, SECOND
from tests.core import rows
from tests.core.fleet import Fleet


@pytest.fixture
def fleet():
    return Fleet({"alpha": 50, "beta": 108})


def lose(fleet, *clients):
    fleet.step(*(on.Gone(**client.ids, lost=Loss.TMUX) for client in clients))
    for client in clients:
        del fleet.clients[client.id]


def ask(fleet, *clients):
    actions = fleet.step(*(on.RestoreRequested(session=client.id) for client in clients))
    return [action for action in actions if isinstance(action, do.Restore)]


def gate(fleet, client):
    launch = replace(client.launch, number=client.launch.number + 1, at_ms=fleet.now)
    return fleet.gate(on.PlaceRequested(launch=launch, restores=True))


def started(fleet, client, placed):
    client.launch, fleet.clients[client.id] = placed.launch, client
    client.boot()
    return fleet.step()


def test_sessions_that_go_together_are_told_of_once_and_a_later_loss_again(fleet):
    one, slow, later, quits = (fleet.start() for _ in range(4))
    lose(fleet, one)
    lose(fleet, slow)
    fleet.step(on.Gone(**quits.ids))
    fleet.wait(10 * MINUTE, ticking=True)
    assert (fleet.told, list(fleet.state.lost)) == (["sessions-lost"], [one.id, slow.id])
    lose(fleet, later)
    assert (fleet.told, fleet.did(do.Restore)) == (["sessions-lost"] * 2, [])


def test_a_lost_session_is_kept_for_seven_days(fleet):
    lose(fleet, fleet.start())
    fleet.wait(7 * DAY - MINUTE)
    fleet.step()
    assert fleet.state.lost
    fleet.wait(MINUTE)
    fleet.step()
    assert (fleet.state.lost, fleet.state.alerts) == ({}, {})


@pytest.mark.parametrize(
    ("before", "prompt"),
    [
        (lambda client: client, False),
        (lambda client: client.prompt().stop(), False),
        (lambda client: client.prompt().stop(shells=("b1",)), False),
        (lambda client: client.prompt().writes(rows.row(RowKind.INTERRUPT)), False),
        (lambda client: client.prompt(), True),
        (lambda client: client.prompt().start_tool(), True),
        (lambda client: client.prompt().stop(agents=("a1",)), True),
        (lambda client: client.prompt().start_tool().meter(97).finish_tool(), True),
        (lambda client: client.hit_wall(), True),
    ],
    ids=["new", "idle", "shell", "esc", "streaming", "tool", "subagent", "parked", "walled"],
)
def test_only_one_with_work_in_hand_gets_the_prompt(fleet, before, prompt):
    lose(fleet, client := before(fleet.start()))
    fleet.set("beta", 0)
    assert [each.prompt for each in ask(fleet, client)] == [prompt]


def test_one_that_is_lost_in_the_middle_of_a_move_still_goes_on(fleet):
    client = fleet.start()
    fleet.set("beta", 0)
    client.resume = "lost"
    lose(fleet, client.hit_wall())
    assert [each.prompt for each in ask(fleet, client)] == [True]


def test_it_keeps_its_pool_pin_and_priority_and_waits_for_room_there():
    fleet = Fleet({"alpha": 50, "beta": 0}, pools={"work": Pool(accounts=("alpha",))})
    client = fleet.start(pool="work")
    fleet.step(on.Prioritised(session=client.id, priority=Priority.HIGH))
    fleet.step(on.Pinned(session=client.id, pinned=True))
    lose(fleet, client)
    fleet.set("alpha", 100)
    assert ask(fleet, client) == []
    fleet.wait(HOUR)
    assert (len(fleet.did(do.Restore)), gate(fleet, client).account) == (1, "alpha")
    assert (client.session.priority, client.session.pinned) == (Priority.HIGH, True)


@pytest.mark.parametrize(("percent", "account"), [(70, "alpha"), (85, "beta")])
def test_it_returns_to_its_account_while_that_is_under_its_lines(fleet, percent, account):
    lose(fleet, client := fleet.start())
    fleet.use("alpha", percent)
    fleet.set("beta", 0)
    ask(fleet, client)
    assert gate(fleet, client).account == account


def test_four_start_at_a_time_and_the_high_one_first(fleet):
    clients = [*(fleet.start() for _ in range(5)), fleet.start(priority=Priority.HIGH)]
    lose(fleet, *clients)
    first = ask(fleet, *clients)
    assert (len(first), first[0].session) == (4, clients[-1].id)
    started(fleet, clients[-1], gate(fleet, clients[-1]))
    assert len(fleet.did(do.Restore)) == 5
    fleet.wait(3 * SECOND)
    assert len(fleet.did(do.Restore)) == 6


def test_a_second_gate_is_turned_away_before_and_after_the_first_has_started(fleet):
    lose(fleet, client := fleet.start())
    ask(fleet, client)
    placed = gate(fleet, client)
    assert (gate(fleet, client).reason, ask(fleet, client)) == (Reason.RUNNING, [])
    started(fleet, client, placed)
    assert (gate(fleet, client).reason, fleet.state.lost) == (Reason.RUNNING, {})


def test_one_that_only_its_transcript_shows_to_have_started_is_lost_anew(fleet):
    lose(fleet, client := fleet.start())
    ask(fleet, client)
    client.launch, fleet.clients[client.id] = gate(fleet, client).launch, client
    client.has_hooks = client.has_registry = False
    lose(fleet, client.prompt())
    assert [(each.launch, each.prompt) for each in ask(fleet, client)] == [(2, True)]


def test_a_resume_by_hand_that_has_yet_to_start_holds_it_back(fleet):
    lose(fleet, client := fleet.start())
    fleet.gate(fleet.request(resumes=client.conversation))
    assert (ask(fleet, client), gate(fleet, client).reason) == ([], Reason.RUNNING)


def test_a_window_that_never_reaches_the_gate_is_tried_twice_and_reported(fleet):
    lose(fleet, client := fleet.start())
    ask(fleet, client)
    fleet.wait(10 * MINUTE, ticking=True)
    assert (len(fleet.did(do.Restore)), fleet.told) == (2, ["sessions-lost", "restore-failed"])


def test_a_client_that_ends_before_it_starts_leaves_it_lost_and_auto_does_not_loop():
    fleet = Fleet({"alpha": 50}, restore="auto")
    lose(fleet, client := fleet.start().prompt())
    fleet.tick()
    fleet.step(on.Gone(session=client.id, launch=gate(fleet, client).launch.number, status=1))
    fleet.wait(10 * MINUTE, ticking=True)
    assert len(fleet.did(do.Restore)) == 1
    assert [each.prompt for each in ask(fleet, client)] == [True]


@pytest.mark.parametrize(
    ("launch", "by_itself", "on_request"),
    [
        ({}, True, True),
        ({"scripted": True}, False, True),
        ({"confined": "in a sandbox"}, False, True),
        ({"pane": None}, False, True),
        ({"headless": True}, False, False),
        ({"fixed": "it runs with --no-session-persistence"}, False, False),
    ],
)
def test_auto_waits_for_a_tick_and_takes_only_plain_sessions(launch, by_itself, on_request):
    fleet = Fleet({"alpha": 50}, restore="auto")
    lose(fleet, client := fleet.start(**launch))
    assert fleet.did(do.Restore) == []
    fleet.tick()
    assert (bool(fleet.did(do.Restore)), bool(ask(fleet, client))) == (by_itself, on_request)


def test_auto_gives_up_on_a_session_that_is_lost_again_and_again():
    fleet = Fleet({"alpha": 50}, restore="auto")
    client = fleet.start()
    for _ in range(3):
        lose(fleet, client)
        fleet.wait(10 * MINUTE)
        fleet.tick()
        started(fleet, client, gate(fleet, client))
    lose(fleet, client)
    fleet.wait(2 * HOUR, ticking=True)
    assert (len(fleet.did(do.Restore)), len(ask(fleet, client))) == (3, 1)


@pytest.mark.parametrize(("up_ms", "lost"), [(MINUTE, True), (3 * MINUTE, False)])
def test_a_signal_just_before_a_reboot_was_the_shutdown(fleet, up_ms, lost):
    client = fleet.clients.pop(fleet.start().id)
    fleet.step(on.Gone(**client.ids, signalled=True))
    fleet.wait(up_ms, ticking=True)
    assert (fleet.state.lost, fleet.told) == ({}, [])
    fleet.wait(DAY)
    fleet.step(on.Rebooted(session=client.id))
    assert (client.id in fleet.state.lost, bool(fleet.told)) == (lost, lost)


def test_a_low_one_with_work_in_hand_waits_for_room_under_the_polite_line(fleet):
    busy, idle = (fleet.start(priority=Priority.LOW) for _ in range(2))
    lose(fleet, busy.prompt(), idle)
    fleet.set("alpha", 85)
    assert [each.session for each in ask(fleet, busy, idle)] == [idle.id]


def test_a_pause_stops_auto():
    fleet = Fleet({"alpha": 50}, restore="auto")
    lose(fleet, fleet.start())
    fleet.step(on.Paused(paused=True), on.Tick())
    assert fleet.did(do.Restore) == []
