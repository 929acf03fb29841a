"""`why` and `report` search the log and keep an index. Both must give what a full fold gives."""

import json
import os
import shutil
import sys
from types import SimpleNamespace

import pytest
from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core.events import Clock, Paused, Pinned, Tick
from ccswitch_core.evolve import evolve
from ccswitch_core.present import explain
from ccswitch_core.state import State
from ccswitch_core.units import HOUR, MINUTE
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.errors import Problem
from ccswitch_io.history import lines, naming, report_notes, states, why
from ccswitch_io.history.report import Report
from ccswitch_io.history.steps import steps
from ccswitch_io.ipc import mailbox
from ccswitch_io.loop import step, tick
from ccswitch_io.operate.uninstall import own_files
from ccswitch_io.store import archive, index, log, snapshot, stretches
from ccswitch_io.ui.report import fields
from simulations import scenarios
from simulations.shell.driver import Shell
from simulations.world.fleet import World
from simulations.world.timeline import START_MS
from tests.core.fleet import Fleet
from tests.shell.seeing import write
from tests.shell.support import complaint

END_MS = START_MS + 90 * MINUTE
DECISIONS = (do.Place, do.Respawn, do.Park, do.Stay, do.MoveFailed)


@pytest.fixture(scope="module")
def simulated():
    """Ten sessions with too little quota, so they move and are stopped. Half end early."""
    script = scenarios.script("overload", 1)
    sessions = tuple(
        replace(each, closes_ms=(10 + 8 * n) * MINUTE) if n % 2 else each
        for n, each in enumerate(script.sessions[:10])
    )
    accounts = tuple(replace(each, size=0.15) for each in script.accounts)
    world, batches = World(replace(script, sessions=sessions, accounts=accounts)), []
    Shell(world, on_batch=batches.append)
    world.time.run_until(END_MS)
    return SimpleNamespace(batches=batches)


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(stretches, "STRETCH_BYTES", 12_000)
    monkeypatch.setattr(archive, "FULL_BYTES", 100_000)
    monkeypatch.setattr("ccswitch_io.history.report.now_ms", lambda: END_MS)


@pytest.fixture
def path(home, simulated, small):
    write(home, simulated)
    assert len(archive.archives(home.log)) >= 3
    return home.log


def entries(path):
    return sorted(index.folder_of(path).iterdir())


def folded_why(every, word, at_ms):
    """From the state after every step, with nothing passed over."""
    every = [each for each in every if each.at_ms <= at_ms]
    state, named, decisions, move = evolve(every[-1].after, Clock(now_ms=at_ms)), [], [], None
    for each in every:
        named = naming.candidates(each.after.sessions.values(), word) or named
    session = naming.one(named, word) if word not in state.policy.accounts else None
    for each in every:
        before, first = each.seen, each.batch.first_seq + len(each.batch.events)
        for seq, action in enumerate(each.batch.actions, first):
            after = evolve(before, action)
            names = (getattr(action, "account", None), getattr(action, "to", None))
            ours = lines.session_of(action) == session.id if session else word in names
            if ours and isinstance(action, DECISIONS):
                decisions.append((seq, rfc3339(each.at_ms)))
                if isinstance(action, do.Place | do.Respawn):
                    move = seq, explain.ranked(before, after.sessions[lines.session_of(action)])
            before = after
    live = session and state.sessions.get(session.id)
    ended = "it had ended" if session else explain.account(state, word)
    verdict = explain.session(state, live) if live else ended
    return session and session.label, verdict, explain.ranked(state, session), decisions[-5:], move


def searched_why(path, word, at_ms):
    found = why.explanation(path, word, at_ms, None)
    move, ranked = found["last_move"], lambda rows: [explain.Row(**row) for row in rows]
    decisions = [(each["seq"], each["ts"]) for each in found["decisions"]]
    last = move and (move["seq"], ranked(move["ranking"]))
    return found["label"], found["verdict"], ranked(found["ranking"]), decisions, last


def folded_report(path, since_ms, until_ms):
    every = list(steps(path, since_ms, until_ms))
    report = Report(since_ms, every[0].before)
    for each in every:
        report.take(report_notes.of(each))
    report.finish(every[-1].after, until_ms)
    return fields.as_json(report)


def searched_report(path, since_ms=START_MS + 20 * MINUTE, until_ms=END_MS):
    return fields.as_json(Report.of(path, since_ms, until_ms))


def test_why_gives_what_a_full_fold_gives_with_an_index_and_without(path):
    every = list(steps(path))
    verdicts = set()
    for at_ms in (END_MS, START_MS + 16 * MINUTE, START_MS + 47 * MINUTE):
        for word in ("alpha", "gamma", "s00", "%s01", "talk-s03", "s04", "s07"):
            expected = folded_why(every, word, at_ms)
            assert searched_why(path, word, at_ms) == expected
            assert searched_why(path, word, at_ms) == expected
            verdicts.add(expected[1])
        assert entries(path)
        shutil.rmtree(index.folder_of(path))
    assert "it had ended" in verdicts


def test_a_report_gives_what_a_full_fold_gives_with_an_index_and_without(path):
    for since, until in ((33, 61), (0, 90), (50, 51), (20, 90)):
        span = START_MS + since * MINUTE, START_MS + until * MINUTE
        expected = folded_report(path, *span)
        assert searched_report(path, *span) == expected
        assert searched_report(path, *span) == expected
    assert expected["move_costs"]
    assert any(expected["stopped_s"].values())


def test_one_file_that_was_never_rotated_reads_the_same(home, simulated, small, monkeypatch):
    monkeypatch.setattr(archive, "FULL_BYTES", sys.maxsize)
    write(home, simulated)
    every = list(steps(home.log))
    for word in ("beta", "s02", "s05"):
        assert searched_why(home.log, word, END_MS) == folded_why(every, word, END_MS)
    assert searched_report(home.log) == folded_report(home.log, START_MS + 20 * MINUTE, END_MS)


def test_a_state_from_the_index_lacks_nothing_but_how_long_a_session_was_stuck(path):
    def plain(state):
        sessions = {name: each.with_run(stuck_ms=0) for name, each in state.sessions.items()}
        return replace(state, sessions=sessions)

    last_at_each_time = {each.at_ms: each.after for each in steps(path)}
    for at_ms, state in list(last_at_each_time.items())[::7]:
        assert plain(states.at(path, at_ms).state) == plain(state)


def batches_parsed(monkeypatch, read):
    parsed, batches = [], stretches.Block.batches
    with monkeypatch.context() as patch:
        patch.setattr(stretches.Block, "batches", lambda b: parsed.append(b) or batches(b))
        read()
    return len(parsed)


def test_with_an_index_only_the_stretches_at_the_points_asked_for_are_parsed(path, monkeypatch):
    def explained():
        return why.explanation(path, "s00", END_MS, None)

    assert batches_parsed(monkeypatch, explained) > 2
    assert batches_parsed(monkeypatch, explained) == 2
    first = batches_parsed(monkeypatch, lambda: searched_report(path))
    # The span's two ends, and the last stretch of each file.
    most = 2 + len(archive.archives(path)) + 1
    assert batches_parsed(monkeypatch, lambda: searched_report(path)) <= most < first


def test_an_unknown_name_is_refused_with_nothing_folded(path, monkeypatch):
    def ask():
        with pytest.raises(Problem, match="no session or account called nobody"):
            why.explanation(path, "nobody", END_MS, State())

    assert batches_parsed(monkeypatch, ask) == 0


@pytest.mark.parametrize("fate", ["cut", "swapped", "half deleted", "unwritable"])
def test_a_spoilt_index_changes_no_result(path, fate):
    expected = searched_report(path), searched_why(path, "s00", END_MS)
    files = entries(path)
    contents = [each.read_bytes() for each in files]
    for n, each in enumerate(files):
        each.write_bytes(contents[n - 2] if fate == "swapped" else contents[n][:-9])
        if fate == "half deleted":
            each.unlink() if n % 3 else each.write_bytes(contents[n])
    if fate == "unwritable":
        shutil.rmtree(index.folder_of(path))
        index.folder_of(path).touch()
    assert (searched_report(path), searched_why(path, "s00", END_MS)) == expected


def test_an_index_is_not_trusted_once_the_log_is_edited(home, simulated, small, monkeypatch):
    monkeypatch.setattr(archive, "FULL_BYTES", sys.maxsize)
    write(home, simulated)
    old = searched_report(home.log)
    # Of the same length, and long before the span.
    home.log.write_bytes(home.log.read_bytes().replace(b'"size_pct":15', b'"size_pct":60'))
    assert searched_report(home.log) == folded_report(home.log, START_MS + 20 * MINUTE, END_MS)
    assert searched_report(home.log) != old


def test_an_index_that_other_code_made_is_not_trusted(path, monkeypatch):
    searched_report(path)
    key, _, kind = entries(path)[0].name.partition(".")
    assert index.has(path, key, kind)
    monkeypatch.setattr(index, "CORE_STAMP", index.CORE_STAMP ^ 1)
    monkeypatch.setattr(index, "_code_stamp", index._code_stamp.__wrapped__)
    assert not index.has(path, key, kind)


def test_lines_after_the_last_commit_are_not_decisions(home, path):
    state, end = snapshot.load(home)
    expected = why.explanation(path, "s00", END_MS, state)
    stay = do.Stay(session="s00", reason=do.Reason.PAUSED, why="never acted on")
    torn = log.encode(end.seq, state.now_ms, [stay, Tick()])
    with path.open("ab") as file:
        file.write(torn[0] + torn[1][:-1])
    assert why.explanation(path, "s00", END_MS, state) == expected


def test_the_copy_that_a_crash_in_a_rotation_leaves_is_not_counted_twice(home, path):
    expected = searched_report(path), searched_why(path, "alpha", END_MS)
    archive._archive(home, snapshot.load(home)[1])
    assert (searched_report(path), searched_why(path, "alpha", END_MS)) == expected


def test_a_reader_follows_the_log_into_its_archive(home, path, monkeypatch):
    part = next(stretches.newest_first(path))
    expected = [block.data for block in part.blocks()]
    monkeypatch.setattr(archive, "FULL_BYTES", 1)
    archive.rotate_if_full(home, *snapshot.load(home))
    assert [block.data for block in part.blocks()] == expected


def test_a_log_with_spaces_in_its_json_reads_the_same(home, simulated, small, monkeypatch):
    monkeypatch.setattr(archive, "FULL_BYTES", sys.maxsize)
    write(home, simulated)
    expected = searched_report(home.log), searched_why(home.log, "s03", END_MS)
    spaced = [json.dumps(json.loads(line)) + "\n" for line in home.log.read_text().splitlines()]
    home.log.write_text("".join(spaced))
    assert (searched_report(home.log), searched_why(home.log, "s03", END_MS)) == expected


def test_a_damaged_archive_is_named_and_a_later_span_passes_over_it(path, cli):
    oldest = archive.archives(path)[0]
    oldest.write_bytes(oldest.read_bytes()[:-2000])
    whole = cli("report", "--since", rfc3339(START_MS), "--until", rfc3339(END_MS))
    assert f"{oldest} is damaged" in complaint(whole, 1)
    assert searched_report(path, END_MS - 5 * MINUTE)["accounts"]


def test_a_report_begins_where_the_oldest_archive_does(path):
    archive.archives(path)[0].unlink()
    found = searched_report(path, START_MS - HOUR)
    assert found["logged_from"] == rfc3339(next(steps(path)).at_ms)
    assert found["silent_s"] == 0


def test_a_purge_removes_the_index(home, path):
    report_notes.catch_up(path)
    assert set(own_files.files(home)) >= set(entries(path)) != set()


def test_the_entries_of_a_removed_archive_are_removed(path):
    searched_report(path, START_MS)
    known = entries(path)
    archive.archives(path)[0].unlink()
    index.prune(path)
    assert (
        entries(path) == [each for each in known if not each.name.startswith(f"{1:012}")] != known
    )


def test_a_tick_indexes_a_little_now_and_then_and_not_under_the_lock(home, small, monkeypatch):
    fleet = Fleet({"alpha": 5})
    for _ in range(400):
        fleet.step(Paused(paused=False), Pinned(session="none", pinned=False))
    write(home, fleet)
    at_ms, put = fleet.now - fleet.now % tick.INDEX_EVERY_MS, index.put

    def put_with_the_lock_free(*arguments):
        with step.locked(home.lock, 0):
            put(*arguments)

    def tick_at(after_ms):
        monkeypatch.setattr(step, "now_ms", lambda: at_ms + after_ms)
        monkeypatch.setattr(tick, "now_ms", step.now_ms)
        assert tick.main() == 0
        os.utime(home.state / mailbox.TICKED, ns=(step.now_ms() * 10**6,) * 2)
        return len(list(index.folder_of(home.log).glob("*.notes")))

    monkeypatch.setattr(sys, "argv", ["ccswitch-tick"])
    monkeypatch.setattr(index, "put", put_with_the_lock_free)
    counts = [tick_at(minute * MINUTE) for minute in (5, 14, 15, 16)]
    assert counts == [0, 0, report_notes.CAUGHT_UP_AT_ONCE, report_notes.CAUGHT_UP_AT_ONCE]
