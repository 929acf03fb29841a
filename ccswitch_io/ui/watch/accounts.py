"""The accounts' part of the screen."""

from rich.text import Text

from ccswitch_core.units import SECOND, span
from ccswitch_io.ui.watch import layout, words
from ccswitch_io.ui.watch.layout import Column, Entry, clipped, padded, plain
from ccswitch_io.ui.watch.overview import Json

BAR_LEAST, BAR_MOST, WEEK_BAR = 6, 30, 10
NAME_MOST = 12
DOTS_MOST = 6
# This many accounts in trouble keep a whole row on a short screen.
ROWS_LEAST = 3
# Left out in this order as the screen narrows.
_OPTIONAL = ("read", "week ↻", "5h ↻", "burn", "sessions", "to line")
_WORST_FIRST = "auth-failed no-token capped overage hot warm unknown ready disabled".split()
_WIDE = 110


def section(fleet: Json, width: int, room: int) -> list[Text]:
    accounts = fleet["accounts"]
    if not accounts:
        return [plain("No accounts yet. Add one with: ccswitch account add NAME")]
    if len(accounts) >= room:
        accounts = sorted(accounts, key=_urgency)
    titles, *rows = layout.table(_columns(accounts, words.ms(fleet["now"]), width))
    names = [clipped(plain(account["name"]), NAME_MOST) for account in accounts]
    name_width = max(name.cell_len for name in names)
    entries = [
        Entry(row, padded(name, name_width) + _brief(account), account["state"])
        for account, name, row in zip(accounts, names, rows, strict=True)
    ]
    body = layout.squeezed(entries, width, room - 1, min(_troubled(accounts), ROWS_LEAST))
    if body[:1] != rows[:1]:
        titles = plain(f"{len(accounts)} accounts, by 5-hour/weekly use", "dim")
    return [titles, *body]


def _troubled(accounts: list[Json]) -> int:
    return sum(account["state"] not in ("ready", "disabled") for account in accounts)


def _urgency(account: Json) -> tuple[int, float]:
    return _WORST_FIRST.index(account["state"]), -(account["five_hour"] or {"used": 0})["used"]


def _columns(accounts: list[Json], now_ms: int, width: int) -> list[Column]:
    week_bar = WEEK_BAR if width >= _WIDE else 0
    name_most = max(NAME_MOST, width // 6)
    name = Column("account", [clipped(plain(a["name"], "bold"), name_most) for a in accounts])
    rest = [
        Column("5h ↻", [_reset(a["five_hour"], now_ms) for a in accounts], right=True, least=5),
        Column("week", [_gauge(a, "weekly", week_bar) for a in accounts]),
        Column("week ↻", [_reset(a["weekly"], now_ms) for a in accounts], right=True),
        *(_outlook(accounts) if "burn_per_hour" in accounts[0] else ()),
        Column("state", [_state(account) for account in accounts], least=6),
        Column("sessions", [_dots(account["sessions"]) for account in accounts]),
        Column("read", [_age(account["reading_age_s"]) for account in accounts], right=True),
    ]

    def spare() -> int:
        return width - layout.width_of([name, *rest]) - len(f"{layout.GAP} 100%")

    for title in _OPTIONAL:
        # The reading's age and the week's reset are not worth a short bar.
        if spare() < (2 * BAR_LEAST if title in _OPTIONAL[:2] else BAR_LEAST):
            rest = [column for column in rest if column.title != title]
    bar = max(min(spare(), BAR_MOST), 0)
    return [name, Column("5-hour", [_gauge(a, "five_hour", bar) for a in accounts]), *rest]


def _outlook(accounts: list[Json]) -> list[Column]:
    burns = [f"{words.share(b)}/h" if (b := a["burn_per_hour"]) >= 0.01 else "" for a in accounts]
    lefts = ["" if (s := a["line_in_s"]) is None else span(s * SECOND) for a in accounts]
    return [
        Column("burn", [plain(burn) for burn in burns], right=True, least=6),
        Column("to line", [plain(left) for left in lefts], right=True),
    ]


def _figure(account: Json, which: str) -> str:
    """`?` is no reading, and `-` a window that the account does not have."""
    if window := account[which]:
        return words.share(window["used"])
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
    return plain(span(words.ms(resets) - now_ms) if resets else "", "dim")


def _state(account: Json) -> Text:
    models = "".join(f", no {model}" for model in account["capped_models"])
    return words.coloured(account["state"]) + plain(models, "yellow")


def _dots(count: int) -> Text:
    return plain("●" * count if count <= DOTS_MOST else f"● ×{count}")


def _age(seconds: int | None) -> Text:
    return plain("" if seconds is None else span(seconds * SECOND), "dim")


def _brief(account: Json) -> Text:
    figures = f" {_figure(account, 'five_hour'):>4}/{_figure(account, 'weekly'):3}"
    state = account["state"]
    return plain(figures + ("" if state == "ready" else f" {state}"), words.style(state))
