"""`report`, on logs that the real core wrote."""

import base64
import json
import re
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from ccswitch_core.units import DAY, HOUR, MINUTE, SECOND
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.history.report_series import POINTS, Series
from ccswitch_io.store import archive
from tests.core import fleet as world
from tests.core import rows
from tests.core.fleet import Fleet
from tests.shell.seeing import HOSTILE, hostile_fleet, write
from tests.shell.support import complaint

START_MS = 1_700_000_000_000


@pytest.fixture(autouse=True)
def _in_the_past(monkeypatch):
    monkeypatch.setattr(world, "START_MS", START_MS)


@pytest.fixture
def report(cli, home):
    """Of the fleet's whole life, unless the arguments say otherwise."""

    def run(fleet, *arguments, text=False):
        if not home.log.exists():
            write(home, fleet)
        span = ("--since", rfc3339(START_MS), "--until", rfc3339(fleet.now))
        done = cli("report", *span, *arguments, *([] if text else ["--json"]))
        assert done.returncode == 0, done.stderr
        return done.stdout if text else json.loads(done.stdout)

    return run


def minutes(seconds):
    return {cause: round(each / 60) for cause, each in seconds.items() if round(each / 60)}


def moves(found):
    return {k: (n["made"], n["failed"]) for k, n in found["moves"].items() if any(n.values())}


def test_a_calm_fleet_stayed_under_across_rotated_logs(report, home, monkeypatch):
    monkeypatch.setattr(archive, "FULL_BYTES", 8000)
    fleet = Fleet({"alpha": 50, "beta": 5})
    fleet.start("alpha").meter(85, week=30)
    fleet.wait(90 * MINUTE, ticking=True)
    found = report(fleet)
    assert archive.archives(home.log)
    alpha = found["accounts"][0]
    assert (alpha["peak_five_hour"]["used"], alpha["peak_weekly"]["used"]) == (0.85, 0.3)
    assert (found["stayed_under"], found["walls"], found["silent_s"]) == (True, 0, 0)
    assert moves(found) == {"deferred-restart": (1, 0)}
    assert "The fleet stayed under 92%: alpha peaked at 85%" in report(fleet, text=True)
    later = report(fleet, "--since", rfc3339(START_MS + 80 * MINUTE))
    assert (moves(later), later["accounts"][0]["peak_five_hour"]["used"]) == ({}, 0)


@pytest.mark.parametrize(("percent", "under"), [(91.99, True), (92, False)])
def test_the_goal_is_under_92(report, percent, under):
    assert report(Fleet({"alpha": percent}))["stayed_under"] is under


def test_heals_that_repeat_and_the_hold_that_follows(report):
    fleet = Fleet(dict.fromkeys("abcdef", 5))
    client = fleet.start("a")
    for _ in range(4):
        client.hit_wall()
    fleet.wait(10 * MINUTE, ticking=True)
    found = report(fleet)
    assert (found["walls"], found["walls_with_room"], found["stayed_under"]) == (4, 4, False)
    assert moves(found) == {"walled-heal": (3, 0)}
    assert [(h["session"], h["heals"]) for h in found["repeated_heals"]] == [
        (client.id, {"walled-heal": 3})
    ]
    assert minutes(found["stopped_s"]) == minutes(found["stopped_with_room_s"]) == {"held": 10}


def test_time_stopped_with_nowhere_to_go_is_told_apart_and_clipped_to_the_span(report):
    fleet = Fleet({"alpha": 50, "beta": 98})
    parked, walled = fleet.start("alpha"), fleet.start("alpha")
    parked.prompt().start_tool().meter(98).finish_tool()
    walled.hit_wall()
    fleet.wait(20 * MINUTE, ticking=True)
    found = report(fleet)
    assert minutes(found["stopped_s"]) == {"walled": 20, "parked": 20}
    assert (minutes(found["stopped_with_room_s"]), found["walls_with_room"]) == ({}, 0)
    last = report(fleet, "--since", rfc3339(fleet.now - 5 * MINUTE))
    assert (minutes(last["stopped_s"]), last["walls"]) == ({"walled": 5, "parked": 5}, 0)


def test_a_wall_that_was_seen_late_counts_from_when_it_was_hit(report):
    fleet = Fleet({"alpha": 50, "beta": 5}, probe=False)
    client = fleet.start("alpha").meter(50).prompt()
    client.write(rows.wall(resets_ms=fleet.resets["alpha"]))
    fleet.wait(30 * MINUTE)
    client.shows(None)
    found = report(fleet)
    assert minutes(found["stopped_s"]) == {"walled": 30}
    assert found["accounts"][0]["peak_five_hour"]["used"] == 1


def test_a_move_that_fails_is_not_counted_as_made(report):
    fleet = Fleet({"alpha": 50, "beta": 5})
    client = fleet.start("alpha")
    client.resume = "exits"
    client.meter(85)
    assert moves(report(fleet)) == {"deferred-restart": (0, 1)}


def test_gaps_are_owned_up_to(report):
    fleet = Fleet({"alpha": 50})
    fleet.wait(3 * HOUR)
    fleet.tick()
    found = report(fleet)
    assert (found["silent_s"] // 60, len(found["gaps"])) == (180, 1)
    assert found["accounts"][0]["unread_s"] // 60 == 150
    shown = report(fleet, text=True)
    assert "as far as it was read" in shown
    assert "Nothing was logged for 3h00m" in shown


def test_with_no_readings_there_is_no_verdict(report):
    fleet = Fleet({"alpha": 50}, read=False)
    assert report(fleet)["stayed_under"] is None
    assert "is not known" in report(fleet, text=True)


def test_an_empty_home_and_an_empty_span(cli, report, scratch):
    page = scratch.tmp / "report.html"
    assert "Nothing was logged" in cli("report", "--html", page).stdout
    assert "Nothing was logged" in page.read_text()
    found = report(Fleet({"alpha": 50}), "--since", "2d", "--until", "1d")
    assert (found["logged_from"], found["stayed_under"], found["accounts"]) == (None, None, [])


def test_a_bad_span_is_refused(cli):
    assert "before it begins" in complaint(cli("report", "--since", "1d", "--until", "2d"))
    assert "not a time" in complaint(cli("report", "--since", "lately"))


def test_a_series_stays_small_and_keeps_its_peak():
    series = Series()
    for at_ms in range(0, 7 * DAY, 20 * SECOND):
        series.add(at_ms, 9999 if at_ms == DAY else at_ms % 7000)
    assert POINTS // 2 <= len(series.points) <= POINTS
    assert series.peak == (DAY, 9999)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for key, value in attrs if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_hostile_names_stay_text(report, scratch):
    path = scratch.tmp / "report.html"
    shown = report(hostile_fleet(), "--html", path, text=True)
    assert shown.replace("\n", "").isprintable()
    page = Page(path.read_text())
    assert "script" not in page.tags
    for text in ("<script>alert(1)</script>", "$\\frac{$", r"\x1b[2J", "◆ walled-heal", "✕ wall"):
        assert text in page.text
    assert len(page.links) == len(HOSTILE)
    charts = [
        base64.b64decode(link.removeprefix("data:image/svg+xml;base64,")) for link in page.links
    ]
    assert all(ElementTree.fromstring(chart).tag.endswith("svg") for chart in charts)
    assert not any(re.search(rb'href="[^#]', chart) for chart in charts)


def test_without_matplotlib_only_the_page_is_refused(rig):
    hidden = "import sys; sys.modules['matplotlib'] = None; import ccswitch_io.__main__"
    command = (sys.executable, "-c", hidden, "report")
    assert "Nothing was logged" in rig.run(*command).stdout
    done = rig.run(*command, "--html", "report.html", check=False)
    assert "pipx inject ccswitch matplotlib" in complaint(done, 1)
    assert not (rig.work / "report.html").exists()
