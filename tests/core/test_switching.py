"""Leaving a hot account: politely when idle, and at a tool boundary when it cannot wait."""

from collections import Counter

import pytest
from attrs import evolve as replace

from ccswitch_core import events as on
from ccswitch_core.actions import Moment, Reason
from ccswitch_core.facts import Activity, Hook, Pane, Request
from ccswitch_core.policy import AccountPolicy
from ccswitch_core.units import MINUTE, SECOND
from tests.core import rows
from tests.core.fleet import Fleet, probed

POLITE, HARD = [("deferred-restart", "beta")], [("hard-switch", "beta")]


@pytest.mark.parametrize(("percent", "week"), [(80, 0), (0, 95), (95, 0)])
def test_an_idle_session_past_a_line_moves_with_no_prompt(fleet, client, percent, week):
    client.meter(79.9)
    assert fleet.moves == []
    fleet.wait(MINUTE)
    client.meter(percent, week=week)
    assert (fleet.moves, fleet.last_move.prompt) == (POLITE, False)


@pytest.mark.parametrize(("hooks", "registry"), [(True, True), (True, False), (False, True)])
def test_a_polite_move_waits_for_the_turn_to_end(fleet, hooks, registry):
    client = fleet.start("alpha", hooks=hooks, registry=registry)
    client.prompt().meter(85).start_tool().finish_tool()
    fleet.wait(5 * MINUTE, ticking=True)
    assert (fleet.moves, client.reason, client.boundaries) == ([], Reason.IN_TURN, [])
    client.stop()
    assert fleet.moves == POLITE


def test_a_polite_move_follows_a_stop_that_the_registry_shows_late(fleet, client):
    client.prompt().meter(85).write(rows.reply(), rows.TURN_END)
    client.hook(Hook.STOP)
    fleet.step()
    client.activity = Activity.IDLE
    fleet.wait(2 * SECOND)
    assert fleet.moves == POLITE


@pytest.mark.parametrize("registry", [True, False])
@pytest.mark.parametrize("work", ["agents", "shells"])
def test_a_polite_move_waits_for_background_work(fleet, work, registry):
    client = fleet.start("alpha", registry=registry).prompt().meter(85).stop(**{work: ("job",)})
    fleet.wait(5 * MINUTE, ticking=True)
    assert (fleet.moves, client.reason) == ([], Reason.BACKGROUND_WORK)
    client.prompt(human=False).stop()
    assert fleet.moves == POLITE


@pytest.mark.parametrize("percent", [85, 95])
def test_a_dialog_is_left_until_it_is_answered(fleet, client, percent):
    client.prompt().start_tool().shows(Activity.DIALOG).meter(percent)
    fleet.wait(5 * MINUTE, ticking=True)
    assert (fleet.moves, client.reason) == ([], Reason.DIALOG)


@pytest.mark.parametrize("pane", [Pane.TYPED, Pane.COVERED])
def test_a_polite_move_waits_for_typed_input(fleet, client, pane):
    client.pane, client.keys_show = pane, False
    client.meter(85)
    assert (fleet.moves, client.reason) == ([], Reason.TYPED_INPUT)
    client.pane = Pane.READY
    fleet.wait(MINUTE, ticking=True)
    assert fleet.moves == POLITE


def test_a_polite_move_waits_for_a_queued_message(fleet, client):
    client.prompt().meter(85).writes(rows.ENQUEUE).stop()
    assert (fleet.moves, client.reason) == ([], Reason.QUEUED_MESSAGE)
    client.write(rows.DEQUEUE)
    client.prompt().stop()
    assert fleet.moves == POLITE


@pytest.mark.parametrize("hooks", [True, False])
def test_a_prompt_that_the_registry_does_not_show_yet_calls_off_a_polite_move(fleet, hooks):
    client = fleet.start("alpha", hooks=hooks)
    fleet.meanwhile = lambda: (client.hook(Hook.PROMPT), client.write(rows.PROMPT))
    client.meter(85)
    assert (fleet.moves, client.account) == (POLITE, "alpha")


@pytest.mark.parametrize(("other", "moves"), [(76, POLITE), (78, []), (85, [])])
def test_a_destination_must_stay_better_by_a_margin(fleet, client, other, moves):
    fleet.set("beta", other)
    client.meter(88)
    assert fleet.moves == moves


def test_a_disabled_account_is_drained_politely(fleet, client):
    client.prompt()
    accounts = {**fleet.state.policy.accounts, "alpha": AccountPolicy(enabled=False)}
    fleet.step(on.PolicySet(policy=replace(fleet.state.policy, accounts=accounts)))
    assert fleet.moves == []
    client.stop()
    assert (fleet.moves, fleet.last_move.reason) == (POLITE, Reason.DISABLED)


def test_sessions_that_leave_together_spread_out():
    fleet = Fleet({"hot": 0, "a": 1, "b": 2, "c": 3})
    for _ in range(6):
        fleet.start("hot")
    fleet.set("hot", 85)
    assert Counter(to for _, to in fleet.moves) == {"a": 2, "b": 2, "c": 2}


@pytest.mark.parametrize(("size_pct", "moves"), [(100, POLITE), (20, [])])
def test_the_move_does_not_empty_the_destination(size_pct, moves):
    fleet = Fleet({"alpha": 50, "beta": 30}, own={"beta": AccountPolicy(size_pct=size_pct)})
    fleet.start("alpha", tokens=900_000).meter(85)
    assert fleet.moves == moves


def test_large_sessions_are_staggered_with_the_meter_read_between_them(fleet):
    for client in [fleet.start("alpha", tokens=900_000) for _ in range(2)]:
        client.meter(50)
    fleet.set("alpha", 85)
    assert fleet.moves == POLITE
    fleet.actions.clear()
    fleet.use("beta", 70)
    fleet.wait(2 * MINUTE)
    assert (probed(fleet.actions), fleet.moves) == (["beta"], [])


def test_a_large_session_follows_as_soon_as_the_meter_shows_the_last_one(fleet):
    first, second = (fleet.start("alpha", tokens=200_000).meter(50) for _ in range(2))
    fleet.set("alpha", 85)
    assert second.reason is Reason.STAGGERED
    first.meter(8)
    assert fleet.moves == POLITE * 2


@pytest.mark.parametrize(("percent", "week"), [(90, 0), (50, 98)])
def test_a_running_tool_finishes_first_however_long_it_takes(fleet, client, percent, week):
    client.prompt().start_tool().meter(percent, week=week)
    fleet.wait(20 * MINUTE, ticking=True)
    assert (fleet.moves, client.reason) == ([], Reason.TOOL_RUNNING)
    client.finish_tool()
    assert fleet.moves == HARD
    assert (fleet.last_move.moment, fleet.last_move.prompt) == (Moment.BOUNDARY, True)


def test_a_hard_move_waits_until_the_result_is_on_disk(fleet, client):
    client.prompt().start_tool().meter(91).finish_tool(saved=False)
    fleet.wait(5 * SECOND)
    assert (fleet.moves, len(client.boundaries)) == ([], 1)
    client.save_result()
    assert fleet.moves == HARD


def test_a_hold_lets_go_if_the_move_does_not_come(fleet, client):
    client.prompt().start_tool().meter(91).finish_tool(saved=False)
    fleet.wait(2 * MINUTE)
    assert (fleet.moves, client.boundaries) == ([], [])


def test_a_hold_is_released_when_the_destination_fills(fleet, client):
    client.prompt().start_tool().meter(91).finish_tool(saved=False)
    fleet.set("beta", 95)
    assert (client.boundaries, fleet.hint(client)["hold"]) == ([], False)


def test_a_reply_still_streaming_after_the_grace_is_interrupted(fleet, client):
    client.prompt().meter(91)
    fleet.wait(29 * SECOND)
    assert fleet.moves == []
    fleet.wait(2 * SECOND)
    assert (fleet.moves, client.account) == (HARD, "beta")


@pytest.mark.parametrize("written", [[rows.reply(tools=("late",))], [rows.reply(), rows.TURN_END]])
def test_an_interrupt_is_called_off_if_a_tool_began_or_the_turn_ended(fleet, client, written):
    fleet.meanwhile = lambda: client.write(*written)
    client.prompt().meter(91)
    fleet.wait(MINUTE)
    assert (fleet.moves, client.account) == (HARD, "alpha")


def test_a_turn_that_ends_within_the_grace_moves_with_no_prompt(fleet, client):
    client.prompt().meter(91).stop()
    assert (fleet.moves, fleet.last_move.prompt) == (POLITE, False)


def test_equal_lines_with_no_grace_interrupt_at_once_whatever_runs():
    fleet = Fleet({"alpha": 50, "beta": 5}, switch_hard_at_bp=8000, hard_grace_ms=0)
    client = fleet.start("alpha").prompt().start_tool().meter(80)
    assert (fleet.moves, fleet.last_move.moment, client.account) == (HARD, Moment.ANY, "beta")


@pytest.mark.parametrize("activity", [Activity.DIALOG, Activity.IDLE])
def test_even_with_no_grace_a_session_that_is_no_longer_busy_is_not_interrupted(activity):
    fleet = Fleet({"alpha": 50, "beta": 5}, hard_grace_ms=0)
    client = fleet.start("alpha").prompt().start_tool()
    fleet.wait(MINUTE)
    fleet.meanwhile = lambda: setattr(client, "activity", activity)
    client.meter(91)
    assert (fleet.moves, client.account) == (HARD, "alpha")


def test_subagents_are_each_held_and_then_named(fleet, client):
    client.prompt().reply(agent_tools=("task",)).start_agent("one").start_agent("two").meter(91)
    client.agent_at_boundary("one")
    assert (fleet.moves, len(client.boundaries)) == ([], 1)
    client.agent_at_boundary("two")
    assert (fleet.moves, fleet.last_move.cut_agents) == (HARD, ("one", "two"))


def test_subagents_that_reach_no_boundary_are_cut_when_the_grace_ends(fleet, client):
    client.prompt().stop(agents=("slow",), shells=("server",)).meter(91)
    assert fleet.moves == []
    fleet.wait(31 * SECOND)
    assert (fleet.last_move.cut_agents, fleet.last_move.cut_shells) == (("slow",), ("server",))


@pytest.mark.parametrize(("agents", "graces"), [(3, 3), (20, 10)])
def test_each_subagent_adds_a_grace_and_those_that_wait_stay_held(fleet, client, agents, graces):
    client.prompt().stop(agents=tuple(f"a{n}" for n in range(agents))).meter(91)
    client.agent_at_boundary("a0")
    fleet.wait(graces * 30 * SECOND - SECOND, ticking=True)
    assert (fleet.moves, len(client.boundaries)) == ([], 1)
    fleet.wait(2 * SECOND)
    assert fleet.moves == HARD


def test_the_grace_does_not_shrink_as_subagents_finish(fleet, client):
    client.prompt().stop(agents=tuple("abcde")).meter(91).agent_at_boundary("a")
    fleet.wait(100 * SECOND)
    for agent in "bcd":
        client.hook(Hook.AGENT_STOP, agent=agent)
    fleet.step()
    assert (fleet.moves, len(client.boundaries)) == ([], 1)


def test_a_person_who_says_now_waits_one_grace_however_many_subagents(fleet, client):
    client.prompt().stop(agents=tuple("abcde")).meter(91)
    fleet.step(on.MoveRequested(session=client.id, request=Request(at_once=True)))
    fleet.wait(31 * SECOND)
    assert fleet.moves == [("manual-move", "beta")]


def test_a_held_subagent_does_not_get_the_main_threads_tool_killed(fleet, client):
    client.prompt().start_agent("scout").start_tool().meter(91).agent_at_boundary("scout")
    fleet.wait(5 * MINUTE)
    assert (fleet.moves, client.boundaries) == ([], [])


def test_a_held_subagent_is_named_even_if_its_start_was_missed(fleet, client):
    client.prompt().reply(agent_tools=("task",)).meter(91).agent_at_boundary("scout")
    assert fleet.last_move.cut_agents == ("scout",)


def test_a_subagent_whose_start_is_delivered_late_is_still_waited_for(fleet, client):
    client.prompt().reply(agent_tools=("task",)).start_agent("one")
    client.hook(Hook.AGENT_START, agent="two", at_ms=client.session.run.hook_ms - 1)
    client.meter(91).agent_at_boundary("one")
    assert fleet.moves == []


def test_with_silent_hooks_the_move_comes_between_tools(fleet):
    client = fleet.start("alpha", hooks=False).prompt().start_tool()
    fleet.set("alpha", 91)
    fleet.wait(2 * MINUTE)
    assert fleet.moves == []
    client.finish_tool()
    assert (fleet.moves, fleet.last_move.moment) == (HARD, Moment.BETWEEN_TOOLS)


def test_with_silent_hooks_a_turn_that_is_all_tools_is_interrupted(fleet):
    client = fleet.start("alpha", hooks=False).prompt().start_tool()
    fleet.set("alpha", 91)
    fleet.wait(MINUTE)
    client.start_tool()
    assert (fleet.moves, client.account) == (HARD, "beta")
