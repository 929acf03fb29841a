"""The sessions' part of the screen. Those that need attention come first, and the lost last."""

from collections.abc import Sequence

from rich.text import Text

from ccswitch_io.ui import flow, roster, status
from ccswitch_io.ui.flow import Line
from ccswitch_io.ui.output import counted
from ccswitch_io.ui.roster import Row
from ccswitch_io.ui.watch import layout, words
from ccswitch_io.ui.watch.layout import Entry, padded, plain, wrapped
from ccswitch_io.ui.watch.overview import Json

PACKED_NAME_MOST = 12
# Less of a sentence than this says nothing.
NOTE_LEAST = 30
RESTORE = "To bring back the lost: ccswitch restore"
_URGENT = "needs-you held auth-failed walled wedged parked dialog moving".split()


def section(fleet: Json, width: int, room: int) -> list[Text]:
    # The sort is stable, so the rest keep the order of their panes and do not jump about.
    rows = roster.rows([*sorted(fleet["sessions"], key=_urgency), *fleet["lost"]])
    if not rows:
        return wrapped(f"No sessions. {status.START_ONE}", width) if fleet["accounts"] else []
    urgent = sum(session["state"] in _URGENT for session in fleet["sessions"])
    pointer = wrapped(RESTORE, width, "yellow") if fleet["lost"] and room > 2 else []
    return [*_listed(rows, urgent, width, room - len(pointer)), *pointer]


def lines_needed(fleet: Json) -> int:
    """For a title and one line each."""
    return 1 + len(fleet["sessions"]) + len(fleet["lost"]) + bool(fleet["lost"])


def _urgency(session: Json) -> int:
    if session["state"] in _URGENT:
        return _URGENT.index(session["state"])
    return len(_URGENT) + (session["reason"] in ("fine", "starting"))


def _listed(rows: Sequence[Row], urgent: int, width: int, room: int) -> list[Text]:
    """In the fullest form that leaves room to say what is wrong with the urgent ones."""
    (titles, blocks), notes = roster.table(rows, width), roster.notes(rows, width)
    too_tall = sum(map(len, [*blocks, *notes[:urgent]])) >= room
    if too_tall and any(len(block) > 1 for block in blocks):
        titles, blocks = roster.one_line_each(rows, width)
    spare = room - 1 - sum(map(len, blocks))
    title = plain(flow.joined(titles), "dim") if titles and spare >= 0 else _tally(rows, width)
    shown = []
    for row, block, note in zip(rows, blocks, notes, strict=True):
        shown.append(_noted(row, block, note if len(note) <= spare else [], width))
        # Once one is left out the rest are too, since they may refer to it.
        spare -= len(note)
    if sum(map(len, shown)) < room:
        return [title, *(line for lines in shown for line in lines)]
    entries = [
        Entry(lines[0], cell, row.cells["state"])
        for row, lines, cell in zip(rows, shown, _cells(rows), strict=True)
    ]
    return [title, *layout.squeezed(entries, width, room - 1, urgent)]


def _noted(row: Row, block: list[Line], note: list[Line], width: int) -> list[Text]:
    """With no line to spare for its note, a row gets the start of it."""
    lines = [words.painted(line) for line in (*block, *note)]
    if row.note and not note and width - lines[-1].cell_len >= NOTE_LEAST:
        lines[-1] += plain(f"{layout.GAP}{row.note}", "dim")
    return lines


def _tally(rows: Sequence[Row], width: int) -> Text:
    count = counted(len(rows), "session")
    full = f"{count}: {layout.tally(row.cells['state'] for row in rows)}"
    return plain(full if len(full) <= width else count, "dim")


def _cells(rows: Sequence[Row]) -> list[Text]:
    names = [words.painted([roster.handle(row, PACKED_NAME_MOST)]) for row in rows]
    most = max(name.cell_len for name in names)
    return [
        padded(name, most + 1) + words.painted(row.pieces(["state"]))
        for name, row in zip(names, rows, strict=True)
    ]
