"""Which launches get a token, and where the probes take every token."""

import json
import os
import plistlib
import pwd

import attrs
import pytest

from ccswitch_io.client import arguments, endpoint, sources
from ccswitch_io.client.environment import ADDRESS, PUBLIC_API
from ccswitch_io.client.route import Route
from ccswitch_io.config.config_file import Config
from ccswitch_io.drill.standin.api import StandIn
from ccswitch_io.errors import Problem
from ccswitch_io.move import checks
from ccswitch_io.store import launches
from tests.shell.managers import Managers
from tests.shell.support import TOKEN, complaint, git, on_disk, put, tick

OTHER = "https://other.invalid/api"
KEY = {"ANTHROPIC_AUTH_TOKEN": "provider-key"}
PROVIDER = {ADDRESS: OTHER, **KEY}
FILES = [
    "claude/.claude.json",
    "claude/settings.json",
    "home/work/.claude/settings.json",
    "home/work/.claude/settings.local.json",
    "managed/managed-settings.json",
    "managed/managed-settings.d/team.json",
    "claude/remote-settings.json",
]


@pytest.fixture
def refusal(rig):
    """Why a launch would get no token, with the stand-in's address in force."""

    def ask(*words, folder=rig.work, own=None, **env):
        given = arguments.parse(words)
        route = Route.of({**os.environ, **env}, str(folder), given, own or {})
        return route.no_token(rig.api.url)

    return ask


@pytest.fixture
def alpha(home, enrol):
    account = enrol("alpha")
    tick(home)
    return account


@pytest.mark.parametrize("file", FILES)
def test_another_service_is_found_in_every_file_that_the_client_reads(rig, refusal, file):
    assert refusal() is None
    put(rig.root / file, env=PROVIDER)
    assert refusal().startswith(f"{rig.root / file} sends its requests to {OTHER}, which has a key")


@pytest.mark.parametrize("folder", ["", pwd.getpwuid(os.getuid()).pw_name])
def test_another_service_is_found_in_a_device_managers_profile(refusal, folder):
    path = sources.PROFILES / folder / "com.anthropic.claudecode.plist"
    path.parent.mkdir(parents=True)
    path.write_bytes(plistlib.dumps({"env": PROVIDER}, fmt=plistlib.FMT_BINARY))
    assert str(path) in refusal()


@pytest.mark.parametrize(
    "settings",
    [
        {"apiKeyHelper": "vault"},
        {"env": {"ANTHROPIC_API_KEY": "none"}},
        {"env": {"ANTHROPIC_CUSTOM_HEADERS": "x-team: a\nx-gateway-api-key: k"}},
        {"env": {"CLAUDE_CODE_OAUTH_TOKEN": "relay-key"}},
        {"env": {ADDRESS: "https://me:secret@other.invalid"}},
    ],
)
def test_any_kind_of_key_in_any_source_is_the_addresss_own(refusal, settings):
    cause = refusal(own=settings, ANTHROPIC_BASE_URL=OTHER)
    assert "a key of its own" in cause
    assert "secret" not in cause


@pytest.mark.parametrize(
    "env",
    [
        KEY,
        {ADDRESS: "https://API.anthropic.com/", **KEY},
        {ADDRESS: "", **KEY},
        {ADDRESS: OTHER},
        {ADDRESS: OTHER, "ANTHROPIC_API_KEY": "", "CLAUDE_CODE_USE_BEDROCK": "0"},
        {ADDRESS: OTHER, "ANTHROPIC_CUSTOM_HEADERS": "x-team: keyboards"},
        {"CLAUDE_CODE_SIMPLE": "0"},
    ],
)
def test_a_key_alone_or_an_address_alone_is_no_other_service(rig, refusal, env):
    rig.client.settings(env=env)
    assert refusal() is None


def test_a_file_that_is_outranked_or_not_loaded_names_no_address(rig, refusal):
    rig.client.settings(env=PROVIDER)
    assert refusal("--setting-sources", "user, local")
    assert refusal("--setting-sources", "project,local") is None
    assert refusal("--restricted") is None
    assert refusal(own={"env": {ADDRESS: rig.api.url}}) is None


def test_local_settings_are_at_the_main_checkouts_root(rig, refusal):
    git(rig.work, "init")
    git(rig.work, "commit", "--allow-empty", "--message", "First")
    git(rig.work, "worktree", "add", rig.root / "tree")
    put(rig.work / ".claude/settings.local.json", env=PROVIDER)
    for folder in (rig.work / "a/b", rig.root / "tree", rig.root / "tree/c"):
        folder.mkdir(parents=True, exist_ok=True)
        assert str(rig.work) in refusal(folder=folder)
    git(rig.work / "a", "init")
    assert refusal(folder=rig.work / "a/b") is None


def test_a_repository_of_dotfiles_is_no_project(rig, refusal):
    git(rig.home, "init")
    put(rig.home / ".claude/settings.local.json", env=PROVIDER)
    assert refusal() is None


def test_a_repository_names_an_address_only_once_it_is_trusted(rig, refusal):
    cloned = rig.work / "cloned"
    put(cloned / ".claude/settings.json", env={ADDRESS: OTHER})
    git(cloned, "init")
    assert "not trusted" in refusal(folder=cloned)
    rig.client.trust(cloned)
    assert refusal(folder=cloned) is None


@pytest.mark.parametrize(
    ("words", "env", "cause"),
    [
        ([], PROVIDER, "a key of its own"),
        (["--settings", json.dumps({"env": PROVIDER})], {}, "a key of its own"),
        (["--bare", "-p", "hello"], {"ANTHROPIC_API_KEY": "provider-key"}, "--bare"),
        ([], {"CLAUDE_CODE_SIMPLE": "true"}, "CLAUDE_CODE_SIMPLE"),
    ],
)
def test_such_a_launch_runs_untouched_and_takes_no_account(
    rig, home, claude, alpha, words, env, cause
):
    before, inherited = on_disk(home.state), {**env, "CLAUDE_CODE_OAUTH_TOKEN": alpha.token}
    asked = ("exec", "--account", "alpha", "--", "claude", *words)
    assert cause in complaint(rig.ccswitch(*asked, env=env, check=False))
    assert not claude.started
    (notice,) = rig.ccswitch("exec", "--", "claude", *words, env=inherited).stderr.splitlines()
    assert cause in notice
    assert "provider-key" not in notice
    assert (claude.started["argv"], claude.token) == (words, None)
    assert env.items() <= claude.started["env"].items()
    assert on_disk(home.state) == before


def test_a_token_in_a_settings_file_leaves_no_room_for_an_accounts(rig, claude, alpha):
    rig.client.settings(env={"CLAUDE_CODE_OAUTH_TOKEN": TOKEN})
    assert "sets CLAUDE_CODE_OAUTH_TOKEN" in rig.ccswitch("exec", "--", "claude").stderr
    assert (claude.started["argv"], claude.token) == ([], None)


def test_another_command_gets_no_token_where_its_client_would_leak_it(rig, alpha):
    rig.client.settings(env=PROVIDER)
    assert rig.ccswitch("exec", "--", "sh", "-c", "echo $CLAUDE_CODE_OAUTH_TOKEN").stdout == "\n"


def test_a_key_for_the_same_api_is_turned_off_and_named(rig, claude, alpha):
    rig.client.settings(apiKeyHelper="echo madeup", env={"ANTHROPIC_API_KEY": "madeup"})
    said = rig.ccswitch("exec", "--", "claude").stderr
    assert "ANTHROPIC_API_KEY and apiKeyHelper would outrank" in said
    assert (claude.token, claude.settings["apiKeyHelper"]) == (alpha.token, "")
    assert claude.settings["env"] == {"ANTHROPIC_API_KEY": "", ADDRESS: rig.api.url}


def test_a_wrapper_may_still_choose_the_address(rig, claude, alpha):
    del rig.env[ADDRESS]
    rig.configure(probe=False)
    rig.ccswitch("exec", "--", "claude")
    assert (claude.token, claude.settings["env"]) == (alpha.token, {})


def test_a_wrapper_may_not_choose_the_address_once_a_key_is_turned_off(rig, claude, alpha):
    del rig.env[ADDRESS]
    rig.configure(probe=False)
    rig.client.settings(apiKeyHelper="vault")
    rig.ccswitch("exec", "--", "claude")
    assert (claude.token, claude.settings["env"]) == (alpha.token, {ADDRESS: PUBLIC_API})


@pytest.mark.parametrize(
    ("words", "env"), [([], KEY), (["--settings", json.dumps({"env": KEY})], {})]
)
def test_a_relaunch_remembers_the_key_that_the_gate_took_out(rig, home, claude, alpha, words, env):
    rig.ccswitch("exec", "--", "claude", *words, env=env)
    (folder,) = home.launches.iterdir()
    record = launches.record(folder)
    assert "provider-key" not in str(attrs.asdict(record) | {"command": []})
    checks.check(folder, record, "alpha")
    rig.client.settings(env={ADDRESS: OTHER})
    with pytest.raises(Problem, match="a key of its own"):
        checks.check(folder, record, "alpha")


@pytest.mark.parametrize(
    ("cloud", "name"),
    [
        ("BEDROCK", "AWS_BEARER_TOKEN_BEDROCK"),
        ("VERTEX", "ANTHROPIC_VERTEX_PROJECT_ID"),
        ("FOUNDRY", "ANTHROPIC_FOUNDRY_BASE_URL"),
    ],
)
def test_a_cloud_with_an_address_or_a_key_is_another_service(refusal, cloud, name):
    switch = {f"CLAUDE_CODE_USE_{cloud}": "1"}
    assert refusal(**switch) is refusal(**{name: "theirs"}) is None
    assert name in refusal(own={"env": switch}, **{name: "theirs"})


def test_one_shells_gateway_gets_no_probe(rig, home, enrol, alpha):
    enrol("beta")
    with StandIn() as gateway:
        shell = {ADDRESS: gateway.url}
        assert gateway.url in rig.ccswitch("exec", "--", "true", env=shell).stderr
        for flags in (["--full"], ["--full", "--dry-run"]):
            before = len(rig.api.requests())
            assert f"probes go to {rig.api.url}" in rig.tick(*flags, env=shell).stderr
            assert len(rig.api.requests()) == before + 2
        assert gateway.requests() == []


def test_only_the_config_and_service_install_change_the_address(rig, home, cli, alpha):
    managers = Managers(rig.bin)
    os.environ.update(PROVIDER)
    assert "gets no probe" in cli("service", "install").stdout
    assert endpoint.of(home, Config()) == managers.job()[1][ADDRESS] == rig.api.url
    del os.environ["ANTHROPIC_AUTH_TOKEN"]
    cli("service", "install")
    assert endpoint.of(home, Config()) == OTHER
    assert endpoint.of(home, Config(api_base_url=rig.api.url)) == rig.api.url


def test_an_address_with_a_key_of_its_own_is_never_the_first_in_force(rig, home):
    os.environ.update(KEY)
    assert endpoint.of(home, Config()) == PUBLIC_API
    del os.environ["ANTHROPIC_AUTH_TOKEN"]
    os.environ[ADDRESS] = OTHER
    assert endpoint.of(home, Config()) == OTHER


@pytest.mark.parametrize("file", [FILES[1], FILES[3]])
def test_the_shells_gateway_gets_no_token_if_its_key_is_in_a_file(rig, home, claude, enrol, file):
    put(rig.root / file, apiKeyHelper="vault")
    os.chdir(rig.work)
    enrol("alpha")
    assert endpoint.of(home, Config()) == endpoint.for_service(home) == PUBLIC_API
    assert "a key of its own" in rig.ccswitch("exec", "--", "claude").stderr
    assert (claude.token, rig.api.requests()) == (None, [])


def test_a_projects_key_counts_though_the_token_was_added_in_another_folder(rig, claude, enrol):
    enrol("alpha")
    put(rig.work / "job/.claude/settings.local.json", env=KEY)
    done = rig.ccswitch("exec", "--", "claude", cwd=rig.work / "job")
    assert ("a key of its own" in done.stderr, claude.token) == (True, None)


def test_an_address_that_had_no_key_when_a_token_was_added_owns_no_later_one(rig, home, enrol):
    enrol("alpha")
    os.environ.update(KEY)
    assert endpoint.of(home, Config()) == rig.api.url
    os.environ.update(PROVIDER)
    enrol("beta")
    assert endpoint.of(home, Config()) == PUBLIC_API
