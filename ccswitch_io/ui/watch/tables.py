"""The two tables of `watch`: accounts and sessions.

Each is given a width and `room`, a number of lines. With too little room, the rows that need
attention come first, the next are packed side by side, and any that are left are counted.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.text import Text

from ccswitch_io.ui import layout, output, roster, status
from ccswitch_io.ui.layout import GAP, clipped, plain, wrapped
from ccswitch_io.ui.output import Json

# Widths, in cells.
BAR_LEAST, BAR_MOST, WEEK_BAR, WEEK_BAR_FROM = 6, 30, 10, 110
NAME_MOST, STATE_MOST, DOTS_MOST, NOTE_LEAST = 12, 8, 6, 30
# This many accounts in trouble keep a whole row on a short screen.
ROWS_LEAST = 3
RESTORE = "To bring back the lost: ccswitch restore"
# The accounts' columns that are left out as the screen narrows, in order.
_OPTIONAL = ("read", "pools", "burn", "sessions", "to line")
_WORST_FIRST = "auth-failed no-token capped overage hot warm unknown ready disabled".split()
_URGENT = "needs-you held auth-failed walled wedged parked dialog moving".split()


class Column(NamedTuple):
    # Spaces in a title keep room for the usual values, so that the table does not jump about.
    title: str
    cells: Sequence[Text]
    right: bool = False


class Entry(NamedTuple):
    """An account or a session, as a whole row, as a cell to pack, and as a state to count."""

    row: Text
    cell: Text
    state: str


def accounts(fleet: Json, width: int, room: int) -> list[Text]:
    listed = fleet["accounts"]
    if not listed:
        return wrapped(plain(status.NO_ACCOUNTS), width)
    if len(listed) >= room:
        listed = sorted(listed, key=_account_urgency)
    names = [plain(account["name"], "bold") for account in listed]
    columns = _columns(listed, names, fleet["now"], width)
    titles, *rows = layout.table(_grid(columns), [n for n, c in enumerate(columns) if c.right])
    whole = [titles]
    for name, cell, row in zip(names, columns[0].cells, rows, strict=True):
        # A name that was cut goes whole above its row, and a state that overflows goes below.
        above = wrapped(name, width) if cell.plain != name.plain else []
        rest = Text(" " * cell.cell_len) + row[len(cell) :] if above else row
        whole += [*above, *wrapped(rest, width, between=GAP)]
    if len(whole) <= room:
        return whole
    briefs = [(clipped(plain(each["name"]), NAME_MOST), _brief(each)) for each in listed]
    states = (layout.state(account["state"]).plain for account in listed)
    entries = list(map(Entry, rows, layout.table(briefs, gap=1), states))
    troubled = sum(account["state"] not in ("ready", "disabled") for account in listed)
    body = _squeezed(entries, width, room - 1, min(troubled, ROWS_LEAST))
    if body[:1] != rows[:1]:
        titles = plain(f"{len(listed)} accounts, by 5-hour/weekly use", "dim")
    return [titles, *body]


def _account_urgency(account: Json) -> tuple[int, float]:
    return _WORST_FIRST.index(account["state"]), -(account["five_hour"] or {"used": 0})["used"]


def _grid(columns: Sequence[Column]) -> list[tuple[Text, ...]]:
    return list(zip(*((plain(c.title, "dim"), *c.cells) for c in columns), strict=True))


def _columns(listed: list[Json], names: list[Text], now: str, width: int) -> list[Column]:
    """The columns that fit. The bar of the 5-hour window takes the width that is left."""
    week_bar = WEEK_BAR if width >= WEEK_BAR_FROM else 0
    name = Column("account", [clipped(each, max(NAME_MOST, width // 6)) for each in names])
    state = Column("state ", [_state(account) for account in listed])
    pools = [plain(", ".join(account["pools"])) for account in listed]
    rest = [
        Column("    ↻", [_reset(a["five_hour"], now) for a in listed], right=True),
        Column("week", [_gauge(a, "weekly", week_bar) for a in listed]),
        Column("    ↻", [_reset(a["weekly"], now) for a in listed], right=True),
        *(_outlook(listed) if "burn_per_hour" in listed[0] else ()),
        state,
        *([Column("pools", pools)] if any(pools) else ()),
        Column("sessions", [_dots(account["sessions"]) for account in listed]),
        Column("read", [_length(a["reading_age_s"], "dim") for a in listed], right=True),
    ]

    def spare() -> int:
        return width - layout.table_width(_grid([name, *rest])) - len(f"{GAP} 100%")

    for title in _OPTIONAL:
        # The reading's age is not worth a short bar.
        if spare() < (2 * BAR_LEAST if title == "read" else BAR_LEAST):
            rest = [column for column in rest if column.title.strip() != title]
    if (bar := min(spare(), BAR_MOST)) >= BAR_LEAST:
        return [name, Column("5-hour", [_gauge(a, "five_hour", bar) for a in listed]), *rest]
    figures = Column("5h", [_gauge(a, "five_hour", 0) for a in listed], right=True)
    taken = layout.table_width(_grid([figures, *rest[:-1]])) + 2 * len(GAP)
    most = width - taken - min(layout.table_width(_grid([state])), STATE_MOST)
    return [name._replace(cells=[clipped(each, most) for each in name.cells]), figures, *rest]


def _outlook(listed: list[Json]) -> list[Column]:
    burns = [f"{output.share(b)}/h" if (b := a["burn_per_hour"]) >= 0.01 else "" for a in listed]
    return [
        Column("  burn", [plain(burn) for burn in burns], right=True),
        Column("to line", [_length(account["line_in_s"]) for account in listed], right=True),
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
    style = layout.STYLES[account["state"]] if which == "five_hour" else "blue"
    return Text.assemble(("█" * full, style), ("░" * (cells - full), "dim"), f" {figure}")


def _reset(window: Json | None, now: str) -> Text:
    resets = window and window["resets_at"]
    return plain(status.between(now, resets) if resets else "", "dim")


def _state(account: Json) -> Text:
    models = "".join(f", no {model}" for model in account["capped_models"])
    return layout.state(account["state"]) + plain(models, "yellow")


def _dots(count: int) -> Text:
    return plain("●" * count if count <= DOTS_MOST else f"● ×{count}")


def _length(seconds: int | None, style: str = "") -> Text:
    return plain("" if seconds is None else output.seconds(seconds), style)


def _brief(account: Json) -> Text:
    figures, state = (
        f"{_figure(account, 'five_hour'):>4}/{_figure(account, 'weekly'):3} ",
        account["state"],
    )
    return plain(figures, layout.STYLES[state]) + ("" if state == "ready" else layout.state(state))


def sessions(fleet: Json, width: int, room: int) -> list[Text]:
    """Those that need attention come first, and the lost ones last."""
    # The sort is stable, so the rest keep the order of their panes and do not jump about.
    rows = roster.rows([*sorted(fleet["sessions"], key=_session_urgency), *fleet["lost"]])
    if not rows:
        return (
            wrapped(plain(f"No sessions. {status.START_ONE}"), width) if fleet["accounts"] else []
        )
    urgent = sum(session["state"] in _URGENT for session in fleet["sessions"])
    pointer = wrapped(plain(RESTORE, "yellow"), width) if fleet["lost"] and room > 2 else []
    return [*_roster(rows, urgent, width, room - len(pointer)), *pointer]


def _session_urgency(session: Json) -> int:
    if session["state"] in _URGENT:
        return _URGENT.index(session["state"])
    return len(_URGENT) + (session["reason"] in ("fine", "starting"))


def _roster(rows: Sequence[roster.Row], urgent: int, width: int, room: int) -> list[Text]:
    """The fullest list that leaves room for the notes of the first `urgent` rows."""
    (titles, blocks), notes = roster.table(rows, width), roster.notes(rows, width)
    too_tall = sum(map(len, [*blocks, *notes[:urgent]])) >= room
    if too_tall and any(len(block) > 1 for block in blocks):
        titles, blocks = roster.one_line_each(rows, width)
    spare, states = room - 1 - sum(map(len, blocks)), [row.cells["state"].plain for row in rows]
    if not titles or spare < 0:
        titles = _tally(output.counted(len(rows), "session"), states, width)
    for row, block, note in zip(rows, blocks, notes, strict=True):
        if len(note) <= spare:
            block.extend(note)
        elif row.note and width - block[-1].cell_len >= NOTE_LEAST:
            block[-1] += plain(f"{GAP}{row.note}", "dim")
        # Once one note is left out the rest are too, since they may refer to it.
        spare -= len(note)
    if sum(map(len, blocks)) < room:
        return [titles, *(line for block in blocks for line in block)]
    briefs = layout.table([r.cells_in([r.handle(NAME_MOST), "state"]) for r in rows], gap=1)
    entries = list(map(Entry, (block[0] for block in blocks), briefs, states))
    return [titles, *_squeezed(entries, width, room - 1, urgent)]


def _tally(count: str, states: Iterable[str], width: int) -> Text:
    full = f"{count}: {', '.join(f'{n} {state}' for state, n in Counter(states).items())}"
    return plain(full if len(full) <= width else count, "dim")


def _squeezed(entries: Sequence[Entry], width: int, room: int, urgent: int) -> list[Text]:
    """The first entries as rows, the next packed side by side, and a count of any that are left.

    The first `urgent` keep their rows even if others must then be left to the count.
    """
    if room < 1:
        return []
    cells = [entry.cell for entry in entries]
    rows, shown = _most_rows(cells, width, room), len(entries)
    if rows < urgent:
        rows = max(_most_rows(cells[:urgent], width, room - 1), 0)
        shown = rows + (room - 1 - rows) * _across(cells[rows:], width)
    packed, across = cells[rows:shown], _across(cells[rows:shown], width)
    packed += [Text()] * (-len(packed) % across)
    lines = [entry.row for entry in entries[:rows]]
    lines += layout.table([packed[n : n + across] for n in range(0, len(packed), across)])
    if left := entries[shown:]:
        lines.append(_tally(f"+{len(left)} more", (entry.state for entry in left), width))
    return lines


def _across(cells: Sequence[Text], width: int) -> int:
    """How many of these cells fit side by side."""
    widest = max((cell.cell_len for cell in cells), default=0)
    return max((width + len(GAP)) // (widest + len(GAP)), 1)


def _most_rows(cells: Sequence[Text], width: int, room: int) -> int:
    """How many can have a row with the others packed below. -1 if they cannot all be shown."""
    for rows in range(min(len(cells), room), -1, -1):
        if len(cells) - rows <= (room - rows) * _across(cells[rows:], width):
            return rows
    return -1
