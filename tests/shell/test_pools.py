"""Pools in the config and at the gate, with real folders, links and git worktrees."""

import json
import shlex
import sys
import uuid

import pytest

from ccswitch_io.config import config_file
from ccswitch_io.drill.rig import CCSWITCH
from ccswitch_io.loop.step import peek
from tests.shell.support import complaint, git, tick

SHOW = ("--", "sh", "-c", 'printf %s "$CCSWITCH_ACCOUNT"')


@pytest.fixture
def work(rig, home, enrol):
    """The pool's folder. Its account is the fuller one."""
    enrol("firm", use_5h=0.5)
    enrol("own")
    rig.configure(pools={"work": {"accounts": ["firm"], "folders": ["~/work"], "exclusive": True}})
    tick(home)
    return rig.work


def placed(rig, folder, *flags):
    return rig.ccswitch("exec", *flags, *SHOW, cwd=folder, env={"PWD": str(folder)}).stdout


def test_the_folder_or_the_flag_gives_the_pool(rig, work):
    found = placed(rig, work), placed(rig, rig.home), placed(rig, rig.home, "--pool", "work")
    assert found == ("firm", "own", "firm")


def test_a_link_counts_as_its_target_at_the_launch_and_in_the_config(rig, work):
    (rig.home / "short").symlink_to(work)
    assert placed(rig, rig.home / "short") == "firm"
    rig.configure(pools={"work": {"folders": ["~/short/"]}})
    assert placed(rig, work) == "firm"


def test_a_link_out_of_a_pools_folder_stays_in_the_pool(rig, work):
    (disk := rig.root / "disk").mkdir()
    (work / "big").symlink_to(disk)
    (rig.home / "short").symlink_to(work)
    found = [placed(rig, folder) for folder in (work / "big", rig.home / "short/big", disk)]
    assert found == ["firm", "firm", "own"]


def test_case_and_accents_count_only_where_the_file_system_counts_them(rig, work):
    composed, other = rig.home / "caf\u00e9", rig.home / "CAFE\u0301"
    for folder in (composed, other):
        folder.mkdir(exist_ok=True)
    rig.configure(pools={"work": {"folders": [str(composed)]}})
    assert placed(rig, other) == ("firm" if composed.samefile(other) else "own")
    if not composed.samefile(other):
        # A second spelling now leads to the folder, as it would on a Mac.
        (rig.home / "CAF\u00c9").symlink_to(composed)
        assert placed(rig, other) == "firm"


@pytest.mark.parametrize("words", ["--tmux -w topic", "rc", "--cloud", "--desktop"])
def test_a_launch_that_cannot_use_a_token_runs_untouched_and_never_in_a_pool(
    rig, work, claude, words
):
    line = ("exec", "--", "claude", *words.split())
    assert "belongs to pool work" in complaint(rig.ccswitch(*line, check=False))
    rig.ccswitch(*line, cwd=rig.home)
    assert (claude.started["argv"], claude.token) == (words.split(), None)


def test_no_token_goes_to_a_program_that_would_keep_it_for_later_panes(rig, work):
    assert "every later pane" in complaint(rig.ccswitch("exec", "--", "tmux", check=False))


def test_a_config_behind_a_link_that_leads_nowhere_is_broken_and_not_empty(rig, home, work):
    home.config.unlink()
    home.config.symlink_to(rig.home / "unmounted" / "config.toml")
    assert "which is gone" in complaint(rig.ccswitch("exec", *SHOW, check=False))
    tick(home)
    assert "work" in peek(home).state.policy.pools


def test_a_launch_in_a_sandbox_loses_no_session_and_is_not_lost_itself(rig, home, work):
    sandbox = ("unshare", "--map-current-user", "--pid", "--fork", "--mount-proc")
    if sys.platform != "linux" or rig.run(*sandbox, "true", check=False).returncode:
        pytest.skip("needs a PID namespace")
    waits = (*CCSWITCH, "exec", "--", "sh", "-c", "echo; exec cat")
    started = []
    for argv in (waits, (*sandbox, *waits)):
        started.append(rig.spawn(*argv))
        started[-1].stdout.readline()
    tick(home)
    assert (len(peek(home).state.sessions), rig.log("gone")) == (2, [])
    started[1].communicate()
    assert len(peek(home).state.sessions) == 1


@pytest.mark.parametrize("bare", [False, True])
def test_a_worktree_belongs_where_its_repository_does(rig, work, bare):
    (source := rig.home / "source").mkdir()
    git(source, "init")
    git(source, "commit", "--allow-empty", "-m", "first")
    git(work, "clone", *["--bare"] * bare, source, "app")
    git(work / "app", "worktree", "add", rig.home / "tree")
    (inside := rig.home / "tree" / "src").mkdir()
    rig.configure(pools={"play": {"accounts": ["own"], "folders": ["~/tree"]}})
    assert placed(rig, inside) == "firm"


def test_work_that_began_in_a_pool_stays_there_in_a_folder_of_none(rig, work, claude):
    conversation = str(uuid.uuid4())
    (project := rig.client.folder / "projects" / "x").mkdir(parents=True)
    (project / f"{conversation}.jsonl").write_text(json.dumps({"cwd": str(work)}) + "\n")
    rig.ccswitch("exec", "--", "claude", "--resume", conversation, cwd=rig.home)
    assert claude.started["env"]["CCSWITCH_ACCOUNT"] == "firm"
    script = ("--", "sh", "-c", f"cd && {shlex.join([*CCSWITCH, 'exec', *SHOW])}")
    assert rig.ccswitch("exec", *script, cwd=work).stdout == "firm"
    assert rig.ccswitch("exec", "--pool", "work", *script, cwd=rig.home).stdout == "firm"


@pytest.mark.parametrize("slip", [('"firm"', '"frim"'), ("exclusive", "exclusve"), ("]", "")])
def test_the_shim_does_not_answer_a_refusal_with_a_launch_on_the_own_login(
    rig, home, work, claude, slip
):
    rig.ccswitch("shim", "install", "--dir", str(rig.root / "shim"))
    home.config.write_text(home.config.read_text().replace(*slip))
    done = rig.run(str(rig.root / "shim" / "claude"), check=False)
    assert (done.returncode, "own login" in done.stderr) == (2, False)


def test_a_gate_that_cannot_read_the_log_keeps_to_the_pool(rig, home, work):
    rig.api["firm"].use_5h = 1.0
    rig.tick("--full")
    with home.log.open("a") as log:
        log.write("damage\n")
    spent = rig.ccswitch("exec", *SHOW, check=False)
    assert (spent.returncode, "no account of pool work has room" in spent.stderr) == (75, True)
    home.snapshot.unlink()
    home.log.write_text("damage\n")
    assert (placed(rig, work), placed(rig, rig.home)) == ("firm", "own")
    assert rig.ccswitch("exec", "--account", "own", *SHOW, check=False).returncode == 2


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--account", "own", "--wait"), "own is not in the session's pool, work"),
        (("--pool", "wrok", "--wait"), "no pool named wrok"),
        (("--pool", ""), "--pool needs a name"),
    ],
)
def test_a_request_that_would_break_a_pool_is_refused_at_once(rig, work, flags, words):
    assert words in complaint(rig.ccswitch("exec", *flags, *SHOW, check=False))


def test_a_session_keeps_its_pin_priority_and_pool_from_the_gate(rig, home, cli, work):
    rig.spawn(*CCSWITCH, "exec", "--pin", "--priority", "low", "--", "cat")
    (session,) = rig.wait(lambda: [*peek(home).state.sessions.values()], "the session")
    assert (session.pinned, session.priority) == (True, "low")
    assert "has high priority" in cli("priority", session.id, "high").stdout
    assert peek(home).state.sessions[session.id].priority == "high"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[pools.a]\nfolders = ["work"]', "pools.a.folders must be a list of folders that start"),
        ('[pools.a]\nfolders = ["$HOME/work"]', "start with / or ~/"),
        ('[pools.a]\nfolders = ["~/work/*"]', "have no *"),
        ('[pools.a]\nfolder = ["/a"]', "did you mean folders?"),
        ("[pools.a]\naccounts = [1]", "a list of account names"),
        ('[pool.a]\nfolders = ["/a"]', "did you mean pools?"),
        ('[pools]\naccounts = ["a"]', "each pool needs a table of its own"),
        ('[pools.a]\nrestore = "auto"', "it belongs above the first"),
        ('restore = "always"', '"ask" or "auto"'),
        ('[pools.a]\nfolders = ["/a"]\n[pools.b]\nfolders = ["/a/"]', "in both pool a and pool b"),
        (
            '[pools.a]\naccounts = ["x"]\n[pools.b]\naccounts = ["x"]\nexclusive = true',
            "pool b is exclusive, but its x is in pool a too",
        ),
    ],
)
def test_a_pool_that_is_unclear_is_an_error_that_names_the_cause(home, cli, text, words):
    home.config.write_text(text)
    assert words in complaint(cli("config", "show"))


def test_a_pool_can_be_made_with_config_set(rig, home, cli, enrol):
    enrol("firm")
    enrol("team")
    assert "no account named frim" in complaint(cli("config", "set", "pools.w.accounts", "frim"))
    for key, value in (("accounts", "firm, team"), ("folders", "~/a, b,/c"), ("exclusive", "true")):
        assert cli("config", "set", f"pools.w.{key}", value).returncode == 0
    pool = config_file.load(home).policy.pools["w"]
    assert (pool.accounts, pool.folders) == (("firm", "team"), (f"{rig.home}/a, b", "/c"))
    assert json.loads(cli("config", "get", "pools.w.accounts").stdout) == ["firm", "team"]
