"""Every property can fail: each catches a fault that is planted around the real `decide`."""

import itertools

import pytest
from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.decide import decide
from ccswitch_core.facts import Hook, Priority
from ccswitch_core.rules import order
from ccswitch_core.tuning import Tuning
from simulations.properties import scenario
from simulations.properties.broken import Broken, Property
from simulations.properties.machine import Failed
from simulations.properties.reports import Reports
from simulations.properties.search import report, search


def with_policy(**changes):
    """`decide`, told of another policy than the operator's."""

    def changed(holder):
        return replace(holder, policy=replace(holder.policy, **changes))

    def planted(state, events):
        events = [changed(e) if isinstance(e, on.PolicySet) else e for e in events]
        return decide(changed(state), events)

    return planted


def with_respawns(change):
    """`decide`, with each respawn replaced by those that `change` gives."""

    def planted(state, events):
        return [
            new
            for action in decide(state, events)
            for new in (change(action, events) if isinstance(action, do.Respawn) else [action])
        ]

    return planted


def only_at_stop(intent, events):
    stopped = {e.session for e in events if isinstance(e, on.Hooked) and e.hook is Hook.STOP}
    waits = intent.kind is do.MoveKind.WALLED_HEAL and intent.session not in stopped
    return [] if waits else [intent]


def with_alerts(change):
    """`decide`, with each new alert's kind replaced by the one that `change` gives, or dropped."""

    def planted(state, events):
        # It is told again at each step, since the state never learns of what is dropped.
        actions = decide(replace(state, alerts={}), events)
        told = [a for a in actions if isinstance(a, do.Notify)]
        halves = [(change(a.key.partition(":")[0]), a.key.partition(":")[2], a) for a in told]
        notes = [replace(a, key=f"{kind}:{subject}") for kind, subject, a in halves if kind]
        return [a for a in actions if a not in told] + [
            a for a in notes if a.key not in state.alerts
        ]

    return planted


SILENT = with_alerts(lambda kind: None)
NEVER_BP = 100_000
# Neither part of the score counts the sessions that an account already has.
NO_RESERVE = with_policy(reserve_bp=0, tuning=Tuning(stay_ms=1))
NO_HARD_LINE = with_policy(
    switch_hard_at_bp=NEVER_BP,
    refuse_at_bp=NEVER_BP,
    weekly_hard_at_bp=NEVER_BP,
    weekly_refuse_at_bp=NEVER_BP,
)
NO_HEAL_LIMIT = with_policy(max_heals_per_day=1000)
NO_POOLS = with_policy(pools={})
HEAL_WAITS_FOR_STOP = with_respawns(only_at_stop)

WALL = [
    "account alpha",
    "account beta",
    "open s1 on=alpha",
    "wait 1m",
    "spend alpha 100%",
    "wait 3m",
]


def saved(name):
    return scenario.steps_of((scenario.SAVED / f"{name}.txt").read_text(encoding="utf-8"))


def broken_by(planted, steps):
    with pytest.raises(Broken) as caught:
        scenario.play([step for step in steps if not step.startswith("expect")], planted)
    return caught.value.which


@pytest.mark.parametrize(
    ("planted", "which"),
    [
        pytest.param(NO_RESERVE, Property.SPREAD, id="no-reserve"),
        pytest.param(NO_HARD_LINE, Property.HARD_LINE, id="no-hard-line"),
        pytest.param(NO_HEAL_LIMIT, Property.LIMITS, id="no-heal-limit"),
        pytest.param(HEAL_WAITS_FOR_STOP, Property.RECOVERY, id="heal-waits-for-stop"),
        pytest.param(NO_POOLS, Property.POOL, id="no-pools"),
        pytest.param(SILENT, Property.REPORTED, id="silent"),
    ],
)
def test_random_fleets_find_a_planted_fault(planted, which):
    failed = search(seed=1, runs=300, decide=planted, shrink=False)
    assert failed
    # A session at its heal limit counts as recovered only if the operator has been told.
    also = Property.RECOVERY if planted is SILENT else None
    assert broken_by(planted, failed.steps) in (which, also)


def test_a_failure_is_printed_as_a_shorter_scenario_that_shows_it():
    walls = ["policy heals=0 grace=20s", "account gamma 5%", "pause", "resume", *WALL]
    with pytest.raises(Broken) as caught:
        scenario.play(walls, NO_HEAL_LIMIT)
    failed = Failed(walls, caught.value)
    steps = scenario.steps_of(report(failed, NO_HEAL_LIMIT))
    assert len(steps) < len(failed.steps)
    assert broken_by(NO_HEAL_LIMIT, steps) is Property.LIMITS
    scenario.play(steps)


@pytest.mark.parametrize(
    ("planted", "which"),
    [
        (NO_RESERVE, Property.SPREAD),
        (NO_HARD_LINE, Property.HARD_LINE),
        (HEAL_WAITS_FOR_STOP, Property.RECOVERY),
    ],
)
def test_the_incident_comes_back_without_any_one_remedy(planted, which):
    assert broken_by(planted, saved("incident")) is which


@pytest.mark.parametrize(
    ("change", "which"),
    [
        (lambda intent, _: [intent, intent], Property.ONE_MOVE),
        (lambda intent, _: [replace(intent, account="beta")], Property.INTENT),
        (lambda intent, _: [replace(intent, to="nowhere")], Property.DESTINATION),
        (lambda intent, _: [replace(intent, to="alpha")], Property.DESTINATION),
        (lambda intent, _: [replace(intent, prompt=False)], Property.WORK_KEPT),
        (lambda intent, _: [replace(intent, kind=do.MoveKind.WAKE)], Property.LIMITS),
    ],
)
def test_a_wrong_respawn_is_caught(change, which):
    assert broken_by(with_respawns(change), WALL) is which


@pytest.mark.parametrize(
    ("kind", "instead"),
    [
        ("overage", None),
        ("pinned", None),
        ("unmovable", "paused"),
        ("not-dispatched", None),
        ("not-dispatched", "hourly-limit"),
    ],
)
def test_an_alert_that_is_missing_or_gives_a_false_cause_is_caught(kind, instead):
    planted = with_alerts(lambda own: instead if own == kind else own)
    with pytest.raises(Broken, match=Property.REPORTED) as caught:
        scenario.play(saved("sessions-that-cannot-leave"), planted)
    assert (instead or "unreported") in str(caught.value)


# The account passes its hard line in the middle of a long turn.
HOT = [*WALL[:2], "open s1 on=alpha requests=99 think=0s", "wait 10s", "spend alpha 91%"]


@pytest.mark.parametrize("neighbours", [[], ["open s2 on=beta"]], ids=["empty", "in-use"])
def test_a_missing_hard_line_is_caught_whoever_else_is_on_the_destination(neighbours):
    steps = [*HOT, *neighbours, "wait 5m"]
    assert scenario.play(steps).world.sessions["s1"].account.name == "beta"
    assert broken_by(NO_HARD_LINE, steps) is Property.HARD_LINE


def test_a_false_alert_of_failed_resumes_is_caught_and_excuses_nothing(monkeypatch):
    def planted(state, events):
        return decide(replace(state, failed_resumes=2), events)

    assert broken_by(planted, [*HOT, "wait 5m"]) is Property.REPORTED
    monkeypatch.setattr(Reports, "look", lambda *_, **__: None)
    assert broken_by(planted, [*HOT, "wait 5m"]) is Property.HARD_LINE


@pytest.mark.parametrize("reason", [do.Reason.STAGGERED, do.Reason.BACKING_OFF])
def test_a_wait_with_no_cause_in_the_world_excuses_nothing(reason):
    waits = with_respawns(
        lambda intent, _: [do.Stay(session=intent.session, reason=reason, why="")]
    )
    steps = [*WALL[:3], "open s2 s3 s4 on=beta turns=0", *WALL[3:]]
    assert broken_by(waits, steps) is Property.RECOVERY


def blind_to(kind, **nothing):
    """`decide`, with these fields of an event emptied. It calls each move urgent, as an excuse."""
    urgent = with_respawns(lambda intent, _: [replace(intent, force=do.Force.URGENT)])
    emptied = {"findings": (), "seen": (), "tasks": (), "shells": ()}

    def planted(state, events):
        sessions = {name: each.with_run(**emptied) for name, each in state.sessions.items()}
        seen = [replace(e, **nothing) if isinstance(e, kind) else e for e in events]
        return urgent(replace(state, sessions=sessions), seen)

    return planted


@pytest.mark.parametrize(
    ("planted", "option", "line"),
    [
        (blind_to(on.PaneSeen, findings=()), "", "give s1 grant"),
        (blind_to(on.Examined, findings=()), "", "give s1 second-client"),
        (blind_to(on.Hooked, tasks=()), "task=monitor", "wait 0s"),
    ],
    ids=["grant", "second-client", "task"],
)
def test_a_polite_move_over_a_finding_or_a_task_is_caught(planted, option, line):
    idle = [*WALL[:2], f"open s1 on=alpha turns=1 requests=2 {option}", "wait 1m"]
    steps = [*idle, line, "spend alpha 85%", "wait 3m"]
    scenario.play([*steps, "expect-restarts s1"])
    assert broken_by(planted, steps) is Property.PROOF


def test_a_move_that_skips_its_rehearsal_is_caught():
    steps = [*HOT, "give s1 bad-start", "wait 4m"]
    scenario.play([*steps, "expect-restarts s1"])
    hasty = with_respawns(lambda intent, _: [replace(intent, rehearse=False)])
    assert broken_by(hasty, steps) is Property.PROOF


def test_a_prompt_that_is_stopped_and_never_answered_is_caught():
    mute = with_respawns(lambda intent, _: [replace(intent, prompt=False)])
    with pytest.raises(Broken, match=r"prompt: s1 lost its prompt"):
        scenario.play(saved("moves-at-a-prompt"), mute)


def test_a_prompt_that_is_answered_twice_is_caught():
    again = with_respawns(
        lambda intent, _: [replace(intent, prompt=True, moment=do.Moment.AT_REST)]
    )
    steps = [*WALL[:2], "open s1 on=alpha turns=1 requests=2", "wait 1m", "spend alpha 85%"]
    assert broken_by(again, [*steps, "wait 3m"]) is Property.PROMPT


@pytest.mark.parametrize("option", ["manner=job", "manner=stream", "manner=job waits=yes"])
def test_a_caller_that_is_given_the_wall_while_there_is_room_is_caught(option, monkeypatch):
    steps = [*WALL[:2], f"open s1 on=alpha {option}", *WALL[3:]]
    scenario.play([*steps, "expect-restarts s1 walled-heal"])
    monkeypatch.setattr(order, "ending", lambda *_: order.Ending(goes_on=False, failed=True))
    assert broken_by(decide, steps) is Property.JOB


def test_a_job_that_is_parked_like_any_other_session_is_caught():
    def planted(state, events):
        sessions = {
            name: replace(each, launch=replace(each.launch, headless=False))
            for name, each in state.sessions.items()
        }
        return decide(replace(state, sessions=sessions), events)

    steps = ["account alpha 96%", "open s1 manner=job points=0.2", "wait 2m"]
    scenario.play(steps)
    assert broken_by(planted, steps) is Property.JOB


def test_a_low_session_that_is_taken_for_a_normal_one_is_caught():
    def planted(state, events):
        alike = {k: replace(v, priority=Priority.NORMAL) for k, v in state.sessions.items()}
        return decide(replace(state, sessions=alike), events)

    assert broken_by(planted, saved("low-priority")) is Property.PRIORITY


def test_a_restore_that_drops_the_turn_is_caught():
    def planted(state, events):
        actions = decide(state, events)
        return [replace(a, prompt=False) if isinstance(a, do.Restore) else a for a in actions]

    assert broken_by(planted, saved("pools-and-a-dead-tmux")) is Property.WORK_KEPT


def test_a_gate_that_lets_a_second_restore_in_is_caught():
    def planted(state, events):
        asks = (
            replace(e, restores=False) if isinstance(e, on.PlaceRequested) else e for e in events
        )
        return decide(state, list(asks))

    twice = ["account alpha", "open s1", "wait 1m", "kill-tmux", "restore", "restore", "wait 1m"]
    scenario.play(twice)
    assert broken_by(planted, twice) is Property.ONE_CLIENT


def test_a_kill_with_no_intent_is_caught():
    trial = scenario.play(WALL)
    with pytest.raises(Broken, match=Property.INTENT):
        trial.world.sessions["s1"].kill()


def test_a_decide_that_forgets_the_other_accounts_is_caught_at_ping_pong():
    def forgetful(state, events):
        own = {session.account for session in state.sessions.values()}
        known = {name: each for name, each in state.accounts.items() if name in own}
        return blind(replace(state, accounts=known), [e for e in events if e.TAG != "probed"])

    blind = with_policy(probe=False)
    assert broken_by(forgetful, [*WALL, "spend beta 100%", "wait 3m"]) is Property.NO_PING_PONG


def test_a_decide_with_a_memory_is_caught():
    calls = itertools.count()
    counting = with_respawns(lambda intent, _: [replace(intent, why=str(next(calls)))])
    assert broken_by(counting, WALL) is Property.SAME_OUTPUT


def test_an_action_that_the_log_cannot_hold_is_caught():
    listing = with_respawns(lambda intent, _: [replace(intent, cut_shells=["a list"])])
    assert broken_by(listing, WALL) is Property.REPLAY
