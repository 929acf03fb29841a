"""Tables and wrapped paragraphs, as lines of rich's `Text`. rich measures every width.

A string becomes a `Text` through `plain`, so that no name is read as markup or obeyed by the
terminal, and becomes a string again through `finished`. `output` has both layouts as strings.
"""

import io
import unicodedata
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ccswitch_io.errors import printable

GAP = "  "
DOT = " · "
# It only lays text out, and prints nothing.
_CONSOLE = Console(file=io.StringIO(), color_system=None)
# A vowel sign that stands beside its letter, as in Hindi, takes a cell in tmux but none in rich.
# This character holds that cell until the line is finished. No printable text has it.
_SPACER = "\ue000"
# By the word for a state or a decision. Colour never says what the words do not.
_COLOURS = {
    "green": "ready wake",
    "yellow": "warm dialog parked park deferred-restart overage lost",
    "red": "hot hard-switch",
    "bold red": "capped auth-failed no-token walled wedged held needs-you move-failed refused",
    "magenta": "moving walled-heal wedge-heal auth-heal manual-move adopt",
    "cyan": "busy background",
    "dim": "disabled unknown stay",
}
STYLES = {word: style for style, words in _COLOURS.items() for word in words.split()}

Row = Sequence[Text]


def plain(text: str, style: str = "") -> Text:
    text = printable(text)
    if not text.isascii():
        text = "".join(_SPACER + char if _is_undercounted(char) else char for char in text)
    return Text.assemble((text, style))


def state(word: str) -> Text:
    """The state of an account or a session, such as `needs-you`, in plain words and its colour."""
    return plain(word.replace("-", " "), STYLES.get(word, ""))


def _is_undercounted(char: str) -> bool:
    return unicodedata.category(char) == "Mc" and not cell_len(char)


def finished(*lines: Text) -> str:
    """The lines as one string to print, with no colours."""
    return without_spacers("\n".join(line.plain.rstrip() for line in lines))


def without_spacers(rendered: str) -> str:
    return rendered.replace(_SPACER, "")


def clipped(text: Text, width: int) -> Text:
    """The text, cut with an ellipsis if it is wider than `width`."""
    copy = text.copy()
    copy.truncate(max(width, 1), overflow="ellipsis")
    return copy


def wrapped(
    text: Text,
    width: int,
    first: Text | str = "",
    rest: str = GAP,
    *,
    fold: bool = True,
    between: str = "",
) -> list[Text]:
    """A paragraph whose first line starts with `first`, and whose other lines start with `rest`.

    A word that is longer than a line is broken only with `fold`. If the text is a list, give its
    separator as `between`, and lines end between its items wherever they can.
    """
    lines, lead = [], Text.assemble(first)
    while text.cell_len > (room := max(width - lead.cell_len, 2)):
        end = len(Text(text.plain).wrap(_CONSOLE, room, overflow="fold")[0])
        if not fold:
            end = max(end, len(text.plain.partition(" ")[0]))
        start = end
        if between and (at := text.plain.rfind(between, 0, end + len(between))) > 0:
            end, start = at, at + len(between)
        start = len(text) - len(text.plain[start:].lstrip())
        if start == len(text):
            text = text[:end]
            break
        lines.append(lead + text[:end])
        lines[-1].rstrip()
        text, lead = text[start:], Text(rest)
    return [*lines, lead + text]


def listed(items: Iterable[Text], width: int, first: str, rest: str, gap: str = DOT) -> list[Text]:
    """A paragraph of items. An item is broken only if it is longer than a line."""
    return wrapped(Text(gap).join(filter(None, items)), width, first, rest, between=gap)


def table_width(rows: Iterable[Row], gap: int = len(GAP)) -> int:
    widths = [max(1, *(cell.cell_len for cell in column)) for column in zip(*rows, strict=True)]
    return sum(widths) + gap * (len(widths) - 1)


def table(rows: Sequence[Row], right: Sequence[int] = (), gap: int = len(GAP)) -> list[Text]:
    """One line for each row. `right` has the numbers of the columns that are aligned right."""
    if not rows:
        return []
    columns = list(zip(*rows, strict=True))
    sides = (Column(justify="right" if n in right else "left") for n in range(len(columns)))
    grid = Table.grid(*sides, padding=(0, gap, 0, 0))
    # Each column goes in as one tall cell, which rich lays out twice as fast as many cells.
    grid.add_row(*(Text("\n", no_wrap=True).join(column) for column in columns))
    options = _CONSOLE.options.update_width(table_width(rows, gap))
    lines = [
        Text.assemble(*((piece.text, piece.style or "") for piece in line))
        for line in _CONSOLE.render_lines(grid, options, pad=False)
    ]
    for line in lines:
        line.rstrip()
    return lines


def fitted_table(rows: Sequence[Row], titles: Row, width: int, indent: str) -> list[Text]:
    """A table whose last column wraps or, if that would be too narrow, a paragraph for each row."""
    every = [titles, *rows] if titles else rows
    if len(indent) + table_width(every) <= width:
        return [Text(indent) + line for line in table(every)]
    starts = [row[:-1] for row in every]
    if len(indent) < (margin := len(indent) + table_width(starts) + len(GAP)) <= width // 2:
        leads = [Text(indent) + line for line in table(starts)]
        return [
            line
            for lead, row in zip(leads, every, strict=True)
            for line in wrapped(row[-1], width, lead + " " * (margin - lead.cell_len), " " * margin)
        ]
    if titles:
        rows = [(name, *map(_titled, titles[1:], facts)) for name, *facts in rows]
    return [line for row in rows for line in listed(row, width, indent, indent + GAP)]


def _titled(title: Text, cell: Text) -> Text:
    """A cell as an item of a paragraph. One that has only a dash is left out."""
    return Text() if cell.plain == "-" else Text(f"{title.plain} {cell.plain.strip()}".strip())
