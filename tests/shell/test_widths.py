"""The screens at the width of a phone, and wider."""

import re
import shlex
import sys

import pytest

from ccswitch_core.actions import MoveKind, Reason
from ccswitch_core.present import explain
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.drill.rig import CCSWITCH
from ccswitch_io.ui import layout, output
from tests.core import rows
from tests.core.fleet import Fleet
from tests.e2e.fleet import start
from tests.shell.pooled import lose
from tests.shell.seeing import (
    NAMES,
    drawn,
    fitting,
    hostile_fleet,
    named,
    office,
    screens,
    seen,
    unwrapped,
    write,
)
from tests.shell.support import occupy, tick

WIDTHS = [45, 60, 80, 160]


@pytest.fixture(scope="module")
def twenty():
    return office(20)


@pytest.fixture(scope="module", params=[3, 20])
def fleet(request, twenty):
    return twenty if request.param == 20 else office(request.param)


@pytest.mark.parametrize("width", WIDTHS)
def test_nothing_of_a_name_a_reset_or_a_reason_is_cut(fleet, width, home):
    for shown in screens(fleet, width, home):
        assert "…" not in shown
        assert re.search(r"84%\W+49m\b.*41%\W+3d23h", shown)
        assert re.search(r"\b3%\W+3h49m\b.*1%\W+3d23h", shown)
        for name, window, folder in NAMES[: len(fleet.clients)]:
            parts = (name or "", f"main:{window}", folder.rpartition("/")[2])
            assert re.search(r"{}{}(%\d+)?{}".format(*parts), unwrapped(shown))
        why = explain.session(fleet.state, fleet.clients["018d9ca8"].session)
        assert unwrapped(f"↳ {why}") in unwrapped(shown)


def test_the_id_and_the_pane_show_where_there_is_room(fleet):
    for shown in screens(fleet, 160):
        assert re.search(r"018d9ca8 +fix-login +main:api +%0 +app +work +work +busy", shown)


def test_a_long_reason_that_sessions_share_is_given_once(twenty):
    for shown in screens(twenty, 45):
        assert shown.count("↳ work (5h 84%") == 1
        assert shown.count("↳ the same as for fix-login") == 6


def test_twenty_sessions_have_a_line_each_on_a_phone(twenty, home):
    shown = drawn(seen(twenty, home), 45, 36)
    assert len(re.findall(r"main:.* (?:work|team|personal|spare) +(?:idle|busy)", shown)) == 20
    assert re.search(r"fix-login main:api app +work +busy, high\n", shown)
    assert re.search(r"work +84% +49m +41% +3d23h +warm\n", shown)
    assert "runs dry in 11m" in shown


def test_a_phone_shows_the_forecast_the_tick_and_a_whole_alert():
    fleet = office(20, pools={})
    fleet.clients["068d9ca8"].fail(rows.TOO_LONG)
    view = seen(fleet)
    shown = drawn(view, 45, 36)
    assert re.search(r"runs dry in \w+ · tick 0s ago", shown.splitlines()[0])
    (alert,) = view["alerts"]
    assert unwrapped(alert["message"]) in unwrapped(shown)


def test_long_names_of_accounts_and_long_states_are_not_cut():
    long = "firstname.lastname@a-long-company.example"
    fleet = Fleet({long: 50, "refused": 10, "個人のアカウント": 20})
    fleet.start(long)
    fleet.broken["refused"] = 401
    fleet.tick(full=True)
    for shown in screens(fleet, 45):
        assert "…" not in shown
        assert re.search(rf"{long}\D+(\d session.*\s+5h )?50%\W+59m", shown), shown
        assert "個人のアカウント" in shown
        assert "auth failed" in shown.lower()


@pytest.mark.parametrize("width", [12, 45, 80])
def test_hostile_names_stay_text_within_the_width(width, home):
    for shown in screens(hostile_fleet(), width, home):
        assert r"\x1b[2J" in unwrapped(shown)


def test_no_code_is_shown_where_a_sentence_belongs(home):
    fleet = Fleet({"alpha": 10, "beta": 10})
    mover, broken, lost = (named(fleet, *names, "alpha") for names in NAMES[:3])
    lose(lost)
    broken.fail(rows.TOO_LONG)
    mover.hit_wall()
    mover.prompt().meter(92)
    fleet.set("beta", 10)
    view = seen(fleet, home)
    assert {"walled-heal", "stay", "resolved"} <= {each["event"] for each in view["decisions"]}
    assert "nowhere-better" in str(view["decisions"])
    codes = [code for code in (*Reason, *MoveKind, "move-confirmed") if "-" in code]
    for shown in (*screens(fleet, 400), drawn(view, 400, 200), drawn(view, 80, 12)):
        assert [code for code in codes if code in shown] == []
    assert "no longer so: sessions stay on beta" in drawn(view, 400, 200)


def test_a_sentence_wraps_by_the_cells_that_its_letters_take():
    lines = layout.wrapped(layout.plain("仕事の テスト 仕事のアカウント"), 10, "! ", "  ")
    assert list(map(layout.finished, lines)) == ["! 仕事の", "  テスト", "  仕事のア", "  カウント"]


@pytest.mark.parametrize(
    ("width", "lines"),
    [
        (80, ["name  5h   week", "beta  50%  -     it is past its polite line"]),
        (
            36,
            ["name  5h   week", "beta  50%  -     it is past its", "                 polite line"],
        ),
        (30, ["beta · 5h 50%", "  it is past its polite line"]),
    ],
)
def test_a_narrow_table_wraps_its_last_column_or_becomes_paragraphs(monkeypatch, width, lines):
    monkeypatch.setenv("COLUMNS", str(width))
    rows = [("beta", "50%", "-", "it is past its polite line")]
    assert output.table(rows, "", ("name", "5h", "week", "")) == lines


def test_names_in_any_script_line_up_in_a_real_terminal(rig):
    """After each row the pane asks tmux where its cursor is."""
    names = ["plain", "น้ำที่นี่", "किताब", "हिन्दी-परीक्षण", "仕事", "🚀 go"]
    (rig.work / "rows").write_text("\n".join([*output.table([(n, "x") for n in names]), ""]))
    pane = rig.shell()
    ask = r"""printf '\n%s\033[6n' "$row"; IFS=';' read -rs -d R _ column; echo $column >>ends"""
    pane.run(f'while IFS= read -r row <&3; do {ask}; done 3<rows; echo "over $((1 + 1))"')
    pane.wait_for("over 2")
    ends = (rig.work / "ends").read_text().split()
    assert ends == ends[:1] * len(names)


def test_in_a_pipe_only_columns_wraps_and_a_path_stays_whole(monkeypatch, capsys):
    text = "see /a/path/that/is/long now"
    assert output.wrapped(text) == f"  {text}"
    monkeypatch.setenv("COLUMNS", "10")
    assert output.wrapped(text) == "  see\n    /a/path/that/is/long\n    now"


@pytest.mark.parametrize("command", [["status"], ["watch"], ["watch", "--once"]], ids=" ".join)
def test_columns_alone_narrows_the_output_into_a_pipe(cli, home, enrol, command, monkeypatch):
    enrol("alpha", use_5h=0.5, use_7d=0.2)
    tick(home, full=True)
    occupy(home)
    monkeypatch.setenv("COLUMNS", "45")
    shown = fitting(cli(*command).stdout.splitlines(), 45)
    assert re.search(r"50%\W+\dh\d\dm.*20%\W+\dd\d+h", shown)


def test_the_log_is_wrapped_for_a_terminal_but_never_in_a_pipe(cli, home, monkeypatch):
    write(home, office(1))
    monkeypatch.setenv("COLUMNS", "45")
    piped = cli("log").stdout
    assert max(map(len, piped.splitlines())) > 45
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert unwrapped(fitting(cli("log").stdout.splitlines(), 45)) == unwrapped(piped)


def test_the_report_fits_45_columns_and_loses_no_figure(cli, home, monkeypatch):
    fleet = office(3)
    write(home, fleet)
    wide = cli("report", "--until", rfc3339(fleet.now)).stdout
    monkeypatch.setenv("COLUMNS", "45")
    narrow = fitting(cli("report", "--until", rfc3339(fleet.now)).stdout.splitlines(), 45)
    assert set(re.findall(r"\d[\d.:%]*", wide)) == set(re.findall(r"\d[\d.:%]*", narrow))


def test_a_real_terminal_of_45_columns_wraps_no_line(rig, home, enrol):
    enrol("alpha", use_5h=0.5, use_7d=0.2)
    rig.configure(pools={"job": {"accounts": ["alpha"], "folders": ["~/work"]}})
    session = start(rig, "--name", "仕事のテスト-and-a-long-name")
    rig.tmux("rename-window", "-t", session.id, "試験")
    rig.tick("--full")
    pane = rig.shell()
    rig.tmux("resize-window", "-t", pane.id, "-x", "45", "-y", "36")
    for command, end in (("status", "pool job\ndrill$"), ("watch", "latest decisions")):
        pane.run(f"clear; {shlex.join(CCSWITCH)} {command}")
        pane.wait_for(end)
        # `screen` joins the lines that the terminal itself has wrapped.
        shown = fitting(pane.screen().splitlines(), 45)
        assert re.search(r"仕事のテスト-and-a-long-name +\d+:試験 +work\n", shown), shown
        assert re.search(r"50%\W+\dh\d\dm.*20%\W+\dd\d+h", shown)
