"""A session moves at its next prompt, is otherwise left alone, and only into a start that works."""

import pytest
from attrs import evolve

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.actions import Moment, MoveKind, Reason
from ccswitch_core.facts import Activity, Finding, Found, Pane, Request, Task
from ccswitch_core.rules import restore
from ccswitch_core.state import FirstReply
from ccswitch_core.units import HOUR, MINUTE, SECOND
from tests.core import rows
from tests.core.fleet import Fleet

QUESTION = "a new client would stop at a question"
REFUSED = rows.error(error="invalid_request", api_error="stored_login_refused", text="Not yours")


@pytest.fixture
def fleet():
    return Fleet({"alpha": 50, "beta": 5, "gamma": 30}, resets_in_ms=4 * HOUR)


@pytest.fixture
def client(fleet):
    return fleet.start("alpha").prompt().stop()


@pytest.fixture
def dormant(fleet, client):
    fleet.wait(16 * MINUTE, ticking=True)
    return client


def is_held(client):
    return any(each.prompt for each in client.boundaries)


def test_a_session_leaves_by_itself_for_15_minutes_after_its_turn(fleet, client):
    fleet.wait(14 * MINUTE, ticking=True)
    fleet.set("alpha", 85)
    assert (fleet.last_move.moment, fleet.last_move.prompt) == (Moment.IDLE, False)


@pytest.mark.parametrize("use", [85, 92, 108])
def test_a_dormant_session_stays_in_silence_and_moves_at_its_prompt(fleet, dormant, use):
    fleet.set("alpha", use)
    fleet.wait(10 * MINUTE, ticking=True)
    assert (fleet.moves, fleet.told, dormant.rehearsals) == ([], [], 0)
    assert (dormant.reason, dormant.session.run.stuck_ms) == (Reason.DORMANT, 0)
    dormant.send()
    assert fleet.moves == [(MoveKind.DEFERRED_RESTART, "beta")]
    move = fleet.last_move
    assert (move.moment, move.prompt, move.rehearse) == (Moment.PROMPT, True, True)


@pytest.mark.parametrize("use", [85, 92])
@pytest.mark.parametrize("shown", [Activity.IDLE, Activity.BUSY])
def test_a_compaction_that_the_idle_client_makes_is_left_to_finish(fleet, dormant, use, shown):
    """The client may compact a long conversation just before its cache goes cold."""
    fleet.set("alpha", use)
    fleet.wait(38 * MINUTE, ticking=True)
    dormant.shows(shown)
    fleet.wait(2 * MINUTE, ticking=True)
    dormant.hook(on.Hook.AGENT_STOP, agent="summary")
    dormant.hook(on.Hook.START)
    dormant.writes(rows.COMPACTED).meter(use).shows(Activity.IDLE)
    fleet.wait(10 * MINUTE, ticking=True)
    assert fleet.moves == []
    assert dormant.send().account == "beta"


@pytest.mark.parametrize("obstacle", ["pinned", "paused", "nowhere", "unsaved"])
def test_a_dormant_session_raises_no_alert_whatever_keeps_it(fleet, dormant, obstacle):
    if obstacle == "nowhere":
        fleet.use("beta", 108), fleet.use("gamma", 108)
    dormant.findings = (Finding(what=Found.UNSAVED),) * (obstacle == "unsaved")
    fleet.step(on.Pinned(session=dormant.id, pinned=obstacle == "pinned"))
    fleet.step(on.Paused(paused=obstacle == "paused"))
    fleet.set("alpha", 108)
    fleet.wait(10 * MINUTE, ticking=True)
    assert (fleet.moves, fleet.told) == ([], [])


def test_there_are_never_two_chosen_restarts_with_no_prompt_between(fleet, client):
    fleet.set("alpha", 85)
    fleet.set("beta", 95)
    fleet.wait(5 * MINUTE, ticking=True)
    assert (len(fleet.moves), fleet.told) == (1, [])
    client.send()
    assert client.account == "gamma"


def test_the_operator_can_move_a_dormant_session(fleet, dormant):
    fleet.step(on.MoveRequested(session=dormant.id, request=Request()))
    assert fleet.moves == [(MoveKind.MANUAL_MOVE, "beta")]


def test_a_key_leaves_the_move_to_the_next_prompt_and_needs_nobody(fleet, client):
    client.key_ms = fleet.now
    fleet.wait(MINUTE)
    fleet.set("alpha", 92)
    fleet.wait(3 * MINUTE, ticking=True)
    assert (fleet.moves, fleet.told, len(fleet.did(do.Inspect))) == ([], [], 1)
    assert client.session.why.endswith("its move to beta waits for its next prompt")
    client.send()
    assert client.account == "beta"


OBSTACLES = {
    "a stash that has come back": lambda c: setattr(c, "pane", Pane.TYPED),
    "a task": lambda c: c.hook(on.Hook.STOP, tasks=(Task(kind="monitor", id="m"),)),
    "a hook that cannot be waited for": lambda c: setattr(
        c, "seen", (Finding(what=Found.PROMPT_GUARD),)
    ),
    "a start that fails": lambda c: setattr(c, "start_problem", QUESTION),
    "a keeper that does not answer": lambda c: setattr(c, "resume", "refused"),
}


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_a_prompt_that_cannot_move_goes_on_at_once_where_it_is(fleet, dormant, obstacle):
    fleet.set("alpha", 85)
    OBSTACLES[obstacle](dormant)
    dormant.send()
    assert (dormant.account, is_held(dormant)) == ("alpha", False)
    assert dormant.transcript[-1].kind is rows.PROMPT.kind


def test_past_the_hard_line_a_prompt_moves_though_a_task_is_cut(fleet, dormant):
    OBSTACLES["a task"](dormant)
    fleet.set("alpha", 92)
    assert dormant.send().account == "beta"


def test_a_prompt_that_another_hook_has_blocked_moves_nothing(fleet, dormant):
    fleet.set("alpha", 85)
    fleet.meanwhile = lambda: setattr(dormant, "activity", Activity.IDLE)
    assert dormant.send().account == "alpha"


@pytest.mark.parametrize("use", [85, 92, 108])
def test_a_prompt_that_calls_a_move_off_gets_a_move_of_its_own(fleet, client, use):
    fleet.meanwhile = client.begin_to_send
    fleet.set("alpha", use)
    assert [each.moment for each in fleet.did(do.Respawn)] == [Moment.IDLE, Moment.PROMPT]
    assert (client.account, fleet.told) == ("beta", [])


def test_a_prompt_does_not_wait_out_a_move_that_its_keys_called_off(fleet, client):
    fleet.meanwhile = lambda: setattr(client, "key_ms", fleet.now)
    fleet.set("alpha", 92)
    assert (client.account, client.reason) == ("alpha", Reason.BACKING_OFF)
    assert client.send().account == "beta"


@pytest.mark.parametrize(("shown", "account"), [(Activity.BUSY, "beta"), (Activity.IDLE, "alpha")])
def test_a_prompt_waits_a_moment_for_a_registry_that_trails_it(fleet, dormant, shown, account):
    fleet.set("alpha", 85)
    dormant.begin_to_send()
    assert is_held(dormant.shows(Activity.IDLE))
    dormant.activity = shown
    fleet.wait(3 * SECOND)
    assert (dormant.account, is_held(dormant)) == (account, False)


def test_each_prompt_tries_one_move_however_often_that_fails(fleet, dormant):
    fleet.set("alpha", 85)
    dormant.resume = "refused"
    for count in (1, 2):
        dormant.send()
        assert (len(fleet.did(do.Respawn)), is_held(dormant)) == (count, False)


def test_no_other_move_kills_a_client_whose_prompt_is_held():
    fleet = Fleet({"alpha": 50, "beta": 5}, hard_grace_ms=0)
    client = fleet.start("alpha").prompt().start_agent("a1")
    client.resume = "refused"
    fleet.set("alpha", 92)
    fleet.wait(2 * SECOND)
    client.resume, client.obey = "starts", lambda answers: False
    client.send()
    fleet.wait(10 * SECOND)
    assert (client.account, is_held(client)) == ("alpha", True)


def test_a_stopped_prompt_whose_move_falls_through_is_told_and_then_answered(fleet, dormant):
    fleet.set("alpha", 85)
    dormant.resume = "breaks off"
    dormant.send()
    assert fleet.told == ["prompt-unanswered"]
    assert (dormant.account, fleet.last_move.prompt, fleet.state.alerts) == ("beta", True, {})


def test_a_stopped_prompt_that_no_restart_may_answer_is_shown_and_counts_as_work(fleet, client):
    fleet.step(on.Paused(paused=True))
    client.stop_prompt()
    fleet.step()
    assert "prompt-unanswered" in fleet.told
    assert fleet.hint(client)["unanswered"]
    assert restore.was_at_work(fleet.state, client.session)
    client.prompt()
    assert (fleet.state.alerts, fleet.hint(client)["unanswered"]) == ({}, False)


def test_a_stopped_prompt_is_answered_on_its_own_account_if_no_other_is_left(fleet, dormant):
    fleet.set("alpha", 85)
    dormant.stop_prompt()
    fleet.use("beta", 108), fleet.use("gamma", 108)
    fleet.wait(2 * MINUTE)
    fleet.tick(full=True)
    assert (fleet.last_move.to, fleet.last_move.reason) == ("alpha", Reason.UNANSWERED)


def test_a_busy_session_rehearses_ahead_and_is_told_of_before_its_hard_line(fleet, client):
    client.start_problem = QUESTION
    client.prompt().start_tool().meter(85)
    assert (client.rehearsals, fleet.told) == (1, ["resume-dialog"])
    client.meter(92).finish_tool()
    assert (fleet.moves, client.boundaries) == ([], [])
    client.start_problem = None
    fleet.wait(MINUTE)
    client.start_tool().finish_tool()
    assert (client.account, fleet.state.alerts) == ("beta", {})


def test_a_rehearsal_that_passed_before_a_tool_does_not_count_after_it(fleet, client):
    client.prompt().start_tool().meter(85).meter(92)
    client.start_problem = QUESTION
    client.finish_tool()
    assert (client.account, client.rehearsals, client.boundaries) == ("alpha", 2, [])


def test_a_heal_neither_rehearses_nor_heeds_a_rehearsal(fleet, client):
    client.start_problem = QUESTION
    client.prompt().meter(85)
    client.hit_wall()
    assert (client.account, client.rehearsals) == ("beta", 1)


def test_a_draft_that_cannot_be_saved_holds_a_hard_move_while_there_is_room(fleet, client):
    client.seen = (Finding(what=Found.DRAFT),)
    client.prompt().start_tool().meter(92).finish_tool()
    assert fleet.moves == []
    client.start_tool().meter(98).finish_tool()
    assert client.account == "beta"


def refuses_in_a_row(client):
    client.send().fail(REFUSED)


def asks(client):
    client.shows(Activity.DIALOG)
    client.fleet.wait(5 * SECOND)


def exits(client):
    client.fleet.step(on.Gone(**client.ids, status=1))
    del client.fleet.clients[client.id]


@pytest.mark.parametrize("refuse", [refuses_in_a_row, asks, exits])
def test_two_resumes_that_are_refused_after_their_start_stop_voluntary_moves(fleet, refuse):
    clients = [fleet.start("alpha").prompt() for _ in range(4)]
    fleet.set("alpha", 85)
    for client in clients:
        if client.stop().account != "alpha":
            refuse(client)
    assert [client.account == "alpha" for client in clients] == [False, False, True, True]
    assert "failed-resumes" in fleet.state.alerts
    assert len(fleet.did(do.MoveFailed)) == 2


def test_a_resume_that_gets_a_reply_ends_the_row_of_failures(fleet):
    clients = [fleet.start("alpha").prompt() for _ in range(4)]
    fleet.set("alpha", 85)
    refuses_in_a_row(clients[0].stop())
    clients[1].stop().prompt().stop()
    refuses_in_a_row(clients[2].stop())
    assert clients[3].stop().account != "alpha"


@pytest.mark.parametrize("what", ["opened by a key", "too long", "the wall's menu"])
def test_what_is_no_refusal_of_the_resume_is_not_counted(fleet, client, what):
    fleet.set("alpha", 85)
    fleet.step(on.Paused(paused=True))
    if what == "opened by a key":
        client.key_ms = fleet.now
        asks(client)
    elif what == "too long":
        client.fail(rows.TOO_LONG)
    else:
        client.hit_wall(shows=Activity.DIALOG)
        fleet.wait(5 * SECOND)
    assert (len(fleet.moves), fleet.did(do.MoveFailed)) == (1, [])


def test_a_prompt_that_was_dropped_in_the_restart_is_neither_awaited_nor_restored(fleet, client):
    client.resume = "dialog"
    client.prompt().start_tool().meter(92).finish_tool()
    client.boot()
    fleet.step(on.Resumed(**client.ids, prompt=False, lost=("prompt",)))
    fleet.wait(10 * MINUTE, ticking=True)
    assert (client.account, fleet.told) == ("beta", [])
    assert not restore.was_at_work(fleet.state, client.session)


def test_a_draft_that_has_been_deleted_no_longer_holds_a_hard_move(fleet, client):
    client.seen = (Finding(what=Found.DRAFT),)
    client.prompt().start_tool().meter(92).finish_tool()
    client.seen = ()
    fleet.wait(MINUTE, ticking=True)
    client.start_tool().finish_tool()
    assert client.account == "beta"


@pytest.mark.parametrize(("typed", "account"), [(True, "beta"), (False, "alpha")])
def test_only_a_typed_prompt_empties_an_unseen_input_box(fleet, dormant, typed, account):
    dormant.pane, dormant.keys_show = Pane.UNSEEN, False
    fleet.set("alpha", 85)
    dormant.sent_ms = fleet.now if typed else 0
    assert dormant.send().account == account


def test_a_reply_after_a_restart_on_the_same_account_says_nothing_of_the_account_check(fleet):
    other = fleet.start("gamma").prompt().stop()
    clients = [fleet.start("alpha").prompt() for _ in range(3)]
    fleet.set("alpha", 85)
    for client in clients[:2]:
        refuses_in_a_row(client.stop())
    other.stop_prompt()
    fleet.step()
    other.reply().stop()
    assert (fleet.last_move.to, other.session.first_reply) == ("gamma", FirstReply.NOT_DUE)
    assert clients[2].stop().account == "alpha"


def test_a_late_dialog_is_no_refusal_where_keys_do_not_show(fleet, client):
    fleet.set("alpha", 85)
    client.keys_show = False
    fleet.wait(MINUTE)
    asks(client)
    assert (len(fleet.moves), fleet.did(do.MoveFailed)) == (1, [])


def test_a_hook_that_runs_for_long_is_looked_at_less_often(fleet, client):
    client.seen = (Finding(what=Found.HOOK),)
    fleet.set("alpha", 85)
    fleet.wait(10 * MINUTE, ticking=True)
    assert (fleet.moves, len(fleet.did(do.Inspect)) < 30) == ([], True)
    client.seen = ()
    fleet.wait(MINUTE)
    assert client.account == "beta"


def test_the_alert_of_a_failed_rehearsal_ends_even_if_the_move_has_an_obstacle(fleet, client):
    client.start_problem = QUESTION
    client.prompt().start_tool().meter(85)
    fleet.step(on.Paused(paused=True))
    client.start_problem = None
    fleet.wait(3 * MINUTE, ticking=True)
    assert (fleet.told, fleet.state.alerts) == (["resume-dialog"], {})


def test_no_rehearsal_is_made_ahead_while_a_session_is_held_for_its_move(fleet, client):
    other = fleet.start("gamma").prompt().start_tool()
    client.prompt().start_tool().meter(92)
    other.meter(85)
    assert (client.rehearsals, other.rehearsals) == (0, 0)
    client.finish_tool()
    assert (client.account, client.rehearsals, other.rehearsals) == ("beta", 1, 1)


def test_old_figures_that_come_again_at_a_prompt_do_not_keep_it_on_its_account(fleet, client):
    old = client.meter(50).session.run.reading
    fleet.wait(16 * MINUTE, ticking=True)
    fleet.set("alpha", 85)
    fleet.wait(MINUTE)
    fleet.step(on.Metered(**client.ids, reading=evolve(old, at_ms=fleet.now)))
    assert client.send().account == "beta"
