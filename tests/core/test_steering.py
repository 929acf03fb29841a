"""What the operator asks for goes through the same rules as everything else."""

from ccswitch_core import events as on
from ccswitch_core.actions import Reason
from ccswitch_core.assess import burn
from ccswitch_core.facts import UNMANAGED, Pane, Request
from ccswitch_core.units import HOUR, MINUTE
from tests.core.fleet import Fleet

MOVED = [("manual-move", "beta")]


def ask(fleet, client, **how):
    fleet.step(on.MoveRequested(session=client.session.id, request=Request(**how)))


def pin(fleet, client, pinned=True):
    fleet.step(on.Pinned(session=client.session.id, pinned=pinned))


def test_a_move_waits_for_the_turn_to_end_and_is_made_once(fleet, client):
    client.prompt()
    ask(fleet, client)
    assert (fleet.moves, client.reason) == ([], Reason.IN_TURN)
    client.stop()
    fleet.wait(10 * MINUTE, ticking=True)
    assert (fleet.moves, fleet.last_move.prompt) == (MOVED, False)


def test_a_move_at_once_goes_at_the_next_boundary(fleet, client):
    client.prompt().start_tool()
    ask(fleet, client, at_once=True)
    assert fleet.moves == []
    client.finish_tool()
    assert (fleet.moves, fleet.last_move.prompt) == (MOVED, True)


def test_only_a_move_at_once_goes_over_typed_input(fleet, client):
    client.pane = Pane.TYPED
    ask(fleet, client)
    assert (fleet.moves, client.reason) == ([], Reason.TYPED_INPUT)
    ask(fleet, client, at_once=True)
    assert fleet.moves == MOVED


def test_a_move_may_go_to_a_worse_account_but_never_a_refused_one():
    fleet = Fleet({"alpha": 5, "beta": 60, "gamma": 99})
    client = fleet.start("alpha")
    ask(fleet, client, to="gamma")
    assert fleet.moves == []
    ask(fleet, client, to="beta")
    assert fleet.moves == MOVED


def test_a_move_that_is_asked_for_goes_through_a_pause_and_rescues_a_wall(fleet, client):
    fleet.step(on.Paused(paused=True))
    client.prompt().hit_wall()
    assert fleet.moves == []
    ask(fleet, client)
    assert (fleet.moves, fleet.last_move.prompt) == (MOVED, True)


def test_a_pinned_session_stays_until_it_is_unpinned(fleet, client):
    pin(fleet, client)
    client.prompt().meter(98).start_tool().finish_tool().stop()
    assert (fleet.moves, client.reason) == ([], Reason.PINNED)
    pin(fleet, client, False)
    assert fleet.moves == [("deferred-restart", "beta")]


def test_a_pinned_session_at_a_wall_is_reported_and_wakes_on_its_own_account(fleet, client):
    pin(fleet, client)
    client.prompt().hit_wall()
    assert (fleet.moves, fleet.told) == ([], ["pinned"])
    fleet.wait(6 * HOUR)
    assert fleet.moves == [("wake", "alpha")]


def test_an_adopted_session_gets_one_adopt_line(fleet, client):
    launch = client.session.launch
    fleet.step(
        on.Gone(session=launch.session, launch=1),
        on.Launched(launch=launch, account=UNMANAGED),
        on.MoveRequested(session=launch.session, request=Request()),
    )
    fleet.wait(MINUTE, ticking=True)
    assert fleet.moves == [("adopt", "beta")]


def test_the_time_to_a_line_follows_the_burn_which_fades_when_it_stops():
    fleet = Fleet({"alpha": 40, "beta": 87})
    client = fleet.start("alpha")
    assert burn.until_next_line(fleet.state, "alpha") is None
    fleet.wait(10 * MINUTE)
    client.meter(50)
    assert 5900 <= burn.as_shown(fleet.state, "alpha") <= 6000
    assert burn.until_next_line(fleet.state, "alpha") // MINUTE == 30
    fleet.wait(HOUR, ticking=True)
    assert burn.as_shown(fleet.state, "alpha") == 0
