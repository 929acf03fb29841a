"""A report as one HTML file with a chart for each account. It has no script and fetches nothing."""

import base64
import html
import io
import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from matplotlib import dates, ticker
from matplotlib.figure import Figure

from ccswitch_core.actions import MoveKind
from ccswitch_core.facts import WEEK
from ccswitch_core.units import DAY, FULL, SECOND, percent
from ccswitch_io.errors import printable
from ccswitch_io.history.report import GOAL_BP, Report
from ccswitch_io.history.report_usage import FRESH_MS, WALL, Curve, Drop, Usage
from ccswitch_io.ui.report.answers import Answer, answers
from ccswitch_io.ui.report.text import Table, sentences, tables, title

ROWS_SHOWN = 50
_SVG = "data:image/svg+xml;base64,"
_HEAD = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>ccswitch report</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #24292f; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem; margin: 0 } h2 { font-size: 1.15rem; margin: 2rem 0 .3rem }
p { margin: .3rem 0 } .quiet, th { color: #57606a }
.verdict { margin: 1rem 0; padding: .4rem .9rem; background: #f6f8fa;
           border-left: 4px solid #8a94a0 }
.met { border-color: #009e73 } .missed { border-color: #b00020 }
/* A table that is too wide scrolls, and a shadow shows that there is more. */
.wide { overflow-x: auto; background: linear-gradient(#fff, #fff) right / 1rem 100% no-repeat local,
        linear-gradient(to left, #0004, #0000) right / .8rem 100% no-repeat }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { text-align: left; padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid #e4e7eb }
.legend { position: sticky; top: 0; background: #fff; padding: .3rem 0 }
.legend span { display: inline-block; margin-right: 1.1rem }
figure { margin: .8rem 0; break-inside: avoid } figcaption { font-weight: 600 } img { width: 100% }
@media (max-width: 36rem) { table { font-size: 13px } th, td { padding-right: .6rem } }
</style>
<h1>ccswitch report</h1>"""
FIVE_HOUR, WEEKLY, GOAL, GAP, INK = "#7db8dc", "#24292f", "#d55e00", "#e4e7eb", "#57606a"
EXPIRED = "#b00020"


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


def render(report: Report, costs: bool) -> str:
    first, *others = map(_answer, answers(report, ROWS_SHOWN))
    outcome = "missed" if report.misses.each else "met" if report.from_ms else ""
    parts = [
        _HEAD,
        f'<p class="quiet">{_text(title(report))}</p>',
        f'<div class="verdict {outcome}">{first}</div>',
        *(f'<div class="verdict">{each}</div>' for each in others),
        *(f"<p>{_text(line)}</p>" for line in sentences(report, costs=costs)),
        *(_charts(report) if report.accounts else ()),
        *map(_table, tables(report, ROWS_SHOWN, costs=costs)),
    ]
    return "\n".join([*parts, "</html>\n"])


def _text(text: str) -> str:
    return html.escape(printable(text))


def _answer(answer: Answer) -> str:
    details = "".join(f"<p>{_text(line)}</p>" for line in answer.details)
    return f"<p><b>{_text(answer.sentence)}</b></p>{details}"


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>\n"

    rows = row("th", table.titles) + "".join(row("td", cells) for cells in table.rows)
    note = f'<p class="quiet">{_text(table.note)}</p>' if table.note else ""
    wide = f'<div class="wide"><table>{rows}</table></div>'
    return f"<section><h2>{_text(table.heading)}</h2>{note}{wide}</section>"


def _charts(report: Report) -> Iterator[str]:
    yield "<section><h2>Use over time</h2>"
    yield '<p class="quiet">A week that is above its pace will be spent before it resets, '
    yield "and one below it will leave quota to expire. "
    yield "A move is marked on the account that it left.</p>"
    yield _legend(report)
    for name, usage in report.accounts.items():
        narrow, wide = (base64.b64encode(_svg(report, usage, n)).decode() for n in (4, 10))
        yield f"<figure><figcaption>{_text(name)}</figcaption><picture>"
        yield f'<source media="(max-width: 36rem)" srcset="{_SVG}{narrow}">'
        yield f'<img alt="Use of {_text(name)} over time" src="{_SVG}{wide}"></picture></figure>'
    yield "</section>"


def _legend(report: Report) -> str:
    seen = {kind for usage in report.accounts.values() for kind in usage.marks}
    keys = [
        (FIVE_HOUR, "━", "5-hour"),
        (WEEKLY, "━", "week"),
        (INK, "┈", "even pace"),
        (EXPIRED, "┃", "expired"),
        (GOAL, "╍", percent(GOAL_BP)),
        *((mark.colour, mark.glyph, kind) for kind, mark in MARKS.items() if kind in seen),
        *([(GAP, "█", "nothing logged")] if report.gaps else []),
    ]
    spans = (f'<span><b style="color:{c}">{glyph}</b> {label}</span>' for c, glyph, label in keys)
    return f'<p class="legend">{"".join(spans)}</p>'


def _svg(report: Report, usage: Usage, width_in: int) -> bytes:
    """One account's use over time. It holds no names: the page shows those, as text."""
    figure = Figure(figsize=(width_in, 1.9))
    figure.subplots_adjust(left=0.5 / width_in, right=0.985, top=0.95, bottom=0.15)
    axes: Any = figure.subplots()
    for from_ms, to_ms in report.gaps:
        axes.axvspan(_x(from_ms), _x(to_ms), color=GAP, linewidth=0)
    axes.axhline(GOAL_BP / FULL, color=GOAL, linewidth=0.8, linestyle="--")
    for week in usage.weeks:
        days = _x(week.resets_ms - WEEK), _x(week.resets_ms)
        axes.plot(days, (0, 1), color=INK, linewidth=1, linestyle=":")
    for week in usage.ended_weeks:
        axes.vlines(_x(week.resets_ms), 1 - week.left_bp / FULL, 1, color=EXPIRED, linewidth=3)
    for curve, colour in ((usage.five_hour, FIVE_HOUR), (usage.week, WEEKLY)):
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
    """The points to draw, falling straight down at each reset. None is a gap in the readings."""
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
    axes.spines[["left", "bottom"]].set_color(INK)
