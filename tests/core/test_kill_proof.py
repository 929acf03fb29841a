"""No kill without proof: each obstacle stops the moves that it should, and strands nobody."""

import pytest

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.actions import Force, Reason
from ccswitch_core.facts import Activity, Finding, Found, Hook, Pane, Request, RowKind, Task
from ccswitch_core.present import explain
from ccswitch_core.rules import kill_proof
from ccswitch_core.units import MINUTE, SECOND
from tests.core import rows


def asks(**how):
    def ask(client):
        client.fleet.step(on.MoveRequested(session=client.id, request=Request(**how)))

    return ask


def at_the_hard_line(client):
    client.prompt(human=False).start_tool().meter(92).finish_tool()


MOVES = {
    "polite": lambda client: client.meter(85),
    "hard": at_the_hard_line,
    "heal": lambda client: client.prompt(human=False).hit_wall(),
    "now": asks(at_once=True),
    "force": asks(at_once=True, forced=True),
}
ALL, FORCED_ONES = set(MOVES), set(MOVES) - {"polite"}


def finds(what, where="findings"):
    return lambda client: setattr(client, where, (Finding(what=what, name="it"),))


def shows(pane, *, key_s_ago=None, keys_show=True):
    def arrange(client):
        client.pane, client.keys_show = pane, keys_show
        client.key_ms = 0 if key_s_ago is None else client.fleet.now - key_s_ago * SECOND

    return arrange


def leaves(kind):
    return lambda client: client.prompt().stop(tasks=(Task(kind=kind, id="t"),))


# What is so of the session, and the moves that are made all the same.
CASES = {
    "nothing": (lambda _: None, ALL),
    "in the background": (finds(Found.BACKGROUNDED), set()),
    "another client's turn is last": (finds(Found.OTHERS_TURN), set()),
    "another client has it open": (finds(Found.SECOND_CLIENT), FORCED_ONES),
    "not on disk": (finds(Found.UNSAVED), set()),
    "a folder for this session": (finds(Found.ADDED_FOLDER, "seen"), FORCED_ONES),
    "not on disk yet": (finds(Found.UNWRITTEN), set()),
    "a start that fails": (lambda c: setattr(c, "start_problem", "no"), {"heal", "now", "force"}),
    "a hook that runs": (finds(Found.HOOK, "seen"), FORCED_ONES),
    "a draft that cannot be saved": (finds(Found.DRAFT, "seen"), {"heal", "now", "force"}),
    "a grant for this session": (finds(Found.GRANT, "seen"), FORCED_ONES),
    "a rewind to the start": (finds(Found.REWOUND, "seen"), FORCED_ONES),
    "a /cd out of a worktree": (finds(Found.LEFT_WORKTREE, "seen"), FORCED_ONES),
    "a job from before /clear": (finds(Found.JOB, "seen"), FORCED_ONES),
    "exiting": (finds(Found.EXITING, "seen"), set()),
    "an editor": (finds(Found.EDITOR, "seen"), {"force"}),
    "an old key": (shows(Pane.READY, key_s_ago=600), FORCED_ONES),
    "an old draft": (shows(Pane.TYPED, key_s_ago=600), FORCED_ONES),
    "a draft in progress": (shows(Pane.TYPED, key_s_ago=5), {"now", "force"}),
    "a draft that no key made": (shows(Pane.TYPED), FORCED_ONES),
    "a strange screen and no key": (shows(Pane.COVERED), ALL),
    "a strange screen and no sign": (shows(Pane.COVERED, keys_show=False), FORCED_ONES),
    "no screen and no sign": (shows(Pane.UNSEEN, keys_show=False), FORCED_ONES),
    "an empty box and no sign": (shows(Pane.READY, keys_show=False), ALL),
    "a teammate": (leaves("teammate"), FORCED_ONES),
    "a wake-up": (leaves("wake-up"), FORCED_ONES),
    "a task of next year's kind": (leaves("daydream"), FORCED_ONES),
}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("case", CASES)
def test_an_obstacle_stops_the_moves_that_it_should_and_no_others(fleet, client, case, move):
    arrange, made = CASES[case]
    arrange(client)
    MOVES[move](client)
    fleet.wait(10 * SECOND)
    assert client.launch.number == 1 + (move in made)
    assert len(fleet.moves) == (move in made) or client.start_problem


def test_a_client_that_was_suspended_is_healed_at_once_after_its_next_prompt(fleet, client):
    client.pane = Pane.NOT_FOREGROUND
    client.meter(85)
    assert client.reason is Reason.PANE
    client.pane = Pane.READY
    fleet.wait(SECOND)
    client.prompt().hit_wall()
    assert len(fleet.moves) == 1


def test_every_finding_is_an_obstacle(fleet, client):
    """But for one that counts only while a prompt is held, and one that calls for a restart."""
    for what in {*Found} - {Found.PROMPT_GUARD, Found.UNARMED}:
        client.findings = (Finding(what=what, name="it"),)
        fleet.step()
        assert kill_proof.known_against(fleet.state, client.session, Force.POLITE), what


@pytest.mark.parametrize("case", ["not on disk", "an editor", "an old key", "a wake-up"])
def test_an_obstacle_that_arises_after_the_decision_still_stops_the_kill(fleet, client, case):
    def arise():
        if case == "a wake-up":
            client.hook(on.Hook.STOP, tasks=(Task(kind="wake-up", id="t"),))
        else:
            CASES[case][0](client)

    fleet.meanwhile = arise
    client.meter(85)
    assert (len(fleet.did(do.MoveFailed)), client.launch.number) == (1, 1)


@pytest.mark.parametrize("case", ["an old key", "a teammate"])
def test_a_session_that_was_left_alone_leaves_at_its_next_stop(fleet, client, case):
    CASES[case][0](client)
    client.meter(85)
    fleet.wait(5 * MINUTE, ticking=True)
    assert fleet.moves == []
    client.prompt().stop()
    assert fleet.moves == [("deferred-restart", "beta")]


def test_a_heal_waits_while_someone_types_and_comes_soon_after_they_stop(fleet, client):
    client.prompt().pane = Pane.TYPED
    client.key_ms = fleet.now
    client.hit_wall().types_for(3 * MINUTE)
    assert (fleet.moves, client.reason) == ([], Reason.TYPED_INPUT)
    fleet.wait(35 * SECOND)
    assert fleet.moves == [("walled-heal", "beta")]


def test_a_turn_is_not_held_under_the_hands_of_someone_with_a_draft(fleet, client):
    client.prompt().start_tool().meter(92)
    client.pane, client.key_ms = Pane.TYPED, fleet.now
    client.finish_tool()
    assert (fleet.moves, client.boundaries) == ([], [])


@pytest.mark.parametrize("ending", ["esc", "esc before any reply", "wall", "subagents"])
def test_a_command_of_the_persons_is_never_taken_for_a_turn(fleet, client, ending):
    client.prompt()
    if ending == "esc":
        client.start_tool().writes(rows.row(RowKind.INTERRUPT))
    elif ending == "wall":
        fleet.step(on.Paused(paused=True))
        client.hit_wall()
    elif ending == "subagents":
        client.stop(agents=("scout",))
    fleet.wait(10 * SECOND)
    client.sent_ms = fleet.now
    client.shows(Activity.BUSY)
    fleet.step(on.Paused(paused=False))
    fleet.set("alpha", 108 if ending == "wall" else 92)
    fleet.wait(5 * MINUTE, ticking=True)
    assert (fleet.moves, client.reason) == ([], Reason.IN_USE)


def test_what_would_strand_a_session_is_told_long_before_the_wall(fleet, client):
    client.findings = (Finding(what=Found.UNSAVED),)
    fleet.step()
    assert fleet.told == []
    fleet.wait(5 * SECOND)
    assert "not all on disk" in fleet.did(do.Notify)[0].message
    assert "not all on disk" in explain.session(fleet.state, client.session)
    client.findings = ()
    fleet.step()
    assert fleet.state.alerts == {}


def test_a_forced_move_continues_only_work_that_it_cut(fleet, client):
    MOVES["force"](client.prompt().start_tool().shows(Activity.DIALOG))
    assert fleet.last_move.prompt
    client.stop().sent_ms = fleet.now + 1
    MOVES["force"](client.shows(Activity.BUSY))
    assert [move.prompt for move in fleet.did(do.Respawn)] == [True, False]


def test_a_move_that_was_withdrawn_does_not_come_later(fleet, client):
    MOVES["now"](client.shows(Activity.DIALOG))
    fleet.step(on.MoveWithdrawn(session=client.id))
    client.shows(Activity.IDLE)
    fleet.wait(2 * MINUTE, ticking=True)
    assert fleet.moves == []


def test_a_turn_that_a_person_stopped_is_not_continued_for_its_subagents_sake(fleet, client):
    client.prompt().start_agent("scout").start_tool().writes(rows.row(RowKind.INTERRUPT))
    client.meter(92).agent_at_boundary("scout")
    assert (fleet.last_move.prompt, fleet.last_move.cut_agents) == (False, ("scout",))


@pytest.mark.parametrize(
    ("written", "continued"),
    [
        ([rows.TURN_END, rows.NOT_COMPACTED], [False]),
        ([rows.TOO_LONG, rows.NOT_COMPACTED], [False]),
        ([rows.wall(), rows.NOT_COMPACTED], [True]),
        ([rows.TURN_END, rows.NOT_COMPACTED, rows.COMPACTED], []),
        ([rows.TURN_END, rows.row(RowKind.COMPACTION, text="Not enough messages")], []),
    ],
)
def test_a_compaction_that_met_the_wall_is_healed(fleet, client, written, continued):
    client.prompt(human=False).reply().fail(*written)
    fleet.wait(MINUTE, ticking=True)
    assert [move.prompt for move in fleet.did(do.Respawn)] == continued


@pytest.mark.parametrize(
    ("meanwhile", "healed"),
    [
        (lambda client: client.writes(rows.ENQUEUE), True),
        (lambda client: client, False),
        (lambda client: client.writes(rows.ENQUEUE).start_agent("asks"), False),
        (lambda client: client.prompt().start_tool().writes(rows.ENQUEUE), False),
        (lambda client: client.prompt().stop().writes(rows.ENQUEUE), False),
    ],
)
def test_a_subagents_wall_is_healed_if_a_dialog_keeps_its_report_back(
    fleet, client, meanwhile, healed
):
    client.prompt(human=False).start_agent("scout").stop(agents=("scout",))
    client.shows(Activity.DIALOG).hook(Hook.FAILURE, agent="scout")
    wall = rows.wall(resets_ms=fleet.resets[client.account], sidechain=True, at_ms=fleet.now)
    seen = {"conversation": client.conversation, "size": 1, "rows": (wall,), "agent": "scout"}
    fleet.step(on.TranscriptSeen(**client.ids, **seen))
    client.findings = (Finding(what=Found.BACKGROUNDED),)  # no move until the scene is set
    meanwhile(client).shows(Activity.DIALOG)
    client.findings = ()
    fleet.wait(2 * MINUTE, ticking=True)
    assert [(move.kind, move.prompt) for move in fleet.did(do.Respawn)] == [
        (do.MoveKind.WALLED_HEAL, True)
    ] * healed
