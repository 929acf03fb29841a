"""One account's use over time, as SVG. It holds no names: the page shows those, as text."""

import io
import math
from datetime import UTC, datetime
from typing import Any, NamedTuple

from matplotlib import dates, ticker
from matplotlib.figure import Figure

from ccswitch_core.actions import MoveKind
from ccswitch_core.units import DAY, FULL, SECOND
from ccswitch_io.history.report import GOAL_BP, Report
from ccswitch_io.history.report_series import Series
from ccswitch_io.history.report_usage import FRESH_MS, WALL, Usage

FIVE_HOUR, WEEK, GOAL, GAP, INK = "#0072b2", "#8a94a0", "#d55e00", "#e4e7eb", "#57606a"


class Mark(NamedTuple):
    marker: str
    # The same shape, for the page's legend.
    glyph: str
    colour: str


MARKS = {
    MoveKind.DEFERRED_RESTART: Mark("o", "●", "#009e73"),
    MoveKind.HARD_SWITCH: Mark("^", "▲", "#e69f00"),
    MoveKind.WALLED_HEAL: Mark("D", "◆", "#cc79a7"),
    MoveKind.WEDGE_HEAL: Mark("s", "■", "#7b4fb5"),
    MoveKind.AUTH_HEAL: Mark("v", "▼", "#8c510a"),
    MoveKind.WAKE: Mark("*", "★", "#56b4e9"),
    MoveKind.MANUAL_MOVE: Mark(">", "▶", "#24292f"),
    MoveKind.ADOPT: Mark("<", "◀", "#57606a"),
    WALL: Mark("x", "✕", "#b00020"),
}


def svg(report: Report, usage: Usage) -> bytes:
    figure = Figure(figsize=(10, 1.9))
    figure.subplots_adjust(left=0.05, right=0.985, top=0.95, bottom=0.15)
    axes: Any = figure.subplots()
    for from_ms, to_ms in report.gaps:
        axes.axvspan(_x(from_ms), _x(to_ms), color=GAP, linewidth=0)
    axes.axhline(GOAL_BP / FULL, color=GOAL, linewidth=0.8, linestyle="--")
    for series, colour in ((usage.week, WEEK), (usage.five_hour, FIVE_HOUR)):
        # The dots show a reading that has no neighbour to be joined to.
        axes.plot(*_line(series), color=colour, linewidth=1.3, marker=".", markersize=1.5)
    for kind, mark in MARKS.items():
        if kind in usage.marks:
            xs, ys = zip(*((_x(at), bp / FULL) for at, bp in usage.marks[kind].points), strict=True)
            size = 11 if kind == WALL else 6
            axes.plot(xs, ys, mark.marker, color=mark.colour, markersize=size, clip_on=False)
    _dress(axes, report)
    drawn = io.BytesIO()
    figure.savefig(
        drawn, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return drawn.getvalue()


def _x(at_ms: int) -> float:
    """The local clock's time, as the days that matplotlib counts in."""
    local = datetime.fromtimestamp(at_ms / SECOND).astimezone()
    return local.replace(tzinfo=UTC).timestamp() * SECOND / DAY


def _line(series: Series) -> tuple[list[float], list[float]]:
    """Broken where there were no readings."""
    xs: list[float] = []
    ys: list[float] = []
    last_ms = math.inf
    for at_ms, used_bp in series.points:
        if at_ms - last_ms > FRESH_MS + 2 * series.slice_ms:
            xs.append(math.nan)
            ys.append(math.nan)
        xs.append(_x(at_ms))
        ys.append(used_bp / FULL)
        last_ms = at_ms
    return xs, ys


def _dress(axes: Any, report: Report) -> None:
    """Every account has the same axes, so that the charts can be read against each other."""
    from_ms = report.from_ms or report.since_ms
    axes.set_xlim(_x(from_ms), max(_x(report.until_ms), _x(from_ms + 10 * SECOND)))
    axes.set_ylim(0, max(report.peak[0] if report.peak else 0, FULL) / FULL * 1.06)
    calendar: Any = dates  # its classes are not annotated
    locator = calendar.AutoDateLocator(tz=UTC, minticks=4, maxticks=10)
    formatter = calendar.ConciseDateFormatter(locator, tz=UTC, show_offset=False)
    formatter.formats[2], formatter.formats[5] = "%b %d", "%H:%M:%S"
    formatter.zero_formats[2:] = ["%b %d", "%b %d", "%H:%M", "%H:%M:%S"]
    axes.xaxis.set(major_locator=locator, major_formatter=formatter)
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    axes.yaxis.set_major_locator(ticker.MaxNLocator(3, steps=[1, 5, 10]))
    axes.tick_params(colors=INK, labelsize=8, length=2)
    axes.grid(color=GAP, linewidth=0.5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(WEEK)
