"""The accounts' part of the screen."""

from rich.text import Text

from ccswitch_core.units import SECOND, span
from ccswitch_io.base.clock import from_rfc3339
from ccswitch_io.ui import output, status
from ccswitch_io.ui.watch import layout, words
from ccswitch_io.ui.watch.layout import Column, Entry, clipped, padded, plain
from ccswitch_io.ui.watch.overview import Json

BAR_LEAST, BAR_MOST, WEEK_BAR = 6, 30, 10
NAME_MOST = 12
# A state that is longer goes under its row, if the screen is narrow.
STATE_MOST = 8
DOTS_MOST = 6
# This many accounts in trouble keep a whole row on a short screen.
ROWS_LEAST = 3
# Left out in this order as the screen narrows. Use, resets and state never are.
_OPTIONAL = ("read", "pools", "burn", "sessions", "to line")
_WORST_FIRST = "auth-failed no-token capped overage hot warm unknown ready disabled".split()
_WIDE = 110


def section(fleet: Json, width: int, room: int) -> list[Text]:
    accounts, now_ms = fleet["accounts"], from_rfc3339(fleet["now"])
    if not accounts:
        return layout.wrapped(status.NO_ACCOUNTS, width)
    if len(accounts) >= room:
        accounts = sorted(accounts, key=_urgency)
    columns = _columns(accounts, now_ms, width)
    if len(whole := _uncut(accounts, columns, width)) <= room:
        return whole
    titles, *rows = layout.table(columns)
    names = [clipped(plain(account["name"]), NAME_MOST) for account in accounts]
    name_width = max(name.cell_len for name in names)
    entries = [
        Entry(row, padded(name, name_width) + _brief(account), account["state"].replace("-", " "))
        for account, name, row in zip(accounts, names, rows, strict=True)
    ]
    body = layout.squeezed(entries, width, room - 1, min(_troubled(accounts), ROWS_LEAST))
    if body[:1] != rows[:1]:
        titles = plain(f"{len(accounts)} accounts, by 5-hour/weekly use", "dim")
    return [titles, *body]


def _uncut(accounts: list[Json], columns: list[Column], width: int) -> list[Text]:
    """A name that is too long for its column goes above its row, and such a state below."""
    names = [plain(account["name"], "bold") for account in accounts]
    first, *middle, last = columns
    spare = width - layout.width_of([first, *middle]) - len(layout.GAP)
    fitting = [
        first._replace(
            cells=[n if n.cell_len <= first.width else Text() for n in names], least=first.width
        ),
        *middle,
        last._replace(cells=[cell if cell.cell_len <= spare else Text() for cell in last.cells]),
    ]
    lines, *rows = [[line] for line in layout.table(fitting)]
    for name, row, end in zip(names, rows, last.cells, strict=True):
        lines += layout.wrapped(name.plain, width, "bold") if name.cell_len > first.width else []
        lines += row
        if end.cell_len > spare:
            lines += layout.hanging(Text(" "), end.plain, width, 2, words.style(end.plain))
    return lines


def _troubled(accounts: list[Json]) -> int:
    return sum(account["state"] not in ("ready", "disabled") for account in accounts)


def _urgency(account: Json) -> tuple[int, float]:
    return _WORST_FIRST.index(account["state"]), -(account["five_hour"] or {"used": 0})["used"]


def _columns(accounts: list[Json], now_ms: int, width: int) -> list[Column]:
    week_bar = WEEK_BAR if width >= _WIDE else 0
    names = [plain(account["name"], "bold") for account in accounts]
    name = Column("account", [clipped(each, max(NAME_MOST, width // 6)) for each in names])
    state = Column("state", [_state(account) for account in accounts], least=6)
    pools = [plain(", ".join(account["pools"])) for account in accounts]
    rest = [
        Column("↻", [_reset(a["five_hour"], now_ms) for a in accounts], right=True, least=5),
        Column("week", [_gauge(a, "weekly", week_bar) for a in accounts]),
        Column("↻", [_reset(a["weekly"], now_ms) for a in accounts], right=True, least=5),
        *(_outlook(accounts) if "burn_per_hour" in accounts[0] else ()),
        state,
        *([Column("pools", pools)] if any(pools) else ()),
        Column("sessions", [_dots(account["sessions"]) for account in accounts]),
        Column("read", [_age(account["reading_age_s"]) for account in accounts], right=True),
    ]

    def spare() -> int:
        return width - layout.width_of([name, *rest]) - len(f"{layout.GAP} 100%")

    for title in _OPTIONAL:
        # The reading's age is not worth a short bar.
        if spare() < (2 * BAR_LEAST if title == "read" else BAR_LEAST):
            rest = [column for column in rest if column.title != title]
    if spare() >= BAR_LEAST:
        bars = [_gauge(account, "five_hour", min(spare(), BAR_MOST)) for account in accounts]
        return [name, Column("5-hour", bars), *rest]
    figures = Column("5h", [_gauge(a, "five_hour", 0) for a in accounts], right=True)
    taken = layout.width_of([figures, *rest[:-1]]) + min(state.width, STATE_MOST)
    most = min(width - taken - 2 * len(layout.GAP), name.width)
    return [name._replace(cells=[clipped(each, most) for each in names]), figures, *rest]


def _outlook(accounts: list[Json]) -> list[Column]:
    burns = [f"{output.share(b)}/h" if (b := a["burn_per_hour"]) >= 0.01 else "" for a in accounts]
    lefts = ["" if (s := a["line_in_s"]) is None else span(s * SECOND) for a in accounts]
    return [
        Column("burn", [plain(burn) for burn in burns], right=True, least=6),
        Column("to line", [plain(left) for left in lefts], right=True),
    ]


def _figure(account: Json, which: str) -> str:
    """`?` is no reading, and `-` a window that the account does not have."""
    if window := account[which]:
        return output.share(window["used"])
    return "?" if account["reading_age_s"] is None else "-"


def _gauge(account: Json, which: str, cells: int) -> Text:
    window, figure = account[which], f"{_figure(account, which):>4}"
    if not cells or not window:
        return plain(figure.rjust(cells + 5 if cells else 0))
    full = min(round(window["used"] * cells), cells)
    style = words.style(account["state"]) if which == "five_hour" else "blue"
    return Text.assemble(("█" * full, style), ("░" * (cells - full), "dim"), f" {figure}")


def _reset(window: Json | None, now_ms: int) -> Text:
    resets = window and window["resets_at"]
    return plain(span(from_rfc3339(resets) - now_ms) if resets else "", "dim")


def _state(account: Json) -> Text:
    models = "".join(f", no {model}" for model in account["capped_models"])
    return words.coloured(account["state"]) + plain(models, "yellow")


def _dots(count: int) -> Text:
    return plain("●" * count if count <= DOTS_MOST else f"● ×{count}")


def _age(seconds: int | None) -> Text:
    return plain("" if seconds is None else span(seconds * SECOND), "dim")


def _brief(account: Json) -> Text:
    figures = f" {_figure(account, 'five_hour'):>4}/{_figure(account, 'weekly'):3}"
    state = account["state"].replace("-", " ")
    return plain(figures + ("" if state == "ready" else f" {state}"), words.style(state))
