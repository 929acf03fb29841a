"""`report`, on logs that the real core wrote."""

import base64
import json
import re
import sys
from html.parser import HTMLParser
from itertools import pairwise
from xml.etree import ElementTree

import pytest

from ccswitch_core import events as on
from ccswitch_core.facts import Priority
from ccswitch_core.policy import AccountPolicy
from ccswitch_core.units import DAY, HOUR, MINUTE, SECOND
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.history.report import Report
from ccswitch_io.history.report_usage import POINTS, Series
from ccswitch_io.store import archive
from ccswitch_io.ui.report import page as html
from tests.core import fleet as world
from tests.core import rows
from tests.core.fleet import Fleet, weeks, work_for
from tests.core.test_learning import taught
from tests.shell.pooled import lose, pooled_fleet, restore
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


def test_only_an_account_of_its_own_pool_is_room_for_a_session(report):
    fleet = pooled_fleet(team=98)
    fleet.start("firm", folder="/work").hit_wall()
    fleet.start("spare").hit_wall()
    fleet.wait(20 * MINUTE, ticking=True)
    found = report(fleet)
    assert (found["walls"], found["walls_with_room"]) == (2, 1)
    assert minutes(found["stopped_with_room_s"]) == {}
    assert [
        (p["name"], p["accounts"], p["walls"], p["walls_with_room"], minutes(p["stopped_s"]))
        for p in found["pools"]
    ] == [
        ("play", ["home"], 0, 0, {}),
        ("work", ["firm", "team"], 1, 0, {"walled": 20}),
        (None, ["home", "spare"], 1, 1, {}),
    ]
    assert re.search(r"work +1 +0 +20.0 +0.0 +\S+ +firm, team", report(fleet, text=True))


def test_with_no_pools_it_says_nothing_of_them(report, scratch):
    fleet, page = Fleet({"alpha": 50, "beta": 5}), scratch.tmp / "report.html"
    fleet.start("alpha").meter(60).hit_wall()
    shown = report(fleet, "--html", page, text=True) + Page(page.read_text()).text
    assert "pool" not in shown.lower()
    assert report(fleet)["pools"] == []


@pytest.mark.parametrize(("other", "with_room"), [(79, {}), (5, {"parked": 10})])
def test_a_low_session_has_room_only_where_it_could_be_woken(report, other, with_room):
    fleet = Fleet({"alpha": 50, "beta": 79})
    client = fleet.start("alpha", priority=Priority.LOW)
    client.prompt().start_tool().meter(82).finish_tool()
    fleet.step(on.Paused(paused=True))
    fleet.set("beta", other)
    fleet.wait(10 * MINUTE, ticking=True)
    found = report(fleet)
    assert minutes(found["stopped_s"]) == {"parked": 10}
    assert minutes(found["stopped_with_room_s"]) == with_room


def test_a_low_headless_job_that_is_held_counts_as_parked(report):
    fleet = Fleet({"beta": 100, "alpha": 50})
    client = fleet.start("alpha", priority=Priority.LOW, headless=True)
    client.prompt().start_tool().meter(82).finish_tool()
    fleet.wait(10 * MINUTE, ticking=True)
    assert minutes(report(fleet)["stopped_s"]) == {"parked": 10}


def use(found):
    estimate = found["estimated_use"]
    return {s["session"]: s["points"] for s in estimate["sessions"]}, estimate[
        "unattributed_points"
    ]


def test_a_rise_goes_to_the_session_that_had_the_reply_and_adds_up_by_project(report):
    fleet = Fleet({"alpha": 10, "big": 10}, own={"big": AccountPolicy(size_pct=400)})
    one, idle = fleet.start("alpha", folder="/shop"), fleet.start("alpha", folder="/idle")
    two = fleet.start("big", folder="/tree", origins=("/shop", "/tree"))
    one.meter(16)
    two.meter(12)
    found = report(fleet)
    assert use(found) == ({two.id: 8, one.id: 6}, 0)
    assert found["estimated_use"]["projects"] == [{"folder": "/shop", "points": 14}]
    shown = report(fleet, text=True)
    assert "Use by project (an estimate)" in shown
    assert re.search(rf"6.0 +43% +{re.escape(one.session.label)}", shown)
    assert idle.id not in shown


def test_sessions_that_work_at_once_share_a_rise_by_their_threads(report):
    fleet = Fleet({"alpha": 10})
    alone, team = fleet.start("alpha"), fleet.start("alpha")
    team.prompt().start_agent("a").start_agent("b").reply()
    alone.meter(18)
    assert use(report(fleet)) == ({team.id: 6, alone.id: 2}, 0)


def test_use_from_elsewhere_is_put_down_to_no_session(report):
    fleet = Fleet({"alpha": 10})
    client = fleet.start("alpha").meter(12).prompt().stop()
    fleet.wait(20 * MINUTE, ticking=True)
    fleet.tick(full=True)
    fleet.set("alpha", 42)
    assert use(report(fleet)) == ({client.id: 2}, 30)
    assert "(elsewhere, or not known)" in report(fleet, text=True)


def test_a_rise_across_a_long_time_unread_is_put_down_to_no_session(report):
    fleet = Fleet({"alpha": 10}, probe=False)
    client = fleet.start("alpha").meter(10)
    fleet.wait(45 * MINUTE)
    client.meter(40).meter(41)
    assert use(report(fleet)) == ({client.id: 1}, 30)


def test_a_dip_is_not_counted_twice_and_a_new_window_counts_from_nothing(report):
    fleet = Fleet({"alpha": 10})
    client = fleet.start("alpha")
    for percent in (20, 18, 21):
        fleet.wait(19 * MINUTE)
        client.meter(percent)
    fleet.wait(5 * MINUTE)
    client.meter(3)
    assert use(report(fleet)) == ({client.id: 14}, 0)


def test_each_move_has_its_time_and_the_cost_of_its_context(report):
    fleet = Fleet({"alpha": 50, "beta": 5}, own={"beta": AccountPolicy(size_pct=200)})
    client = fleet.start("alpha", tokens=100_000).meter(50)
    client.resume = "dialog"
    client.hit_wall()
    fleet.wait(4 * SECOND)
    client.boot()
    client.prompt(human=False)
    fleet.wait(5 * SECOND)
    client.reply()
    (move,) = report(fleet)["move_costs"]
    assert (move["kind"], move["to"], move["label"]) == (
        "walled-heal",
        "beta",
        client.session.label,
    )
    assert (round(move["start_s"]), round(move["reply_s"])) == (4, 9)
    assert (move["context_tokens"], move["estimated_recache_points"]) == (100_000, 1.5)
    assert re.search(r"alpha → beta +4.\ds +9.\ds +1.5 ", report(fleet, "--costs", text=True))
    assert "points" not in report(fleet, text=True).partition("Use by")[0]


def test_the_wait_for_a_persons_next_prompt_is_no_cost_of_a_move(report):
    fleet = Fleet({"alpha": 50, "beta": 5})
    client = fleet.start("alpha").meter(85)
    fleet.wait(10 * MINUTE, ticking=True)
    client.prompt().stop()
    assert [move["reply_s"] for move in report(fleet)["move_costs"]] == [None]


def test_losses_and_what_became_of_them_are_counted(report):
    fleet = Fleet({"alpha": 5})
    back, failed, dropped, by_hand = clients = [fleet.start() for _ in range(4)]
    for client in clients:
        lose(client)
    restore(back)
    fleet.step(on.RestoreRequested(session=failed.id))
    fleet.step(on.Reopened(session=failed.id, problem="its folder is gone"))
    fleet.step(on.Forgotten(session=dropped.id), on.Forgotten(session=by_hand.id, resumed=True))
    counts = {"lost": 4, "restored": 1, "failed": 1, "resumed_by_hand": 1, "forgotten": 1}
    assert report(fleet)["restores"] == counts
    assert "4 sessions lost with tmux or the machine, 1 restored" in report(fleet, text=True)


@pytest.mark.parametrize("early", [False, True], ids=["on time", "early"])
def test_a_line_drops_straight_down_at_a_reset(home, early):
    fleet = Fleet({"alpha": 60})
    fleet.wait(30 * MINUTE, ticking=True)
    fleet.set("alpha", 0 if early else 60)
    reset_ms = fleet.state.account("alpha").reading.at_ms if early else fleet.resets["alpha"]
    fleet.wait(HOUR, ticking=True)
    write(home, fleet)
    drawn = html.line(Report.of(home.log, START_MS, fleet.now).accounts["alpha"].five_hour)
    falls = [(one, other) for one, other in pairwise(drawn) if other[1] < one[1]]
    assert falls == [((reset_ms, 6000), (reset_ms, 0))]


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


def test_each_table_of_the_page_has_a_section_and_a_heading_of_its_own(report, scratch):
    fleet, path = pooled_fleet(), scratch.tmp / "report.html"
    client = fleet.start("firm", folder="/work/<img src=x>").meter(60).hit_wall()
    report(fleet, "--html", path, "--costs")
    sections = re.findall(r"<section><h2>(.*?)</h2>(.*?)</section>", path.read_text(), re.DOTALL)
    with_one = [heading for heading, body in sections if body.count("<table>") == 1]
    assert len(with_one) == path.read_text().count("<table>")
    assert {"Pools", "Use by session (an estimate)", "What each move cost"} < set(with_one)
    page = Page(path.read_text())
    assert client.session.label in page.text
    assert "x" not in page.links


def test_without_matplotlib_only_the_page_is_refused(rig):
    hidden = "import sys; sys.modules['matplotlib'] = None; import ccswitch_io.__main__"
    command = (sys.executable, "-c", hidden, "report")
    assert "Nothing was logged" in rig.run(*command).stdout
    done = rig.run(*command, "--html", "report.html", check=False)
    assert "pipx inject ccswitch matplotlib" in complaint(done, 1)
    assert not (rig.work / "report.html").exists()


def test_it_says_what_is_assumed_until_a_move_has_been_measured(report):
    fleet = Fleet({"alpha": 5})
    assert report(fleet)["learned"] == {
        "recache_points": 3,
        "recache_error_points": None,
        "recache_tokens": 200_000,
        "recache_moves": 0,
        "meter_lag_s": 0,
        "meter_lag_findings": 0,
    }
    assert "is taken to cost 3.0 points" in report(fleet, "--costs", text=True)


def test_it_shows_what_moves_have_taught(report):
    fleet = taught(9, late_ms=45 * SECOND)
    learned = report(fleet)["learned"]
    assert learned["recache_points"] == pytest.approx(9, abs=2 * learned["recache_error_points"])
    assert (learned["recache_moves"], learned["meter_lag_s"]) == (3, pytest.approx(45, abs=8))
    text = " ".join(report(fleet, "--costs", text=True).split())
    assert re.search(
        r"costs 8.\d ± 0.\d points, by 3 measured moves. The meter is about 3\ds", text
    )


def said(report, fleet):
    return " ".join(report(fleet, text=True).split())


@pytest.mark.parametrize(
    ("obstacle", "cause", "stood"),
    [
        (None, "no reading showed the wall coming", 0),
        ("pause", "paused", 10),
        ("pin", "pinned", 10),
    ],
)
def test_it_opens_with_each_wall_while_there_was_room_and_its_cause(report, obstacle, cause, stood):
    fleet = Fleet({"alpha": 50, "beta": 5})
    client = fleet.start("alpha").meter(50)
    fleet.step(on.Paused(paused=obstacle == "pause"))
    fleet.step(on.Pinned(session=client.id, pinned=obstacle == "pin"))
    client.hit_wall()
    fleet.wait(10 * MINUTE, ticking=True)
    (miss,) = report(fleet)["misses"]
    assert (miss["account"], miss["wall"], round(miss["stopped_s"] / 60)) == ("alpha", True, stood)
    assert cause in miss["why"]
    opening = said(report, fleet).partition("No account's week")[0]
    assert "once while another account had room" in opening
    assert miss["why"] in opening


def test_a_wall_with_no_room_anywhere_is_no_miss(report):
    fleet = Fleet({"alpha": 50, "beta": 108})
    fleet.start("alpha").hit_wall()
    fleet.wait(10 * MINUTE, ticking=True)
    assert (report(fleet)["walls"], report(fleet)["misses"]) == (1, [])


def test_it_gives_the_quota_that_expired_and_draws_it_against_the_pace(report, scratch):
    fleet = weeks(alpha=(None, 40, 0.5), beta=(None, 10, 5))
    work_for(fleet, 10, alpha=2)
    work_for(fleet, 4, alpha=0)
    path = scratch.tmp / "report.html"
    (week,) = report(fleet, "--html", path)["expired"]
    assert (week["account"], week["share"]) == ("alpha", 0.4)
    assert "1 week ended, and 40% of that quota expired unspent" in said(report, fleet)
    assert "even pace" in path.read_text()
    drawn = [base64.b64decode(each) for each in re.findall(r"base64,([\w+/=]+)", path.read_text())]
    assert [html.EXPIRED.encode() in each for each in drawn] == [True, True, False, False]


def test_it_estimates_what_one_account_more_or_fewer_would_have_meant(report):
    """Two weeks' quota goes in 50 hours, and the same demand would have gone on for 25 more."""
    fleet = weeks(alpha=(None, 0, 7), beta=(None, 0, 7))
    work_for(fleet, 50, alpha=2, beta=2)
    work_for(fleet, 25, alpha=0)
    (found,) = report(fleet)["estimated_unmet"]
    shares = [found[key] for key in ("one_fewer", "as_it_was", "one_more")]
    assert shares == pytest.approx([2 / 3, 1 / 3, 0], abs=0.03)
    assert "As an estimate" in said(report, fleet)
    assert report(fleet, "--until", rfc3339(START_MS + 12 * HOUR))["estimated_unmet"] == []
