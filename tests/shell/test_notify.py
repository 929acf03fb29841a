"""Channels: what goes out by each, what is logged of it, and what stays secret."""

import os
import sys

import pytest

from ccswitch_core.units import MINUTE
from ccswitch_io.base.clock import now_ms
from ccswitch_io.config import config_file
from ccswitch_io.drill.rig import TICK
from ccswitch_io.ipc import mailbox
from ccswitch_io.loop import alarm, effects, step
from tests import disks
from tests.phone import SECRET
from tests.shell.support import complaint, occupy, tick

URL = "notify_urls 1 (json)"


def later(monkeypatch, by_ms):
    monkeypatch.setattr(step, "now_ms", lambda: now_ms() + by_ms)


def test_a_failed_delivery_is_logged_shown_and_tried_again(
    rig, home, cli, enrol, phone, monkeypatch
):
    enrol("alpha", fail="401")
    rig.configure(notify_urls=[phone.url])
    phone.status = 502
    tick(home)
    assert rig.log("delivered", channel=URL)[0]["problem"] == "the service answered HTTP 502"
    shown = [cli(*words).stdout for words in (["doctor"], ["status"], ["log"], ["config", "show"])]
    assert ["HTTP 502" in " ".join(text.split()) for text in shown] == [True, True, True, False]
    phone.status = 200
    later(monkeypatch, MINUTE)
    tick(home)
    (got,) = phone.got
    assert (got["title"], got["type"]) == ("ccswitch: warning", "warning")
    assert "ccswitch account add alpha --replace" in got["message"]
    assert "HTTP 502" not in cli("doctor").stdout
    kept = [path for path in home.state.rglob("*") if path.is_file() and path.suffix != ".toml"]
    assert SECRET not in f"{shown}{[path.read_bytes() for path in kept]}"
    assert "Verified" in cli("replay", "--verify").stdout


def test_the_test_tries_each_channel_and_exits_1_if_one_fails(rig, cli, phone, closed_url):
    dead = f"ntfy://{closed_url.partition('//')[2]}/{SECRET}"
    urls = [phone.url, dead, f"nosuch://{SECRET}", f"ntfy://{phone.address}/{SECRET}"]
    rig.configure(notify_urls=urls, notify_command="exit 3")
    result = cli("notify", "--test")
    assert [" ".join(line.split()) for line in result.stdout.splitlines()] == [
        "screen sent",
        "notify_command failed: it exited with status 3",
        "notify_urls 1 (json) sent",
        "notify_urls 2 (ntfy) failed: the service could not be reached",
        "notify_urls 3 (nosuch) failed: Apprise does not know this form of URL",
        "notify_urls 4 (ntfy) sent",
    ]
    assert (result.returncode, result.stderr, len(phone.got)) == (1, "", 2)
    assert "notify_command has failed" in cli("doctor").stdout
    rig.configure(notify_urls=[phone.url], notify_command="true")
    assert cli("notify", "--test").returncode == 0
    assert "has failed" not in cli("doctor").stdout


@pytest.mark.parametrize(
    "text",
    [
        f'notify_urls = ["ntfy.sh/{SECRET}"]',
        f"notify_urls = [\n  json://host/{SECRET},\n]",
        f"notify_urls = [\n  “json://host/{SECRET}”,\n]",
        f'notify_urls = {{ url = "json://host/{SECRET}" }}',
    ],
)
def test_no_complaint_about_the_config_quotes_a_url(home, cli, text):
    home.config.write_text(text + "\n")
    assert SECRET not in complaint(cli("status"))


@pytest.mark.parametrize(
    ("typed", "urls"),
    [
        ("mailto://host?to=a,b", ("mailto://host?to=a,b",)),
        (" json://a/x, ntfy://b/y ", ("json://a/x", "ntfy://b/y")),
        ('["json://a/x", "ntfy://b/y"]', ("json://a/x", "ntfy://b/y")),
        ("", ()),
    ],
)
def test_urls_are_set_as_people_type_them_and_never_echoed(home, cli, typed, urls):
    shown = cli("config", "set", "notify_urls", typed).stdout
    assert config_file.load(home).notify_urls == urls
    assert not any(url in shown for url in urls)


@pytest.mark.parametrize("value", ['"8:05"', '"08:05"', "08:05:00"])
def test_the_time_of_the_digest_is_read_as_people_write_it(home, value):
    home.config.write_text(f"digest_at = {value}\n")
    assert config_file.load(home).policy.digest_at_ms == (8 * 60 + 5) * MINUTE


def test_the_digest_goes_by_the_machines_own_zone(rig, enrol, phone):
    enrol("alpha")
    rig.configure(notify_urls=[phone.url], digest_at="08:00")
    rig.run("env", "TZ=IST-5:30", *TICK)
    assert " 08:00 IST, the machine or its tick is down" in phone.messages()[0]


def test_a_step_that_sends_nothing_by_a_url_does_not_import_apprise(rig, enrol, phone):
    enrol("alpha")
    rig.configure(notify_urls=[phone.url])
    imports = rig.run(sys.executable, "-X", "importtime", "-m", "ccswitch_io.tick").stderr
    assert ("httpx" in imports, "apprise" in imports) == (True, False)


@pytest.mark.parametrize("cause", ["dead", "asleep", "uninstalled"])
def test_any_step_reports_a_tick_that_should_have_run(rig, home, enrol, phone, monkeypatch, cause):
    enrol("alpha")
    rig.configure(notify_urls=[phone.url])
    rig.tick()
    if cause == "asleep":
        mark = mailbox.TICKED.read(home.state)
        mailbox.TICKED.write(home.state, {**mark, "at_ms": mark["at_ms"] - 10 * MINUTE})
    os.utime(home.state / mailbox.TICKED, (0, now_ms() // 1000 - 600))
    if cause == "uninstalled":
        mailbox.TICKED.remove(home.state)
    later(monkeypatch, 10 * MINUTE)
    effects.settle(home, step.step(home))
    assert ["tick has stopped" in each for each in phone.messages()] == [True] * (cause == "dead")
    tick(home)
    assert step.peek(home).state.alerts == {}


@pytest.mark.parametrize("fault", [disks.read_only, disks.full])
def test_a_state_folder_that_cannot_be_written_is_reported_once(rig, home, enrol, phone, fault):
    with disks.small(home.state):
        enrol("alpha")
        rig.configure(notify_urls=[phone.url])
        occupy(home)
        with fault(home.state):
            # The first tick reports it, even if the log's last block still has room.
            for _ in range(3):
                assert (rig.run(*TICK, "--full", check=False).returncode, len(phone.got)) == (1, 1)
    (got,) = phone.got
    assert (got["type"], "moves no session" in got["message"]) == ("failure", True)


def test_an_alarm_that_fails_is_tried_again_but_not_at_once(rig, home, phone, monkeypatch):
    rig.configure(notify_urls=[phone.url])
    arrived = []
    for status, at_ms in ((502, 0), (200, 1), (200, MINUTE), (200, 2 * MINUTE)):
        phone.status = status
        monkeypatch.setattr(alarm, "now_ms", lambda at_ms=at_ms: at_ms)
        alarm.sound(home, OSError("no space"))
        arrived.append(len(phone.got))
    assert arrived == [0, 0, 1, 1]


def test_a_url_in_the_wrong_place_on_the_command_line_is_not_echoed(rig):
    assert SECRET not in rig.ccswitch("notify", "--test", f"json://a/{SECRET}", check=False).stderr
