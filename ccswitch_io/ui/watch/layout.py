"""Lays text out in a given number of cells and lines. What does not fit is marked or counted.

Every string becomes a `Text` through `plain`, so none is read as markup or obeyed by the terminal.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.text import Text

from ccswitch_io.errors import printable

GAP = "  "


def plain(text: str, style: str = "") -> Text:
    return Text.assemble((printable(text), style))


def clipped(text: Text, width: int) -> Text:
    copy = text.copy()
    copy.rstrip()
    copy.truncate(max(width, 1), overflow="ellipsis")
    return copy


def padded(text: Text, width: int, *, right: bool = False) -> Text:
    space = Text(" " * (width - text.cell_len))
    return space + text if right else text + space


def hanging(lead: Text, text: str, width: int, indent: int, style: str = "") -> list[Text]:
    """`text` after `lead`, wrapped at spaces, and within a word that is longer than a line."""
    lines, rest = [lead], max(width - indent, 2)
    for word in printable(text).split():
        for piece in chop_cells(word, rest):
            if lines[-1].cell_len + 1 + cell_len(piece) > width and lines[-1]:
                lines.append(Text(" " * (indent - 1)))
            lines[-1] = lines[-1] + plain(f" {piece}" if lines[-1] else piece, style)
    return lines


def wrapped(text: str, width: int, style: str = "") -> list[Text]:
    return hanging(Text(), text, width, 2, style)


class Column(NamedTuple):
    title: str
    cells: Sequence[Text]
    right: bool = False
    # Wide enough for the usual values, so that the table does not jump as they change.
    least: int = 0

    @property
    def width(self) -> int:
        return max(self.least, cell_len(self.title), *(cell.cell_len for cell in self.cells))


def width_of(columns: Iterable[Column]) -> int:
    return sum(column.width + len(GAP) for column in columns) - len(GAP)


def table(columns: Sequence[Column]) -> list[Text]:
    """The titles, and then a line for each row."""
    filled = []
    for column in columns:
        cells, width = (plain(column.title, "dim"), *column.cells), column.width
        filled.append([padded(cell, width, right=column.right) for cell in cells])
    return [Text(GAP).join(row) for row in zip(*filled, strict=True)]


class Entry(NamedTuple):
    """One thing in a list, at each level of detail."""

    row: Text
    cell: Text
    state: str


def tally(states: Iterable[str]) -> str:
    return ", ".join(f"{count} {state}" for state, count in Counter(states).items())


def squeezed(entries: Sequence[Entry], width: int, room: int, urgent: int) -> list[Text]:
    """The first entries as rows, the next packed in columns, and a count of any that are left.

    The first `urgent` keep their rows even if others must then be left to the count.
    """
    if room < 1:
        return []
    cells = [entry.cell for entry in entries]
    rows, shown = _most_rows(cells, width, room), len(entries)
    if rows < urgent:
        rows = max(_most_rows(cells[:urgent], width, room - 1), 0)
        shown = rows + (room - 1 - rows) * _across(cells[rows:], width)
    lines = [entry.row for entry in entries[:rows]] + _packed(cells[rows:shown], width)
    if left := entries[shown:]:
        count = f"+{len(left)} more"
        full = f"{count}: {tally(entry.state for entry in left)}"
        lines.append(plain(full if len(full) <= width else count, "dim"))
    return lines


def _pitch(cells: Sequence[Text]) -> int:
    return max((cell.cell_len for cell in cells), default=0) + len(GAP)


def _across(cells: Sequence[Text], width: int) -> int:
    return max((width + len(GAP)) // _pitch(cells), 1)


def _most_rows(cells: Sequence[Text], width: int, room: int) -> int:
    """How many can have a row with the others packed below. -1 if they cannot all be shown."""
    for rows in range(min(len(cells), room), -1, -1):
        if len(cells) - rows <= (room - rows) * _across(cells[rows:], width):
            return rows
    return -1


def _packed(cells: Sequence[Text], width: int) -> list[Text]:
    across, pitch = _across(cells, width), _pitch(cells)
    return [
        Text().join(padded(cell, pitch) for cell in cells[start : start + across])
        for start in range(0, len(cells), across)
    ]
