"""What `why` says, on logs that the real core wrote."""

import json
import re

import pytest

from ccswitch_core import events as on
from ccswitch_core.actions import MoveKind, Reason
from ccswitch_core.facts import Activity, Priority, TmuxWindow
from ccswitch_core.policy import AccountPolicy, Policy
from ccswitch_core.units import MINUTE
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.store import archive
from tests.core.fleet import Fleet
from tests.shell.pooled import lose, pooled_fleet, restore
from tests.shell.seeing import HOSTILE, hostile_fleet, write
from tests.shell.support import complaint

WINDOW = TmuxWindow(session="main", name="api", index=3)


@pytest.fixture
def ask(cli, home, monkeypatch):
    """At the fleet's last moment, unless `at` is another, and in full unless `brief`."""
    monkeypatch.setattr(archive, "FULL_BYTES", 9000)

    def run(fleet, word, *arguments, at=None, brief=False):
        if not home.log.exists():
            write(home, fleet)
        return cli(
            "why", word, "--at", rfc3339(at or fleet.now), *arguments, *["--all"] * (not brief)
        )

    return run


def as_json(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def accounts(ranking):
    return [row["account"] for row in ranking]


def end(client):
    del client.fleet.clients[client.id]
    client.fleet.step(on.Gone(**client.ids))


def call(client, name):
    client.has_registry, fleet = False, client.fleet
    seen = {"activity": Activity.IDLE, "conversation": client.conversation, "name": name}
    fleet.step(on.RegistrySeen(**client.ids, **seen))


def test_a_session_is_named_by_its_label(ask):
    fleet = Fleet({"alpha": 5})
    client = fleet.start(folder="/src/app", window=WINDOW)
    call(client, "fix-login")
    label = f"{client.id} fix-login (main:api {client.launch.pane}, in app)"
    assert ask(fleet, "fix-login").stdout.startswith(f"Session {label}, on alpha, at ")
    assert as_json(ask(fleet, "main:api", "--json"))["label"] == label
    assert f"Placed, for {label}: alpha" in ask(fleet, "alpha").stdout


def test_a_healthy_session_takes_a_few_lines_and_its_json_has_everything(ask):
    fleet = Fleet({"alpha": 50, "beta": 5})
    client = fleet.start("alpha").meter(85)
    _, verdict, move, more = ask(fleet, client.id, brief=True).stdout.splitlines()
    assert "it stays" in verdict
    assert "A polite move: alpha" in move
    assert "add --all" in more
    assert ask(fleet, client.id, "--json", brief=True) == ask(fleet, client.id, "--json")
    assert "best first" in ask(fleet, "alpha", brief=True).stdout


def test_an_obstacle_is_named_in_brief_and_with_the_moves_that_it_stops_in_full(ask):
    fleet = Fleet({"alpha": 5})
    client = fleet.start().prompt()
    brief, full = (ask(fleet, client.id, brief=each).stdout for each in (True, False))
    assert "A move would have to wait: its turn has not ended." in brief
    assert "Proved: it is ours." in full
    assert "Its turn has not ended. That stops a polite move." in full


def test_an_account_names_the_sessions_that_have_ended_too(ask):
    fleet = Fleet({"alpha": 50, "beta": 5})
    client = fleet.start("alpha", window=WINDOW).meter(85)
    label = client.session.label
    end(client)
    decisions = as_json(ask(fleet, "alpha", "--json"))["decisions"]
    assert [(d["event"], d["label"]) for d in decisions] == [
        ("placed", label),
        ("deferred-restart", label),
    ]


def test_a_session_that_ended_long_ago_is_found_by_any_name_that_it_had(ask, home):
    fleet = Fleet({"alpha": 50, "beta": 5})
    client = fleet.start("alpha", folder="/src/app", window=WINDOW).meter(85)
    call(client, "first-name")
    call(client, "fix-login")
    end(client)
    fleet.wait(120 * MINUTE, ticking=True)
    for word in ("fix-login", "first-name", "main:api", "main:3", "app", "talk-s"):
        found = as_json(ask(fleet, word, "--json"))
        assert (found["session"], found["status"], found["account"]) == (client.id, "ended", "beta")
        assert found["last_move"]["event"] == "deferred-restart"
    assert len(archive.archives(home.log)) >= 3


def test_a_pane_means_the_last_session_that_had_it(ask):
    fleet = Fleet({"alpha": 5})
    first = fleet.start(pane="%7")
    end(first)
    between_ms = fleet.now
    fleet.wait(40 * MINUTE, ticking=True)
    second = fleet.start(pane="%7")
    end(second)
    assert as_json(ask(fleet, "%7", "--json"))["session"] == second.id
    assert as_json(ask(fleet, "%7", "--json", at=between_ms))["session"] == first.id
    assert "no session or account" in complaint(ask(fleet, second.id, at=between_ms))


def test_an_account_that_was_removed_is_still_explained(ask):
    fleet = Fleet({"alpha": 5, "beta": 50})
    end(fleet.start("beta"))
    fleet.step(on.PolicySet(policy=Policy(accounts={"alpha": AccountPolicy()})))
    fleet.wait(90 * MINUTE, ticking=True)
    found = as_json(ask(fleet, "beta", "--json"))
    assert ("removed" in found["verdict"], found["last_move"]["account"]) == (True, "beta")


def test_a_word_that_is_in_the_log_but_names_nobody_is_refused(ask):
    fleet = Fleet({"alpha": 5})
    fleet.start()
    assert "no session or account called reading" in complaint(ask(fleet, "reading"))


def test_the_text_has_no_reason_code_and_no_tag_of_the_log(ask):
    fleet = Fleet({"alpha": 50, "beta": 5, "gamma": 9})
    client = fleet.start("alpha").prompt().meter(85).stop().hit_wall()
    fleet.step(on.TokenChecked(account="alpha", problem="it is gone"))
    shown = ask(fleet, client.id).stdout + ask(fleet, "beta").stdout
    assert "A polite move: alpha (5h 85%, week 0%) is past its polite line" in shown
    assert "A heal after a wall" in shown
    assert "without a token that can be read" in shown
    codes = [code for code in (*Reason, *MoveKind, "no-token") if "-" in code]
    assert [code for code in codes if code in shown] == []
    assert not re.search(r"\b(stay|placed) s\d", shown)


@pytest.mark.parametrize(
    ("launch", "said"),
    [
        ({"folder": "/work/api/v2"}, "pool work, since it started in the pool's folder /work/api."),
        ({"folder": "/work", "pool": "play"}, "pool play, since it, its conversation or a session"),
        ({"folder": "/wt", "origins": ("/work/a", "/wt")}, "worktree of a repository in the pool"),
        (
            {"folder": "/tmp", "origins": ("/tmp", "/play")},
            "it has entered the pool's folder /play",
        ),
        ({"folder": "/link", "origins": ("/play/real",)}, "its conversation began in /play/real"),
        ({"folder": "/workshop"}, "no pool, since no pool's folder holds /workshop."),
    ],
)
def test_it_says_how_a_session_came_to_be_in_its_pool(ask, launch, said):
    fleet = pooled_fleet()
    assert said in ask(fleet, fleet.start(**launch).id).stdout


def test_every_ranking_of_a_session_has_only_the_accounts_of_its_pool(ask):
    fleet = pooled_fleet()
    placed, ended = fleet.start(folder="/work"), fleet.start(folder="/play")
    moved = fleet.start("firm", folder="/work").meter(85)
    end(ended)
    for client, names in ((placed, "team firm"), (moved, "team firm"), (ended, "home")):
        found = as_json(ask(fleet, client.id, "--json"))
        assert (
            accounts(found["ranking"]) == accounts(found["last_move"]["ranking"]) == names.split()
        )
    assert "The accounts of pool work, best first" in ask(fleet, moved.id).stdout


def test_it_gives_the_priority_as_it_stood(ask):
    fleet = Fleet({"alpha": 5})
    client = fleet.start(priority=Priority.LOW)
    low_ms = fleet.now
    fleet.step(on.Prioritised(session=client.id, priority=Priority.HIGH))
    assert "It has low priority." in ask(fleet, client.id, at=low_ms).stdout
    assert as_json(ask(fleet, client.id, "--json"))["priority"] == "high"


def test_it_gives_an_accounts_pools(ask):
    fleet = pooled_fleet()
    assert "It is in pool work, and serves no other session." in ask(fleet, "firm").stdout
    assert accounts(as_json(ask(fleet, "firm", "--json"))["ranking"]) == ["team", "firm"]
    assert "It is in no pool." in ask(fleet, "spare").stdout
    assert as_json(ask(fleet, "home", "--json"))["pools"] == [{"name": "play", "exclusive": False}]


def test_with_no_pools_it_says_nothing_of_them(ask):
    fleet = Fleet({"alpha": 5})
    client = fleet.start()
    assert "pool" not in ask(fleet, client.id).stdout + ask(fleet, "alpha").stdout


def test_it_explains_a_loss_and_the_restore_that_followed(ask):
    fleet = Fleet({"alpha": 5})
    client = fleet.start(window=WINDOW).prompt()
    lose(client)
    fleet.wait(50 * MINUTE, ticking=True)
    lost_ms = fleet.now
    restore(client)
    lost = ask(fleet, "main:api", at=lost_ms).stdout
    assert "it was lost when tmux died; it comes back when you ask." in lost
    found = as_json(ask(fleet, "main:api", "--json"))
    assert (found["status"], [each["event"] for each in found["restores"]]) == (
        "live",
        ["gone", "restore"],
    )
    story = "It was lost when tmux died.*A restore: .*was asked for; its turn goes on.*Placed: "
    assert re.search(story, ask(fleet, client.id).stdout, re.DOTALL)


def test_it_explains_a_lost_session_that_was_given_up(ask):
    fleet = Fleet({"alpha": 5})
    client = fleet.start()
    lose(client)
    fleet.wait(90 * MINUTE, ticking=True)
    fleet.step(on.Forgotten(session=client.id))
    shown = ask(fleet, client.launch.pane).stdout
    assert "it had ended" in shown
    assert "It will not be restored." in shown


def test_it_fits_45_columns_and_loses_no_figure(ask, monkeypatch):
    fleet = pooled_fleet()
    client = fleet.start("firm", folder="/work/api", window=WINDOW).prompt().meter(85).stop()
    monkeypatch.setenv("COLUMNS", "45")
    for word in ("firm", client.id):
        shown = ask(fleet, word).stdout
        assert max(map(len, shown.splitlines())) <= 45
    row = r"2\. firm 5h 85% week 0% sessions 1 score 1\d\d past its polite line"
    assert re.search(row, " ".join(shown.replace("·", "").split()))


def test_hostile_names_are_found_and_stay_text(ask):
    fleet = hostile_fleet()
    for word in (*HOSTILE, *fleet.clients):
        shown = ask(fleet, word).stdout
        assert "Placed" in shown
        assert shown.replace("\n", "").isprintable()
