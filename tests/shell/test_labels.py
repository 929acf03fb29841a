"""A session is called the same on every screen, by words that commands take."""

import json
import re
from contextlib import suppress
from itertools import product

import pytest

from ccswitch_core.events import Forgotten, WindowSeen
from ccswitch_core.facts import TmuxWindow
from ccswitch_core.units import MINUTE
from ccswitch_io.drill.rig import CCSWITCH
from ccswitch_io.errors import Problem
from ccswitch_io.history import naming
from ccswitch_io.store import archive
from ccswitch_io.ui import roster, status
from tests.core.fleet import Fleet
from tests.e2e.fleet import idle_turn, start
from tests.shell.pooled import lose
from tests.shell.seeing import NAMES, drawn, named, office, seen, unwrapped, write
from tests.shell.support import occupy

LABEL = "018d9ca8 fix-login (main:api %0, in app)"


def found_by(state, word):
    with suppress(Problem):
        return naming.one(state.sessions.values(), word).id
    return None


def test_each_part_shown_is_one_that_commands_take_and_one_names_no_other():
    fleet = office(20)
    # Twins in a split window, one outside tmux, and one whose name cannot be typed as shown.
    named(fleet, *NAMES[0])
    named(fleet, None, "api", "/work/app")
    named(fleet, "a\tb", "api", "/work/app")
    fleet.start(pane=None, folder="/work/app")
    state, sessions = fleet.state, status.as_json(fleet.state)["sessions"]
    rows = roster.rows(sessions)
    for width, form in product([45, 60, 80, 160], [roster.table, roster.one_line_each]):
        for session, row, block in zip(sessions, rows, form(rows, width).blocks, strict=True):
            assert max(line.cell_len for line in block) <= width
            # What is left once the whole parts are taken out must be facts, and no cut part.
            left, words = unwrapped("".join(map(str, block))), []
            for part in map(str, row.cells_in(roster.PARTS)):
                if left.startswith(part):
                    left = left.removeprefix(part)
                    words += [part] * (part != r"a\tb")
            assert left.startswith((session["account"], session["state"]))
            assert all(naming.answers_to(state.sessions[session["id"]], word) for word in words)
            assert session["id"] in [found_by(state, word) for word in words]


@pytest.fixture
def moved():
    fleet = Fleet({"alpha": 50, "beta": 5})
    named(fleet, *NAMES[0], "alpha").meter(85)
    return fleet


@pytest.mark.parametrize("command", ["log", "replay"])
def test_the_past_gives_the_label_and_the_kind_and_its_json_keeps_its_text(
    cli, home, moved, command
):
    write(home, moved)
    assert f"  deferred-restart {LABEL}: alpha (5h 85%" in cli(command).stdout
    printed = cli(command, "--json").stdout
    assert '"text": "move-confirmed 018d9ca8: it has started on beta"' in printed
    assert ', for pane %0"' in printed
    assert f'"label": "{LABEL}"' in printed


@pytest.mark.parametrize("full_bytes", [archive.FULL_BYTES, 4000], ids=["one file", "rotated"])
def test_log_and_watch_name_a_session_that_has_ended_as_it_last_was(
    cli, home, moved, monkeypatch, full_bytes
):
    monkeypatch.setattr(archive, "FULL_BYTES", full_bytes)
    (client,) = moved.clients.values()
    moved.step(WindowSeen(**client.ids, window=TmuxWindow(session="main", name="new", index=0)))
    label = LABEL.replace("api", "new")
    moved.wait(5 * MINUTE, ticking=True)
    lose(client)
    moved.step(Forgotten(session=client.id))
    view = seen(moved, home)
    assert bool(archive.archives(home.log)) is (full_bytes == 4000)
    assert f"forgotten {label}: it will not be restored" in cli("log").stdout
    assert f"{label}: it will not be restored" in drawn(view, 200)


def test_log_names_sessions_though_the_log_is_damaged(cli, home, moved):
    write(home, moved)
    home.log.write_bytes(b"junk\n" + home.log.read_bytes())
    assert f"move-confirmed {LABEL}:" in cli("log").stdout


def test_a_log_that_is_followed_names_a_session_that_starts_later(rig, cli, home, enrol):
    enrol("alpha")
    cli("pause")
    following = rig.spawn(*CCSWITCH, "log", "-f")
    assert "moves are paused" in following.stdout.readline()
    session = occupy(home, "alpha").launch.session
    assert f"placed {session} (in work): " in following.stdout.readline()


@pytest.mark.parametrize("command", ["log", "replay"])
def test_a_session_that_was_refused_is_named_too(cli, home, command):
    fleet = Fleet({"alpha": 108})
    fleet.gate(fleet.request(session="7f8d9ca8", pane="%3"))
    write(home, fleet)
    assert "refused 7f8d9ca8 (%3, in project): " in cli(command).stdout


def test_the_timeline_of_a_session_goes_on_after_it_is_lost(cli, home, moved):
    (client,) = moved.clients.values()
    lose(client)
    moved.step(Forgotten(session=client.id))
    write(home, moved)
    assert f"forgotten {LABEL}: " in cli("replay", "--session", "fix-login").stdout


def test_a_trial_of_another_setting_gives_labels(cli, home, moved):
    write(home, moved)
    shown = cli("replay", "--set", "switch_at=0.88").stdout
    assert f"recorded  deferred-restart {LABEL}: " in shown


def test_adopt_and_doctor_name_a_client_as_a_session_and_adopt_takes_its_window(rig, enrol):
    enrol("alpha")
    start(rig)
    pane = rig.shell(env={"CLAUDE_CODE_OAUTH_TOKEN": rig.api.add("login").token})
    pane.run("claude --name by-hand")
    idle_turn(rig, pane)
    rig.tmux("rename-window", "-t", pane.id, "api")
    window = pane.show("#{session_name}:api")
    label = f"pid {pane.registry()['pid']} by-hand ({window} {pane.id}, in work)"
    assert rig.ccswitch("adopt").stdout.splitlines()[0] == label
    (client,) = json.loads(rig.ccswitch("adopt", "--json").stdout)["clients"]
    assert (client["label"], client["window"], client["pane"]) == (label, window, pane.id)
    assert f"{label} is not managed" in rig.ccswitch("doctor", check=False).stdout
    assert re.search(rf"{pane.id}, in work\): it was adopted", rig.ccswitch("adopt", window).stdout)
