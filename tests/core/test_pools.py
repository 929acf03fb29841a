"""A pool binds every placement, move, heal and wake."""

import pytest
from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.actions import MoveKind, Notify, Reason
from ccswitch_core.assess import pools
from ccswitch_core.assess.pools import Binding
from ccswitch_core.facts import Request
from ccswitch_core.policy import Pool
from ccswitch_core.present import explain
from ccswitch_core.rules import alerts
from ccswitch_core.units import HOUR
from tests.core import rows
from tests.core.fleet import Fleet

WORK = Pool(accounts=("firm", "team"), folders=("/work",), exclusive=True)
SIDE = Pool(accounts=("own",), folders=("/work/side",))


@pytest.fixture
def fleet():
    return Fleet({"firm": 50, "team": 60, "own": 5, "spare": 0}, pools={"work": WORK, "side": SIDE})


def with_pools(fleet, **pools):
    return on.PolicySet(policy=replace(fleet.state.policy, pools=pools))


@pytest.mark.parametrize(
    ("launch", "account"),
    [
        ({"folder": "/work"}, "firm"),
        ({"folder": "/work/app/src"}, "firm"),
        ({"folder": "/work/side/app"}, "own"),
        ({"folder": "/workshop"}, "spare"),
        ({"folder": "/work", "pool": "side"}, "own"),
        ({"folder": "/work/side/tree", "origins": ("/work/app", "/work/side/tree")}, "firm"),
        ({"folder": "/work/tree", "origins": ("/elsewhere", "/work/tree")}, "firm"),
    ],
)
def test_a_session_is_placed_in_its_pool(fleet, launch, account):
    assert fleet.start(**launch).account == account


@pytest.mark.parametrize(
    ("account", "launch", "words"),
    [
        ("own", {"folder": "/work"}, "own is not in the session's pool, work; it may use: firm"),
        ("firm", {}, "firm serves only pool work"),
        (None, {"pool": "play"}, "no pool named play; the pools are: work, side"),
    ],
)
def test_a_request_that_would_break_a_pool_is_refused(fleet, account, launch, words):
    refusal = fleet.gate(fleet.request(account, **launch))
    assert (refusal.reason, words in refusal.why) == (Reason.POOL, True)


def test_a_spent_pool_refuses_a_session_and_names_only_its_own_accounts(fleet):
    fleet.use("firm", 100)
    fleet.set("team", 100)
    refusal = fleet.gate(fleet.request(folder="/work"))
    assert refusal.why.startswith("no account of pool work has room: firm frees first")


@pytest.mark.parametrize(
    "trouble",
    [
        lambda client: client.meter(85),
        lambda client: client.prompt().start_tool().meter(98).finish_tool(),
        lambda client: client.hit_wall(),
        lambda client: client.fail(rows.REVOKED),
    ],
    ids=["polite", "hard", "wall", "token"],
)
def test_a_session_waits_for_its_pool_while_others_stand_empty(fleet, trouble):
    client = fleet.start(folder="/work")
    fleet.set("team", 100)
    trouble(client)
    assert fleet.moves == []
    fleet.set("team", 0)
    assert [to for _, to in fleet.moves] == ["team"]


def test_an_exclusive_pools_accounts_serve_nobody_else(fleet):
    client = fleet.start()
    fleet.set("own", 100)
    client.hit_wall()
    assert (fleet.moves, list(fleet.state.alerts)) == ([], ["all-spent"])
    assert "outside the exclusive pools" in fleet.state.alerts["all-spent"]
    assert [row.account for row in explain.ranked(fleet.state, client.session)] == ["own", "spare"]


def test_each_pool_is_spent_and_has_room_again_by_itself(fleet):
    fleet.start(folder="/work/side").hit_wall()
    assert list(fleet.state.alerts) == ["all-spent:side"]
    fleet.wait(3 * HOUR + 1000)
    assert (fleet.moves, fleet.state.alerts) == ([(MoveKind.WAKE, "own")], {})
    assert fleet.did(Notify)[-1].key == "room-again:side"


def test_the_operator_cannot_move_a_session_out_of_its_pool(fleet):
    client = fleet.start(folder="/work")
    fleet.step(on.MoveRequested(session=client.id, request=Request(to="own", forced=True)))
    assert fleet.moves == []


def test_a_new_pool_takes_a_running_session_off_a_wrong_account_even_if_it_is_pinned(fleet):
    fleet.step(with_pools(fleet))
    client = fleet.start("own", folder="/work", pinned=True).prompt().start_tool()
    fleet.step(with_pools(fleet, work=WORK))
    client.finish_tool()
    assert (fleet.moves, fleet.last_move.reason) == ([(MoveKind.HARD_SWITCH, "firm")], Reason.POOL)


def test_outside_its_pool_with_nowhere_to_go_it_parks_and_no_prompt_overrides_that(fleet):
    client = fleet.start(pool="side").prompt().start_tool()
    fleet.step(with_pools(fleet, work=WORK))
    client.finish_tool().prompt().start_tool().finish_tool()
    assert (len(fleet.did(do.Park)), fleet.moves, fleet.told) == (2, [], ["outside-pool"])


def test_a_pool_that_changes_just_before_the_kill_stops_the_move(fleet):
    client = fleet.start(folder="/work")
    narrower = replace(WORK, accounts=("firm",))
    fleet.meanwhile = lambda: fleet.batch(with_pools(fleet, work=narrower))
    client.meter(85)
    assert (client.account, "not in the session's pool" in client.session.failure) == ("firm", True)


def test_a_pool_that_names_no_real_account_is_reported(fleet):
    fleet.step(with_pools(fleet, work=replace(WORK, accounts=("frim",))))
    assert "frim" in alerts.current(fleet.state)["pool-account:work"]


@pytest.mark.parametrize(
    ("session", "conversation", "visited", "pool"),
    [
        (Binding("side", ("/tmp",)), Binding(None, ("/work",)), "/tmp", "work"),
        (Binding(None, ("/work",)), Binding("side", ("/tmp",)), "/work", "side"),
        (Binding(None, ("/work",)), Binding(None, ("/tmp",)), "/tmp", "work"),
        (Binding(None, ("/tmp",)), Binding(), "/work/app", "work"),
        (Binding(None, ("/work",)), Binding("removed", ("/tmp",)), "/work", "removed"),
        (Binding("side", ("/tmp",)), Binding("removed", ("/tmp",)), "/tmp", "side"),
    ],
)
def test_a_conversation_keeps_its_pool_or_else_takes_one(
    fleet, session, conversation, visited, pool
):
    policy = fleet.state.policy
    assert pools.pool_by(policy, pools.bound(policy, session, conversation, [(visited,)])) == pool


def test_a_session_in_another_pools_folder_is_barred_and_reported_until_it_leaves(fleet):
    client = fleet.start(folder="/work/app")
    for folder, is_barred in (("/work/side", True), ("/tmp", False)):
        fleet.step(on.Bound(**client.ids, origins=("/work/app",), visits=((folder,),)))
        assert bool(pools.barred(fleet.state, fleet.state.sessions[client.id])) == is_barred
        assert (f"outside-pool:{client.id}" in fleet.state.alerts) == is_barred
