"""`ccswitch fleet-e2e` and `ccswitch demo`, run as a person runs them."""

import re
import shlex
import signal
from pathlib import Path

import psutil
import pytest

from ccswitch_io.drill.rig import CCSWITCH
from ccswitch_io.drill.sandbox.reaper import family, running
from ccswitch_io.drill.stage import Session
from ccswitch_io.drill.standin.api import StandIn
from tests.e2e.fleet import wrap_client

SWITCH = ("fleet-e2e", "--switch")
LIVE = (*SWITCH, "--live")
TIMEOUT_S = 600


def scratch_of(text):
    return Path(re.search(r"/\S*ccs-\w+", text)[0])


def processes_of(root):
    """Those that name the folder, as the tmux server and each client do, with their children."""
    named = [
        process.pid
        for process in psutil.process_iter(["cmdline"])
        if any(str(root) in word for word in process.info["cmdline"] or ())
    ]
    return {process for pid in named for process in family(pid) if running(process)}


def read_until(drill, text):
    seen = ""
    while text not in seen:
        line = drill.stdout.readline()
        assert line, f"the drill ended before {text!r}:\n{seen}{drill.stderr.read()}"
        seen += line
    return seen


def assert_cleared_away(root, processes=()):
    assert not [*filter(running, processes), *processes_of(root)]
    assert not root.exists()


def refusal(rig, *arguments, **options):
    done = rig.ccswitch(*arguments, check=False, **options)
    assert done.returncode
    [line] = done.stderr.splitlines()
    return line


def test_the_switch_drill_fails_when_moves_are_off(rig):
    done = rig.ccswitch(*SWITCH, "--no-moves", check=False, timeout=TIMEOUT_S)
    assert done.returncode == 1
    assert done.stderr.endswith("the drill failed: the session still sends alpha's token\n")
    assert "ok:" not in done.stdout
    assert_cleared_away(scratch_of(done.stdout))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda s: s.name)
def test_a_drill_that_is_stopped_leaves_nothing_however_often_it_is_told(rig, number):
    drill = rig.spawn(*CCSWITCH, *SWITCH)
    root = scratch_of(read_until(drill, "Polite move"))
    processes = processes_of(root)
    assert len(processes) >= 3, "expected tmux, a shell and a client"
    rig.wait(lambda: drill.send_signal(number) or not root.exists(), "the drill to clear up")
    assert drill.wait() in (128 + number, -number)
    assert_cleared_away(root, processes)


@pytest.mark.parametrize("command", [SWITCH, ("demo",)], ids=lambda words: words[0])
def test_a_missing_program_is_named(rig, command):
    assert "no `claude` on PATH" in refusal(rig, *command, env={"PATH": str(rig.bin)})
    rig.program("claude", "#!/bin/sh\nexit 1")
    assert "no `tmux` on PATH" in refusal(rig, *command, env={"PATH": str(rig.bin)})


def test_zero_rounds_cannot_pass(rig):
    assert "a whole number from 1 up" in refusal(rig, *SWITCH, "--repeat", "0")


def test_a_client_that_cannot_start_fails_the_drill_with_its_screen(rig):
    rig.program("claude", "#!/bin/sh\necho broken install; exit 3")
    done = rig.ccswitch(*SWITCH, check=False)
    assert done.returncode == 1
    assert "broken install" in done.stderr
    assert done.stderr.endswith("the client ended at once\n")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_live_drill_moves_its_own_session_and_leaves_the_fleet_and_a_gateway_alone(rig):
    rig.add_accounts("alpha", "beta", "off")
    # One token is in a file. The other needs the operator's HOME and a variable of theirs.
    (rig.ccswitch_home / "tokens" / "beta").rename(rig.home / "vault")
    accounts = {"beta": {"token_command": 'cat "$HOME/$VAULT"'}, "off": {"enabled": False}}
    rig.configure(accounts=accounts, probe_model="claude-chosen")
    rig.env["VAULT"] = "vault"
    fleet = Session(rig, "alpha")
    fleet.wait_started()
    client, settings = fleet.client(), rig.config_path.read_bytes()
    kept = rig.work / "drill-home"
    wrap_client(rig, f'[ "$1" = --resume ] && cp -RP "$CCSWITCH_HOME" {shlex.quote(str(kept))}')

    with StandIn() as gateway:
        # An address that only this shell names must get no token.
        out = rig.ccswitch(*LIVE, env={"ANTHROPIC_BASE_URL": gateway.url}, timeout=TIMEOUT_S).stdout

    assert not gateway.requests()
    assert (kept / "tokens" / "alpha").is_symlink()
    written = b"".join(data for path, data in contents(kept).items() if not path.is_symlink())
    assert not [name for name, own in rig.api.accounts.items() if own.token.encode() in written]
    turns = rig.api.requests(kind="main")
    assert [turn.account for turn in turns] == ["alpha", "beta", "beta", "alpha"]
    assert ({turn.status for turn in turns}, "ok: live hard move" in out) == ({200}, True)
    [conversation] = {turn.conversation for turn in turns}
    assert conversation != fleet.conversation
    assert {probe.model for probe in rig.api.requests(kind="probe")} == {"claude-chosen"}
    assert not rig.api.requests(account="off")
    assert fleet.client() == client
    assert rig.config_path.read_bytes() == settings
    assert conversation not in rig.log_path.read_text()
    assert not rig.client.transcript(conversation)
    assert_cleared_away(scratch_of(out))


def test_a_live_drill_works_without_probes_and_writes_nothing_in_the_operators_home(rig):
    rig.add_accounts("alpha", "beta")
    rig.configure(probe=False, api_base_url=rig.env.pop("ANTHROPIC_BASE_URL"))
    before = contents(rig.root)
    rig.ccswitch(*LIVE, timeout=TIMEOUT_S)
    assert [turn.account for turn in rig.api.requests(kind="main")] == [
        "alpha",
        "beta",
        "beta",
        "alpha",
    ]
    assert not rig.api.requests(kind="probe")
    assert contents(rig.root) == before


def test_a_live_drill_needs_two_usable_accounts(rig):
    rig.add_account("alpha")
    assert "needs two usable accounts, and found 1" in refusal(rig, *LIVE)
    rig.add_account("beta", use_5h=1.0)
    assert refusal(rig, *LIVE).endswith("found 1: beta: capped")
    assert not rig.api.requests(kind="main")


def test_a_live_resume_that_stops_at_a_dialog_fails_with_the_screen(rig):
    rig.add_accounts("alpha", "beta")
    wrap_client(rig, '[ "$1" = --resume ] && set -- "$@" --add-dir "$TMPDIR"')
    done = rig.ccswitch(*LIVE, check=False, timeout=TIMEOUT_S)
    assert done.returncode == 1
    assert "Adding a new directory" in done.stderr
    assert done.stderr.endswith("the resume stopped at a dialog\n")


def test_a_live_move_is_no_pass_if_the_next_turn_ends_in_an_error(rig):
    rig.add_accounts("alpha", "beta")
    rig.configure(probe=False)
    rig.api["beta"].fail = "400"
    done = rig.ccswitch(*LIVE, check=False, timeout=TIMEOUT_S)
    assert done.returncode == 1
    assert "the turn on beta ended in an error" in done.stderr.splitlines()[-1]


def test_the_demo_plays_its_story_in_80_columns_and_clears_up(rig):
    noted = rig.work / "scratch"
    wrap_client(rig, f'echo "$HOME" >>{shlex.quote(str(noted))}')
    pane = rig.shell()
    rig.tmux("resize-window", "-t", pane.id, "-x", "80", "-y", "24")
    pane.run(f'{shlex.join(CCSWITCH)} demo; echo "status $?"')

    rig.wait(lambda: re.search(r"alpha +█+░+ +[78]\d%.*●", pane.screen()), "the table", TIMEOUT_S)
    root = scratch_of(noted.read_text())
    processes = processes_of(root)
    rig.wait(lambda: re.search(r"status \d", pane.screen()), "the demo to end", TIMEOUT_S)

    shown = pane.screen(history=True).partition("ccswitch demo ·")[2]
    assert "status 0" in shown, shown
    assert max(map(len, shown.splitlines())) <= 80
    for words in (
        "in tests): it hit the wall",
        "5 of 5 tasks finished",
        "refused 0",
        "API was a stand-in",
    ):
        assert words in shown
    assert_cleared_away(root, processes)


def test_the_demo_prints_plain_lines_into_a_pipe_and_fails_if_nothing_moves(rig):
    wrap_client(rig, f"{shlex.join(CCSWITCH)} pause >/dev/null")
    done = rig.ccswitch("demo", check=False, timeout=TIMEOUT_S)
    assert done.returncode == 1
    assert done.stderr.endswith("the idle session stayed on alpha\n")
    assert "in api) was placed: alpha (5h 66%" in done.stdout
    assert "alpha is past 80%" in done.stdout
    assert "\x1b" not in done.stdout
