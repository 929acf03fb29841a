"""Replay, why and log, on logs that the real core wrote."""

import json
import os
import time

import pytest

from ccswitch_core.actions import Notify
from ccswitch_core.units import DAY, HOUR, MINUTE
from ccswitch_io.base.clock import now_ms, rfc3339
from ccswitch_io.drill.rig import CCSWITCH
from ccswitch_io.errors import Problem
from ccswitch_io.history import readers, times
from ccswitch_io.history.timeline import Follower, labelled
from ccswitch_io.store import archive, log, snapshot
from tests.core.fleet import Fleet
from tests.shell.seeing import write
from tests.shell.support import complaint, tick


@pytest.fixture
def story(home, monkeypatch):
    """One session warms alpha and leaves for beta. Another sits on gamma. The log rotates."""
    monkeypatch.setattr(archive, "FULL_BYTES", 9000)
    fleet = Fleet({"alpha": 50, "beta": 5, "gamma": 20})
    fleet.mover, fleet.sitter = fleet.start("alpha"), fleet.start("gamma")
    fleet.mover.meter(75)
    fleet.wait(30 * MINUTE, ticking=True)
    fleet.calm = rfc3339(fleet.state.now_ms)
    fleet.wait(MINUTE)
    fleet.mover.prompt().stop().meter(85)
    fleet.wait(10 * MINUTE, ticking=True)
    fleet.end = rfc3339(fleet.state.now_ms)
    write(home, fleet)
    assert len(archive.archives(home.log)) >= 3
    return fleet


def as_json(cli, *arguments):
    return json.loads(cli(*arguments, "--json").stdout)


def kinds(cli, *arguments):
    return [entry["event"] for entry in as_json(cli, "replay", *arguments)["entries"]]


def test_the_timeline_runs_across_rotated_logs(cli, story):
    assert kinds(cli) == ["placed", "placed", "deferred-restart", "move-confirmed"]
    assert "alpha (5h 85%, week 0%) is past its polite line; moving to beta" in cli("replay").stdout
    assert as_json(cli, "replay", "--verify")["steps"] == len(story.batches)


def test_the_timeline_narrows_by_time_session_and_account(cli, story):
    assert kinds(cli, "--until", story.calm) == ["placed", "placed"]
    assert kinds(cli, "--since", story.calm) == ["deferred-restart", "move-confirmed"]
    assert "deferred-restart" in kinds(cli, "--session", story.mover.session.launch.pane)
    assert kinds(cli, "--session", story.sitter.session.id) == ["placed"]
    assert set(kinds(cli, "--account", "gamma")) == {"placed", "probed"}
    assert "deferred-restart" in kinds(cli, "--account", "beta")


def test_any_span_that_is_kept_replays_alone(home, cli, story):
    for oldest in archive.archives(home.log):
        assert cli("replay", oldest, "--verify").returncode == 0
        oldest.unlink()
        assert cli("replay", "--verify").returncode == 0
    assert snapshot.load(home)[0] == story.state


def test_another_setting_shows_its_first_difference_once_and_warns(cli, story):
    (difference,) = as_json(cli, "replay", "--set", "switch_at=70%")["differences"]
    assert (difference["recorded"], difference["replayed"]["to"]) == (None, "beta")
    assert difference["ts"] < story.calm
    assert "not evidence of an outcome" in cli("replay", "--set", "switch_at=0.7").stdout
    later = as_json(cli, "replay", "--set", "accounts.alpha.switch_at=0.88")["differences"]
    assert [(d["recorded"]["event"], d["replayed"]) for d in later] == [("deferred-restart", None)]


def test_with_verify_a_difference_is_a_failure_and_the_same_setting_is_none(cli, story):
    assert cli("replay", "--verify", "--set", "switch_at=0.8").returncode == 0
    result = cli("replay", "--verify", "--set", "switch_at=0.7")
    assert result.returncode == 1
    assert "The first decision that differs is at seq" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["replay", "--set", "swich_at=0.7"], "did you mean switch_at"),
        (["replay", "--set", "switch_at"], "KEY=VALUE"),
        (["replay", "--set", "switch_at=0.95"], "must not be above switch_hard_at"),
        (["replay", "--set", "probe_model=x"], "plays no part"),
        (["replay", "--since", "teatime"], "is not a time"),
        (["why", "nobody"], "no session or account called nobody"),
    ],
)
def test_a_mistake_is_one_line(cli, story, arguments, cause):
    assert cause in complaint(cli(*arguments))


def test_why_gives_a_move_with_the_ranking_as_it_stood(cli, story):
    found = as_json(cli, "why", story.mover.session.launch.pane, "--at", story.end)
    move = found["last_move"]
    assert (found["account"], move["event"]) == ("beta", "deferred-restart")
    assert [(row["account"], row["sessions"], row["five_hour"]) for row in move["ranking"]] == [
        ("beta", 0, 0.05),
        ("gamma", 1, 0.2),
        ("alpha", 1, 0.85),
    ]
    scores = [row["score"] for row in move["ranking"]]
    assert scores == sorted(set(scores))


def test_why_says_why_there_was_no_move(cli, story):
    shown = cli("why", story.mover.session.id, "--at", story.calm).stdout
    assert "it stays, since alpha (5h 75%, week 0%) is under its lines" in shown
    assert "A polite move" not in shown


def test_why_explains_an_account(cli, story):
    found = as_json(cli, "why", "alpha", "--at", story.end)
    assert "is past its polite line" in found["verdict"]
    assert "ranks 3 of 3" in found["verdict"]
    assert found["decisions"][-1]["event"] == "deferred-restart"


def test_a_follower_sees_each_entry_once_across_rotations(home, enrol, monkeypatch):
    monkeypatch.setattr(archive, "FULL_BYTES", 5000)
    enrol("alpha")
    follower = Follower(home.log, 5, detail=True)
    assert follower.news() == []
    seen = []
    for _ in range(8):
        tick(home, full=True)
        seen += [item.line for item in follower.news()]
    assert archive.archives(home.log)
    assert [line.split(":")[0] for line in seen] == ["probe", "probed"] * 8


def test_a_log_that_rotates_just_before_it_is_read_backward_is_read_whole(home, story, monkeypatch):
    state, end = snapshot.load(home)
    end = log.append(home.log, end, state.now_ms, [Notify(key="k", message="Again.")] * 200)
    listed = list(archive.parts(home.log))
    assert archive.rotate_if_full(home, state, end).seq == end.seq + 1
    monkeypatch.setattr(archive, "parts", lambda _: iter(listed))
    assert [line.seq for line in readers.backward(home.log, bool)] == [*range(end.seq, 0, -1)]


def test_a_name_that_is_no_sessions_is_not_looked_for_in_older_files(home, story):
    state, end = snapshot.load(home)
    log.append(home.log, end, state.now_ms, [Notify(key="broken:config", message="It is broken.")])
    archive.archives(home.log)[-1].write_bytes(b"damaged")
    (item,) = labelled(Follower(home.log, 1).news(), home.log, state)
    assert (item.line, item.label) == ("notify: It is broken.", None)


def test_log_follows_and_is_quiet_when_its_reader_leaves(rig, cli):
    cli("pause")
    following = rig.spawn(*CCSWITCH, "log", "-f", "--json")
    assert json.loads(following.stdout.readline())["paused"] is True
    cli("resume")
    assert json.loads(following.stdout.readline())["paused"] is False
    following.stdout.close()
    cli("pause")
    following.wait()
    assert following.stderr.read() == ""


def test_old_and_surplus_archives_are_removed(home, enrol, monkeypatch):
    monkeypatch.setattr(archive, "FULL_BYTES", 1)
    monkeypatch.setattr(archive, "KEPT", 4)
    enrol("alpha")
    for _ in range(4):
        tick(home, full=True)
    archives = archive.archives(home.log)
    assert len(archives) == 4
    long_ago = time.time() - 91 * 24 * 3600
    os.utime(archives[-1], (long_ago, long_ago))
    tick(home)
    assert archives[-1] not in archive.archives(home.log)


def test_times_as_people_type_them():
    assert now_ms() - times.parse("1d 12h") == pytest.approx(36 * HOUR, abs=MINUTE)
    assert times.parse("2026-12-25T14:05Z") == 1_798_207_500_000
    assert times.parse("2026-12-25", end=True) - times.parse("2026-12-25") == DAY - 1
    assert 0 <= now_ms() - times.parse("9:05") < DAY
    with pytest.raises(Problem):
        times.parse("25:00")
