"""`why` and `report` pass over much of the log. Both must give what a full fold gives."""

import json
import shutil
import sys
from types import SimpleNamespace

import pytest
from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core.events import Clock, Tick
from ccswitch_core.evolve import evolve
from ccswitch_core.present import explain
from ccswitch_core.state import State
from ccswitch_core.units import HOUR, MINUTE
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.errors import Problem
from ccswitch_io.history import lines, naming, readers, why
from ccswitch_io.history.readers import steps
from ccswitch_io.history.report import Report
from ccswitch_io.store import archive, log, snapshot
from ccswitch_io.store.home import Home
from ccswitch_io.ui.report import fields
from simulations import scenarios
from simulations.shell.driver import Shell
from simulations.world.fleet import World
from simulations.world.timeline import START_MS
from tests.shell.seeing import write
from tests.shell.support import complaint

END_MS = START_MS + 90 * MINUTE
DECISIONS = (do.Place, do.Respawn, do.Park, do.Stay, do.MoveFailed)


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


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The same steps in rotated files and in one file, and each step with its full state."""
    fleet, homes = simulated(), []
    for full_bytes in (80_000, sys.maxsize):
        folder = tmp_path_factory.mktemp("log")
        homes.append(Home(folder, folder))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(archive, "FULL_BYTES", full_bytes)
            write(homes[-1], fleet)
    rotated, whole = (home.log for home in homes)
    assert len(archive.archives(rotated)) >= 3
    return SimpleNamespace(rotated=rotated, whole=whole, steps=list(steps(rotated)))


@pytest.fixture
def path(home, written, monkeypatch):
    """A copy of the rotated log, in the test's own home."""
    monkeypatch.setattr("ccswitch_io.history.report.now_ms", lambda: END_MS)
    home.make()
    for each in (written.rotated, *archive.archives(written.rotated)):
        shutil.copy(each, home.state)
    return home.log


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


def searched_report(path, since_ms=START_MS + 20 * MINUTE, until_ms=END_MS):
    return fields.as_json(Report.of(path, since_ms, until_ms))


def test_why_gives_what_a_full_fold_gives(path, written):
    verdicts = set()
    for minutes, words in (
        (16, "gamma %s01 s04"),
        (47, "alpha talk-s03 s07"),
        (90, "gamma s00 %s01 s07"),
    ):
        for word in words.split():
            expected = folded_why(written.steps, word, START_MS + minutes * MINUTE)
            assert searched_why(path, word, START_MS + minutes * MINUTE) == expected
            verdicts.add(expected[1])
    assert "it had ended" in verdicts


def test_a_report_gives_what_a_full_fold_of_one_file_gives(path, written, monkeypatch):
    spans = [(START_MS + a * MINUTE, START_MS + b * MINUTE) for a, b in ((33, 61), (0, 90))]
    found = [searched_report(path, *span) for span in spans]
    monkeypatch.setattr(readers, "evolve_quickly", evolve)
    assert found == [searched_report(written.whole, *span) for span in spans]
    assert found[-1]["move_costs"]
    assert any(found[-1]["stopped_s"].values())


def test_why_reads_one_file_that_was_never_rotated_and_has_spaces_in_its_json(home, written):
    home.make()
    spaced = [
        json.dumps(json.loads(line)) + "\n" for line in written.whole.read_text().splitlines()
    ]
    home.log.write_text("".join(spaced))
    assert searched_why(home.log, "s05", END_MS) == folded_why(list(steps(home.log)), "s05", END_MS)


@pytest.fixture
def folded(monkeypatch):
    """The parts that have been read forward."""
    found, forward = [], readers.forward

    def noting(parts, apply):
        parts = list(parts)
        found.extend(parts)
        return forward(parts, apply)

    monkeypatch.setattr(readers, "forward", noting)
    return found


def test_why_folds_only_the_files_of_the_moment_and_of_the_last_move(path, folded):
    why.explanation(path, "s00", END_MS, None)
    assert len(folded) == 2


def test_an_unknown_name_is_turned_away_with_nothing_folded(path, folded):
    for word in ("nobody", "reading"):
        with pytest.raises(Problem, match=f"no session or account called {word}"):
            why.explanation(path, word, END_MS, State())
    assert folded == []


def test_lines_after_the_last_commit_are_not_decisions(home, path):
    state, end = snapshot.load(home)
    expected = why.explanation(path, "s00", END_MS, state)
    stay = do.Stay(session="s00", reason=do.Reason.PAUSED, why="never acted on")
    torn = log.encode(end.seq, state.now_ms, [stay, Tick()])
    with path.open("ab") as file:
        file.write(torn[0] + torn[1][:-1])
    assert why.explanation(path, "s00", END_MS, state) == expected


def test_the_copy_that_a_crash_in_a_rotation_leaves_is_not_counted_twice(home, path):
    expected = searched_report(path, END_MS - 9 * MINUTE), searched_why(path, "alpha", END_MS)
    archive._archive(home, snapshot.load(home)[1])
    found = searched_report(path, END_MS - 9 * MINUTE), searched_why(path, "alpha", END_MS)
    assert found == expected


def test_a_reader_follows_the_log_into_its_archive(home, path, monkeypatch):
    part = next(archive.parts(path))
    expected = [each.batch for each in readers.forward([part])]
    monkeypatch.setattr(archive, "FULL_BYTES", 1)
    archive.rotate_if_full(home, *snapshot.load(home))
    assert next(archive.parts(path)) != part
    assert [each.batch for each in readers.forward([part])] == expected


def test_a_damaged_archive_is_named_and_a_later_span_passes_over_it(path, cli):
    oldest = archive.archives(path)[0]
    oldest.write_bytes(oldest.read_bytes()[:-2000])
    whole = cli("report", "--since", rfc3339(START_MS), "--until", rfc3339(END_MS))
    assert f"{oldest} is damaged" in complaint(whole, 1)
    assert searched_report(path, END_MS - 5 * MINUTE)["accounts"]


def test_a_report_begins_where_the_oldest_archive_does(path):
    archive.archives(path)[0].unlink()
    found = searched_report(path, START_MS - HOUR, next(steps(path)).at_ms + MINUTE)
    assert found["logged_from"] == rfc3339(next(steps(path)).at_ms)
    assert found["silent_s"] == 0


def test_a_checkpoint_that_fills_a_file_does_not_make_every_step_rotate(home, path, monkeypatch):
    state, end = snapshot.load(home)
    end = archive.begin(home, state, end.seq)
    monkeypatch.setattr(archive, "FULL_BYTES", end.offset // 2)
    end = log.append(path, end, state.now_ms, [Tick()])
    assert archive.rotate_if_full(home, state, end) == end
