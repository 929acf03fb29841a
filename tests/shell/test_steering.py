"""`config`, `completion`, and the mistakes that the steering commands catch."""

import json
import os
import tomllib

import pytest

from ccswitch_io.cli.main import build
from ccswitch_io.cli.parser import Parser
from ccswitch_io.config import config_file
from ccswitch_io.hook import statusline
from ccswitch_io.ipc import mailbox
from tests.shell.support import complaint, occupy, on_disk, tick


@pytest.fixture
def session(home, enrol):
    enrol("alpha")
    enrol("a.b", use_5h=1.0)
    tick(home)
    occupy(home, "alpha")


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("switch_at", "75%", 0.75),
        ("hard_grace_s", "0", 0),
        ("probe", "False", False),
        ("continue_prompt", 'go "on"', 'go "on"'),
        ("accounts.a.b.size", "0.25", 0.25),
        ("accounts.alpha.switch_at", "60", 0.6),
    ],
)
def test_a_setting_is_set_read_back_and_unset(home, cli, session, key, typed, value):
    home.config.write_text("# mine\n")
    default = cli("config", "get", key).stdout
    assert cli("config", "set", key, typed).returncode == 0
    assert json.loads(cli("config", "get", key, "--json").stdout)["value"] == value
    cli("config", "unset", key)
    assert cli("config", "get", key).stdout == default
    assert "# mine" in home.config.read_text()


def test_what_show_prints_is_a_config_that_means_the_same(home, cli, session):
    cli("config", "set", "accounts.alpha.weekly_switch_at", "0.5")
    before, shown = config_file.load(home), cli("config", "show").stdout
    assert tomllib.loads(shown)["switch_at"] == 0.8
    assert config_file.parse(home, shown) == before


def test_set_mends_a_broken_value(home, cli):
    home.make()
    home.config.write_text('reserve = "lots"\n')
    assert cli("config", "set", "reserve", "0.1").stdout == "reserve = 0.1\n"


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["config", "set", "switch_at", "0.95"], 2, "must not be above switch_hard_at"),
        (["config", "set", "swich_at", "0.5"], 2, "did you mean switch_at"),
        (["config", "set", "accounts.alhpa.size", "2"], 2, "no account named alhpa"),
        (["config", "set", "accounts.x.token_command", "echo sk-ant-oat01-x"], 2, "never goes"),
        (["config", "get", "nothing"], 2, "unknown key"),
        (["move", "%99"], 2, "no session is called %99"),
        (["pin", "zz"], 2, "no session is called zz"),
        (["adopt", "%1"], 2, "no unmanaged client"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(home, cli, session, arguments, code, cause):
    lock = {home.state / "config.lock": None}
    before = on_disk(home.state) | lock
    assert cause in complaint(cli(*arguments), code)
    assert on_disk(home.state) | lock == before


def test_a_stopped_tick_shows_in_the_status_line_and_in_status(rig, home, cli, session):
    rig.tick()
    (folder,) = home.launches.iterdir()
    hint = mailbox.HINT.read(folder)
    assert b"tick" not in statusline.render(str(folder), b"", {}, hint)
    assert "tick" not in cli("status").stdout
    os.utime(home.state / mailbox.TICKED, (0, 0))
    assert b"the tick has stopped" in statusline.render(str(folder), b"", {}, hint)


def test_an_alert_is_listed_and_dismissed_by_either_half_of_its_key(rig, home, cli, enrol):
    for name in ("one", "two"):
        enrol(name, fail="401")
    rig.tick()
    assert "token-refused:one\n" in cli("dismiss").stdout
    assert "no alert is called three" in complaint(cli("dismiss", "one", "three"))
    assert cli("dismiss", "one").stdout == "Dismissed token-refused:one.\n"
    assert [alert["key"] for alert in rig.status()["alerts"]] == ["token-refused:two"]
    cli("dismiss", "--all")
    rig.tick("--full")
    assert (cli("dismiss").stdout, len(rig.log("notify"))) == ("There is no alert.\n", 2)


def test_bash_completes_commands_and_flags(rig):
    script = rig.root / "completion.bash"
    script.write_text(rig.ccswitch("completion", "bash").stdout)

    def offered(*words):
        ask = f"COMP_WORDS=({' '.join(words)}); COMP_CWORD={len(words) - 1}; _shtab_ccswitch"
        return rig.run("bash", "-c", f'. {script}; {ask}; echo "${{COMPREPLY[@]}}"').stdout.split()

    assert offered("ccswitch", "sta") == ["status"]
    assert offered("ccswitch", "replay", "--ver") == ["--verify"]


@pytest.mark.parametrize("shell", ["zsh", "fish", "tcsh"])
def test_the_other_shells_get_a_script(cli, shell):
    assert "fleet-e2e" in cli("completion", shell).stdout


def test_every_command_has_help_that_fits_80_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    parsers, make = [], Parser.__init__
    monkeypatch.setattr(Parser, "__init__", lambda new, **k: parsers.append(new) or make(new, **k))
    build()
    texts = [line for parser in parsers for line in parser.format_help().splitlines()]
    assert len(texts) > 200
    assert [line for line in texts if len(line) > 80] == []
