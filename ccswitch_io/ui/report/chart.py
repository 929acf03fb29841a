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
from ccswitch_io.history.report_usage import FRESH_MS, WALL, Curve, Drop, Usage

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


def svg(report: Report, usage: Usage, width_in: int) -> bytes:
    figure = Figure(figsize=(width_in, 1.9))
    figure.subplots_adjust(left=0.5 / width_in, right=0.985, top=0.95, bottom=0.15)
    axes: Any = figure.subplots()
    for from_ms, to_ms in report.gaps:
        axes.axvspan(_x(from_ms), _x(to_ms), color=GAP, linewidth=0)
    axes.axhline(GOAL_BP / FULL, color=GOAL, linewidth=0.8, linestyle="--")
    for curve, colour in ((usage.week, WEEK), (usage.five_hour, FIVE_HOUR)):
        # The dots show a reading that has no neighbour to be joined to.
        axes.plot(*_plotted(curve), color=colour, linewidth=1.3, marker=".", markersize=1.5)
    for kind, mark in MARKS.items():
        if kind in usage.marks:
            xs, ys = zip(*((_x(at), bp / FULL) for at, bp in usage.marks[kind].points), strict=True)
            size = 11 if kind == WALL else 6
            axes.plot(xs, ys, mark.marker, color=mark.colour, markersize=size, clip_on=False)
    _dress(axes, report, most_ticks=max(width_in, 5))
    drawn = io.BytesIO()
    figure.savefig(
        drawn, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return drawn.getvalue()


def _x(at_ms: int) -> float:
    """The local clock's time, as the days that matplotlib counts in."""
    local = datetime.fromtimestamp(at_ms / SECOND).astimezone()
    return local.replace(tzinfo=UTC).timestamp() * SECOND / DAY


def line(curve: Curve) -> list[tuple[int, int] | None]:
    """Level up to each reset, and straight down there. None breaks it where nothing was read."""
    reach_ms = FRESH_MS + 2 * curve.slice_ms
    drawn: list[tuple[int, int] | None] = []
    # At the very time of a drop, the reading is the one after it.
    for each in sorted([*curve.drops, *curve.points], key=lambda e: (e[0], -len(e))):
        last = drawn[-1] if drawn else None
        if last and each[0] - last[0] > reach_ms:
            drawn.append(last := None)
        if not isinstance(each, Drop):
            drawn.append((each[0], each[1]))
        elif last:
            drawn += [(each.at_ms, each.from_bp), (each.at_ms, each.to_bp)]
    return drawn


def _plotted(curve: Curve) -> tuple[list[float], list[float]]:
    drawn = line(curve)
    xs = [_x(point[0]) if point else math.nan for point in drawn]
    return xs, [point[1] / FULL if point else math.nan for point in drawn]


def _dress(axes: Any, report: Report, most_ticks: int) -> None:
    """Every account has the same axes, so that the charts can be read against each other."""
    from_ms = report.from_ms or report.since_ms
    axes.set_xlim(_x(from_ms), max(_x(report.until_ms), _x(from_ms + 10 * SECOND)))
    axes.set_ylim(0, max(report.peak[0] if report.peak else 0, FULL) / FULL * 1.06)
    calendar: Any = dates  # its classes are not annotated
    locator = calendar.AutoDateLocator(tz=UTC, minticks=most_ticks * 2 // 5, maxticks=most_ticks)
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
