"""Pools, priorities and lost sessions, in `status` and `watch`."""

import re

import pytest

from ccswitch_core.events import Dismissed, Prioritised
from ccswitch_core.facts import Priority
from ccswitch_core.policy import AccountPolicy, Pool
from ccswitch_io.ui import status
from tests.core.fleet import Fleet
from tests.shell.pooled import lose
from tests.shell.seeing import drawn, office, screens, seen, unwrapped

WIDTHS = [45, 80, 160]


def test_json_has_pools_priorities_windows_and_labels():
    found = status.as_json(office(3).state)
    assert found["pools"] == [
        {
            "name": "work",
            "accounts": ["work", "team"],
            "folders": ["/work"],
            "exclusive": True,
            "sessions": 2,
        },
        {
            "name": None,
            "accounts": ["personal", "spare"],
            "folders": [],
            "exclusive": False,
            "sessions": 1,
        },
    ]
    assert [account["pools"] for account in found["accounts"]] == [["work"], ["work"], [], []]
    assert [(s["pool"], s["priority"], s["window"]) for s in found["sessions"]] == [
        ("work", "high", "main:api"),
        (None, "low", "main:docs"),
        ("work", "normal", "main:試験"),
    ]
    assert found["sessions"][0]["label"] == "018d9ca8 fix-login (main:api %0, in app)"


@pytest.mark.parametrize("width", WIDTHS)
def test_a_session_shows_its_pool_and_any_priority_but_normal(width):
    fleet = office(3)
    fleet.step(Prioritised(session="028d9ca8", priority=Priority.NORMAL))
    for shown in screens(fleet, width):
        assert re.search(r"app(workworkbusy|busy·onwork·poolwork)\W?highpriority", unwrapped(shown))
        assert shown.count("priority") == 1


def test_status_names_the_pools_of_each_account():
    pools = {
        "work": Pool(accounts=("work",), exclusive=True),
        "a": Pool(accounts=("team", "spare")),
        "b": Pool(accounts=("team",)),
    }
    shown, _ = screens(office(0, pools), 160)
    ends = [line.rpartition(" · ")[2] for line in shown.splitlines()[1:5]]
    assert ends == ["only for pool work", "pools a, b", "read 0s ago", "pool a"]


@pytest.mark.parametrize("width", WIDTHS)
def test_watch_forecasts_each_pool_from_its_own_accounts_and_not_the_fleet(width):
    view = seen(office(3))
    work, rest = (pool["dry_in_s"] for pool in view["pools"])
    assert (work < view["dry_in_s"], rest) == (True, None)
    shown = drawn(view, width, 36)
    assert "pool work: runs dry in 11m for 38m (work, team)" in " ".join(shown.split())
    assert "outsidepools:roomlasts(personal,spare)" in unwrapped(shown)
    assert shown.count("runs dry") == 1


def test_a_pool_that_is_dry_unread_or_without_accounts_says_so_and_the_dry_stay_in_view():
    names = ("calm", "off", "unread", "spent")
    fleet = Fleet(
        dict.fromkeys(names, 0) | {"spent": 108},
        own={"off": AccountPolicy(enabled=False)},
        read=False,
        pools={name: Pool(accounts=(name,), exclusive=True) for name in names},
    )
    fleet.broken["unread"] = 529
    fleet.tick()
    assert re.findall(r"^pool (.*) \(", drawn(seen(fleet)), re.MULTILINE) == [
        "calm: room lasts",
        "off: no usable account",
        "unread: outlook unknown",
        "spent: dry for 3h59m",
    ]
    assert "pool spent: dry for 3h59m\n+3 more" in drawn(seen(fleet), 45, 9)


@pytest.mark.parametrize("width", WIDTHS)
def test_with_no_pools_none_is_mentioned(width, home):
    fleet = office(3, pools={})
    assert "pool" not in "".join(screens(fleet, width, home))
    assert seen(fleet)["pools"] == []


@pytest.mark.parametrize("width", WIDTHS)
def test_a_lost_session_is_listed_with_the_way_back_even_once_its_alert_is_dismissed(width):
    fleet = office(3)
    assert "restore" not in "".join(screens(fleet, width))
    lose(fleet.clients["028d9ca8"])
    fleet.step(Dismissed(key="sessions-lost"))
    view = seen(fleet)
    assert view["alerts"] == []
    (lost,) = view["lost"]
    assert (lost["id"], lost["cause"], lost["priority"]) == ("028d9ca8", "tmux-died", "low")
    for shown in screens(fleet, width):
        assert re.search(r"docs-14main:docs(%1)?blog(spare)?lost", unwrapped(shown))
        assert "ccswitch restore" in shown


def test_a_whole_fleet_that_is_lost_is_counted_on_a_short_screen():
    fleet = office(20)
    for client in list(fleet.clients.values()):
        lose(client)
    shown = drawn(seen(fleet), 45, 20)
    assert "20 sessions: 20 lost" in shown
    assert "To bring back the lost: ccswitch restore" in shown
