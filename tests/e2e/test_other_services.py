"""The real client beside another provider, and under settings files that change."""

import json
import os

import pytest

from ccswitch_io.client import arguments
from ccswitch_io.client.environment import ADDRESS
from ccswitch_io.client.route import Route
from ccswitch_io.drill.standin.api import StandIn
from tests.e2e.fleet import gate, heat, idle_turn, moved, start
from tests.shell.support import put


@pytest.fixture
def provider(rig):
    """It knows the fleet's tokens too, so that a request with one shows as that account's."""
    accounts = rig.add_accounts("alpha", "beta")
    rig.tick()
    with StandIn() as other:
        other.add("theirs", token="provider-key")
        for account in accounts:
            other.add(account.name, token=account.token)
        yield other
        assert {request.account for request in other.requests()} <= {"theirs", None}


def line(word):
    return {"type": "command", "command": f"echo {word}"}


def test_each_source_outranks_the_last_for_ccswitch_as_for_the_client(rig):
    folder, own = rig.work / "sub", {}
    rig.run("git", "init")
    folder.mkdir()
    env = {**rig.env, "CLAUDE_CODE_OAUTH_TOKEN": rig.api.add("alpha").token}
    places = [
        lambda env: rig.client.configure(env=env),
        lambda env: rig.client.settings(env=env),
        lambda env: put(folder / ".claude/settings.json", env=env),
        lambda env: put(folder / ".claude/settings.local.json", env=env),
        lambda env: put(rig.work / ".claude/settings.local.json", env=env),
        lambda env: own.update(env=env),
    ]
    for number, place in enumerate(places):
        place({ADDRESS: f"{rig.api.url}/{number}"})
        words = ["-p", "hello", "--settings", json.dumps(own)]
        rig.run("claude", *words, env=env, cwd=folder, check=False)
        route = Route.of(env, str(folder), arguments.parse(words), own)
        assert route.address == f"{rig.api.url}/{number}"
        assert rig.api.requests()[-1].path == f"/{number}/v1/messages"


def test_a_provider_in_the_users_settings_gets_its_own_key_and_no_token(rig, provider):
    rig.client.settings(env={ADDRESS: provider.url, "ANTHROPIC_AUTH_TOKEN": "provider-key"})
    done = rig.run(*gate("-p", "drill say hello", account=None))
    assert (done.stdout, provider.finished()[0].account) == ("hello\n", "theirs")
    assert "gets no token" in done.stderr


@pytest.mark.parametrize("key", ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"])
def test_a_provider_that_is_added_later_gets_no_token_from_the_session_or_a_move(
    rig, provider, key
):
    pane = start(rig)
    idle_turn(rig, pane)
    rig.client.settings(env={ADDRESS: provider.url, key: "provider-key"})
    pane.wait_for("changed settings wait for a restart")
    assert idle_turn(rig, pane).account == "alpha"
    heat(rig, "alpha")
    failure = rig.wait(lambda: rig.log("move-failed"), "the move to be given up")[0]
    assert "a key of its own" in failure["why"]
    assert "can no longer be moved" in rig.ccswitch("doctor", check=False).stdout
    assert idle_turn(rig, pane).account == "alpha"


def test_a_key_that_was_turned_off_does_not_let_a_new_address_have_the_token(rig, provider):
    rig.client.settings(env={"ANTHROPIC_AUTH_TOKEN": "provider-key"})
    pane = start(rig)
    idle_turn(rig, pane)
    rig.client.settings(env={ADDRESS: provider.url, "EDITED": "yes"})

    def takes_the_edit():
        idle_turn(rig, pane, "drill sh echo $EDITED >edited -> say done")
        return "yes" in (rig.work / "edited").read_text()

    rig.wait(takes_the_edit, "the client to read its settings again")
    assert idle_turn(rig, pane).account == "alpha"


def test_a_client_on_another_service_is_not_adopted(rig, provider):
    pane = rig.open("claude", env={ADDRESS: provider.url, "ANTHROPIC_AUTH_TOKEN": "provider-key"})
    pane.wait_ready()
    done = rig.ccswitch("adopt", pane.id, check=False)
    assert (done.returncode, "a key of its own" in done.stderr) == (1, True)


def test_the_users_status_line_is_found_and_followed_as_the_client_would(rig):
    rig.add_accounts("alpha", "beta")
    rig.run("git", "init")
    local = rig.work / ".claude/settings.local.json"
    put(local, statusLine=line("AT-THE-ROOT"))
    put(rig.work / "other/.claude/settings.json", statusLine=line("AFTER-CD"))
    pane = start(rig, cwd=rig.client.trust(rig.work / "sub"))
    pane.wait_for("AT-THE-ROOT")
    put(local, statusLine=line("EDITED"))
    pane.wait_for("EDITED")
    heat(rig, "alpha")
    moved(rig, pane)
    os.remove(local)
    pane.wait_for("beta · 5h")
    pane.submit(f"/cd {rig.client.trust(rig.work / 'other')}")
    pane.wait_for("AFTER-CD")
