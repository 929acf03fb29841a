"""A report as one HTML file, which has no script and fetches nothing."""

import base64
import html
from collections.abc import Iterator, Sequence

from ccswitch_core.units import percent
from ccswitch_io.errors import printable
from ccswitch_io.history.report import GOAL_BP, Report
from ccswitch_io.ui.report import chart
from ccswitch_io.ui.report.summary import findings, title
from ccswitch_io.ui.report.tables import Table, tables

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
.verdict { font-weight: 600; margin: 1rem 0; padding: .6rem .9rem; background: #f6f8fa;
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


def render(report: Report) -> str:
    verdict, *others = findings(report)
    outcome = {True: "met", False: "missed", None: ""}[report.stayed_under]
    parts = [
        _HEAD,
        f'<p class="quiet">{_text(title(report))}</p>',
        f'<p class="verdict {outcome}">{_text(verdict)}</p>',
        *(f"<p>{_text(line)}</p>" for line in others),
        *(_charts(report) if report.accounts else ()),
        *map(_table, tables(report, ROWS_SHOWN)),
    ]
    return "\n".join([*parts, "</html>\n"])


def _text(text: str) -> str:
    return html.escape(printable(text))


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>\n"

    rows = row("th", table.titles) + "".join(row("td", cells) for cells in table.rows)
    note = f'<p class="quiet">{_text(table.note)}</p>' if table.note else ""
    wide = f'<div class="wide"><table>{rows}</table></div>'
    return f"<section><h2>{_text(table.heading)}</h2>{note}{wide}</section>"


def _charts(report: Report) -> Iterator[str]:
    yield "<section><h2>Use over time</h2>"
    yield '<p class="quiet">A move is marked on the account that it left.</p>'
    yield _legend(report)
    for name, usage in report.accounts.items():
        narrow, wide = (base64.b64encode(chart.svg(report, usage, n)).decode() for n in (4, 10))
        yield f"<figure><figcaption>{_text(name)}</figcaption><picture>"
        yield f'<source media="(max-width: 36rem)" srcset="{_SVG}{narrow}">'
        yield f'<img alt="Use of {_text(name)} over time" src="{_SVG}{wide}"></picture></figure>'
    yield "</section>"


def _legend(report: Report) -> str:
    seen = {kind for usage in report.accounts.values() for kind in usage.marks}
    keys = [
        (chart.FIVE_HOUR, "━", "5-hour"),
        (chart.WEEK, "━", "week"),
        (chart.GOAL, "╍", percent(GOAL_BP)),
        *((mark.colour, mark.glyph, kind) for kind, mark in chart.MARKS.items() if kind in seen),
        *([(chart.GAP, "█", "nothing logged")] if report.gaps else []),
    ]
    spans = (f'<span><b style="color:{c}">{glyph}</b> {label}</span>' for c, glyph, label in keys)
    return f'<p class="legend">{"".join(spans)}</p>'
