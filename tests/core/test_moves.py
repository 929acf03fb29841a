"""A move from intent to proof, the ways that it fails, and the obstacles to all of them."""

import pytest

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.actions import MoveKind, Reason
from ccswitch_core.assess.tiers import Tier
from ccswitch_core.facts import Activity, Finding, Found, Hook, Pane
from ccswitch_core.units import DAY, MINUTE, SECOND
from tests.core import rows
from tests.core.fleet import Fleet


def failures(fleet):
    return [failed.reason for failed in fleet.did(do.MoveFailed)]


@pytest.mark.parametrize(("hooks", "registry"), [(True, False), (False, True)])
def test_either_witness_of_the_new_process_confirms_a_move(fleet, hooks, registry):
    client = fleet.start("alpha", hooks=hooks, registry=registry).hit_wall()
    assert fleet.did(do.MoveConfirmed) == [do.MoveConfirmed(session=client.id, account="beta")]


def test_only_a_real_reply_and_no_placeholder_proves_a_move(fleet, client):
    client.hit_wall().writes(rows.TURN_END)
    fleet.wait(6 * MINUTE, ticking=True)
    assert (fleet.did(do.MoveProved), fleet.told) == ([], ["no-reply"])
    client.reply().reply()
    assert (len(fleet.did(do.MoveProved)), fleet.state.alerts) == (1, {})


def test_a_move_with_no_prompt_is_owed_no_reply(fleet, client):
    client.meter(85)
    fleet.wait(10 * MINUTE, ticking=True)
    assert (client.account, fleet.told) == ("beta", [])


def test_a_resume_that_stops_at_a_dialog_needs_you_and_is_not_respawned(fleet, client):
    client.resume = "dialog"
    client.hit_wall()
    fleet.set("beta", 95)
    fleet.wait(10 * MINUTE, ticking=True)
    assert (len(fleet.moves), fleet.did(do.MoveConfirmed), fleet.told) == (1, [], ["needs-you"])
    client.shows(Activity.IDLE).reply()
    assert list(fleet.state.alerts) == ["nowhere-better"]


@pytest.mark.parametrize("resume", ["exits", "vanishes"])
def test_a_failed_relaunch_stays_reported_with_the_command_to_resume(fleet, client, resume):
    client.resume = resume
    client.hit_wall()
    fleet.wait(10 * MINUTE, ticking=True)
    assert (len(fleet.moves), failures(fleet)) == (1, [Reason.RELAUNCH_FAILED])
    assert (fleet.told, fleet.state.sessions) == (["relaunch-failed"], {})
    [message] = fleet.state.alerts.values()
    assert f"--resume {client.conversation}" in message


@pytest.mark.parametrize("end", ["resumed by hand", "a day passes"])
def test_the_report_of_a_failed_relaunch_ends(fleet, client, end):
    client.resume = "exits"
    client.hit_wall()
    if end == "resumed by hand":
        fleet.gate(fleet.request(conversation=client.conversation))
    else:
        fleet.wait(DAY)
        fleet.tick()
    assert (fleet.told, fleet.state.alerts, fleet.state.ended) == (["relaunch-failed"], {}, {})


def test_a_relaunch_that_comes_after_its_deadline_gets_time_to_start(fleet, client):
    client.resume = "vanishes"
    client.hit_wall()
    fleet.wait(MINUTE)
    late = fleet.request(session=client.id, number=2).launch
    fleet.step(on.Launched(launch=late, account="beta"))
    assert fleet.state.alerts == {}
    fleet.wait(MINUTE)
    assert fleet.told[-1] == "needs-you"


def test_an_intent_that_was_never_carried_out_is_tried_again(fleet, client):
    client.resume = "lost"
    client.hit_wall()
    fleet.wait(20 * SECOND)
    fleet.tick()
    assert len(fleet.moves) == 1
    client.resume = "starts"
    fleet.wait(20 * SECOND)
    assert (failures(fleet), client.account) == ([Reason.NOT_DISPATCHED], "beta")


def test_two_failed_resumes_pause_voluntary_moves_but_not_heals(fleet):
    one, two, idle, walled = (fleet.start("alpha") for _ in range(4))
    idle.prompt()
    walled.prompt()
    one.resume = two.resume = "dialog"
    fleet.set("alpha", 85)
    fleet.wait(MINUTE)
    idle.stop()
    assert (idle.reason, "failed-resumes" in fleet.told) == (Reason.PAUSED, True)
    walled.hit_wall()
    assert walled.account == "beta"


def test_the_operators_pause_stops_every_respawn_until_resume(fleet, client):
    fleet.step(on.Paused(paused=True))
    client.hit_wall()
    assert (fleet.moves, fleet.told) == ([], ["paused"])
    fleet.step(on.Paused(paused=False))
    assert client.account == "beta"


def test_chosen_moves_have_an_hourly_limit_that_says_when_it_ends_and_spares_heals(fleet, client):
    for _ in range(12):
        client.prompt().stop()
        fleet.use("beta" if client.account == "alpha" else "alpha", 0)
        fleet.set(client.account, 85)
    assert (len(fleet.moves), fleet.told) == (10, ["hourly-limit"])
    assert "holds until Jan 15 09:00 UTC (in 59m)" in client.session.why
    client.hit_wall()
    assert (len(fleet.moves), fleet.last_move.kind) == (11, MoveKind.WALLED_HEAL)


def test_heals_have_an_hourly_limit_of_their_own():
    fleet = Fleet({"alpha": 50, "beta": 5}, max_heals_per_day=99)
    client = fleet.start("alpha")
    for _ in range(11):
        fleet.set("beta" if client.account == "alpha" else "alpha", 0)
        fleet.wait(5 * MINUTE + SECOND)  # the least that a cap lasts
        fleet.tick(full=True)
        client.hit_wall()
    assert (len(fleet.moves), client.reason) == (10, Reason.HOURLY_LIMIT)


def test_chosen_moves_that_keep_failing_put_off_no_heal(fleet, client):
    client.resume = "refused"
    client.meter(85)
    fleet.wait(30 * SECOND)
    assert client.reason is Reason.BACKING_OFF
    client.resume = "starts"
    client.hit_wall()
    assert client.account == "beta"


def test_moves_off_a_refused_token_use_up_no_heal_for_one():
    fleet = Fleet({"alpha": 5, "beta": 10, "gamma": 20}, max_heals_per_day=1)
    client = fleet.start("alpha")
    fleet.broken["alpha"] = 401
    fleet.tick(full=True)
    client.fail(rows.REVOKED)
    assert fleet.moves == [(MoveKind.AUTH_HEAL, "beta"), (MoveKind.AUTH_HEAL, "gamma")]


def test_a_session_that_cannot_be_moved_is_reported_at_the_wall(fleet):
    fleet.start("alpha", fixed="it is not in tmux").hit_wall()
    assert (fleet.moves, fleet.told) == ([], ["unmovable"])


@pytest.mark.parametrize("pane", [Pane.SHARED, Pane.NOT_FOREGROUND, Pane.MISSING, Pane.UNREADABLE])
def test_a_pane_that_is_not_plainly_ours_is_never_respawned(fleet, client, pane):
    client.pane = pane
    client.hit_wall()
    fleet.wait(5 * MINUTE, ticking=True)
    assert (fleet.moves, fleet.told) == ([], ["pane-not-ours"])
    assert len(fleet.did(do.Inspect)) <= 11  # one look in 30 s


def test_no_panes_or_processes_to_be_read_is_not_an_empty_fleet(fleet, client):
    fleet.step(on.Health(part="processes", problem="the process table cannot be read"))
    client.hit_wall()
    assert (fleet.moves, client.reason) == ([], Reason.BLIND)
    assert fleet.told == ["broken", "process-table-unreadable"]
    fleet.step(on.Health(part="processes"))
    assert client.account == "beta"


def test_the_session_is_not_guessed_from_the_directory(fleet):
    clients = [fleet.start("alpha") for _ in range(4)]
    clients[0].conversation = "after-clear"
    clients[0].hook(Hook.START)
    fleet.set("alpha", 85)
    resumed = {move.session: move.conversation for move in fleet.did(do.Respawn)}
    assert resumed == {client.id: client.conversation for client in clients}


def test_a_move_is_called_off_if_the_conversation_changed_before_the_kill(fleet, client):
    fleet.meanwhile = lambda: setattr(client, "conversation", "after-clear")
    client.meter(85)
    fleet.wait(5 * SECOND)
    assert (client.launch.number, fleet.last_move.conversation) == (2, "after-clear")


def test_late_word_from_the_old_process_is_dropped(fleet, client):
    old = client.ids
    client.hit_wall()
    fleet.step(on.Metered(**old, reading=fleet.reading("alpha")), on.Gone(**old))
    assert (client.session.account, fleet.tier("beta")) == ("beta", Tier.NONE)


@pytest.mark.parametrize("obstacle", ["suspended", "backgrounded"])
def test_a_stopped_session_is_healed_with_no_tick_once_its_obstacle_has_gone(
    fleet, client, obstacle
):
    if obstacle == "suspended":
        client.pane = Pane.NOT_FOREGROUND
    else:
        client.findings = (Finding(what=Found.BACKGROUNDED),)
    client.hit_wall()
    fleet.wait(10 * MINUTE)
    client.pane, client.findings = Pane.READY, ()
    fleet.wait(MINUTE)
    assert client.account == "beta"
