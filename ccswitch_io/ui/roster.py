"""Lists sessions, from their JSON, in whatever width there is.

The parts of a name come in the order of `Session.label`. A part is whole or left out, since a
command would not take a cut one, and each row keeps a part that names no other session.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ccswitch_core.actions import Reason
from ccswitch_core.facts import Priority
from ccswitch_io.errors import printable
from ccswitch_io.ui import flow
from ccswitch_io.ui.flow import Line, Piece, width_of

GAP = "  "
PARTS = ("id", "name", "window", "pane", "folder")
# Those that can tell a session from all others, the most telling first.
_HANDLES = ("name", "window", "pane", "id")
_SHORTEST = ("name", "window", "folder")
_CHOICES = (PARTS, PARTS[1:], _SHORTEST)
_FACTS = ("account", "pool", "state")
# In a row of one line, a fact gives way if it would leave the name less than this.
_NAME_LEAST = {"pool": 24, "account": 14}


class Row(NamedTuple):
    # By column. An empty one has no entry.
    cells: Mapping[str, str]
    handles: tuple[str, ...]
    priority: str | None
    remarks: tuple[str, ...]
    note: str | None

    def pieces(self, columns: Iterable[str]) -> Line:
        return [Piece(self.cells[key], key) for key in columns if key in self.cells]


class Table(NamedTuple):
    # Empty if there is no room for columns.
    titles: Line
    # The lines of each row.
    blocks: list[list[Line]]


def rows(sessions: Sequence[Mapping[str, Any]]) -> list[Row]:
    uses = Counter(word for each in sessions for word in {each[key] for key in _HANDLES})
    return [_row(session, uses) for session in sessions]


def _row(session: Mapping[str, Any], uses: Counter[str]) -> Row:
    accounts = dict.fromkeys(filter(None, (session["account"], session.get("moving_to"))))
    cells = {key: session[key] for key in (*PARTS, "pool")} | {
        "folder": session["folder"].rpartition("/")[2] or session["folder"],
        "account": " → ".join(accounts),
        "state": session.get("state", "lost").replace("-", " "),
    }
    own = (key for key in _HANDLES if (w := session[key]) and uses[w] == 1 and w.isprintable())
    priority = None if session["priority"] == Priority.NORMAL else session["priority"]
    remarks = (
        priority and f"{priority} priority",
        session["pinned"] and "pinned",
        session.get("remark"),
    )
    return Row(
        cells={key: printable(text) for key, text in cells.items() if text},
        handles=tuple(own) or ("id",),
        priority=priority,
        remarks=tuple(filter(None, remarks)),
        note=_note(session) if "reason" in session else None,
    )


def _note(session: Mapping[str, Any]) -> str | None:
    """Why it stays, or else why it could not leave."""
    if session["why"] and not session["moving_to"]:
        return str(session["why"])
    doubts = (doubt for claim in session["doubts"].values() for doubt in claim)
    return next((doubt["why"] for doubt in doubts if doubt["reason"] == Reason.UNMOVABLE), None)


def table(listed: Sequence[Row], width: int, indent: str = "") -> Table:
    """With the id and the pane only if they cost no further line."""
    tables = [_table(listed, parts, width, indent) for parts in _CHOICES]
    return min(tables, key=lambda each: (not each.titles, sum(map(len, each.blocks))))


def _table(listed: Sequence[Row], parts: Sequence[str], width: int, indent: str) -> Table:
    """Columns, if most rows fit in them. Any other row has its name above its facts."""
    fitting = _fitting(listed, parts, width - len(indent))
    fitting = fitting if 3 * len(fitting) >= 2 * len(listed) else []
    widths, aligned = _widths(fitting, parts), {row.cells["id"] for row in fitting}
    return Table(
        _aligned({key: key for key in widths}, widths, indent) if fitting else [],
        [
            _with_remarks(_aligned(row.cells, widths, indent), row, width, indent)
            if row.cells["id"] in aligned
            else _stacked(row, parts, width, indent)
            for row in listed
        ],
    )


def _widths(listed: Sequence[Row], parts: Sequence[str]) -> dict[str, int]:
    found = {
        key: [width_of(row.cells[key]) for row in listed if key in row.cells]
        for key in (*parts, *_FACTS)
    }
    return {key: max(len(key), *widths) for key, widths in found.items() if widths}


def _fitting(listed: Sequence[Row], parts: Sequence[str], width: int) -> list[Row]:
    """All but the widest, of those that these parts can name."""
    kept = [row for row in listed if set(row.handles) & set(parts)]
    kept.sort(key=lambda row: flow.length(row.pieces((*parts, *_FACTS))))
    while kept and sum(w + len(GAP) for w in _widths(kept, parts).values()) > width + len(GAP):
        kept.pop()
    return kept


def _aligned(cells: Mapping[str, str], widths: Mapping[str, int], indent: str) -> Line:
    line = [Piece(indent)]
    for key, width in widths.items():
        text = cells.get(key, "")
        line += [Piece(text, key), Piece(" " * (width - width_of(text)) + GAP)]
    return line[:-1]


def _with_remarks(line: Line, row: Row, width: int, indent: str) -> list[Line]:
    said = ", ".join(row.remarks)
    longer = [*line, Piece(f", {said}")] if said else line
    if flow.length(longer) <= width:
        return [longer]
    return [line, *flow.sentence(said, width, indent + GAP, indent + GAP)]


def _stacked(row: Row, parts: Sequence[str], width: int, indent: str) -> list[Line]:
    own = parts if set(row.handles) & set(parts) else (*parts, row.handles[0])
    name, cells, under = row.pieces(key for key in PARTS if key in own), row.cells, indent + GAP
    facts = [
        *row.pieces(["state"]),
        Piece(f"on {cells['account']}"),
        *([Piece(f"pool {cells['pool']}")] if "pool" in cells else []),
        *map(Piece, row.remarks),
    ]
    above = flow.listed(name, width, indent, indent, GAP)
    return [*above, *flow.listed(facts, width, under, under, " · ")]


def notes(listed: Sequence[Row], width: int, indent: str = "") -> list[list[Line]]:
    """The lines to go under each row. A long sentence that several share is given once."""
    first, rest = f"{indent}{GAP}↳ ", f"{indent}{GAP}  "
    again: dict[str | None, list[Line]] = {None: []}
    found = []
    for row in listed:
        if (lines := again.get(row.note)) is None:
            lines = again[row.note] = flow.sentence(row.note or "", width, first, rest, role="note")
            if len(lines) > 1:
                same = f"the same as for {handle(row, width - len(rest)).text}"
                again[row.note] = flow.sentence(same, width, first, rest, role="note")
        found.append(lines)
    return found


def handle(row: Row, width: int) -> Piece:
    """The most telling part that names it alone, and fits."""
    pieces = row.pieces(row.handles)
    return next((piece for piece in pieces if width_of(piece.text) <= width), pieces[-1])


def one_line_each(listed: Sequence[Row], width: int) -> Table:
    """For a screen that is short too. A row with no room in the columns has less of its name."""
    brief = list(map(_brief, listed))
    titles, blocks = table(brief, width)
    if all(len(block) == 1 for block in blocks):
        return Table(titles, blocks)
    # Titles would be wrong for those rows.
    pairs = zip(blocks, _crammed(brief, width), strict=True)
    return Table([], [block if len(block) == 1 else [line] for block, line in pairs])


def _brief(row: Row) -> Row:
    state = ", ".join(filter(None, (row.cells["state"], row.priority)))
    return row._replace(cells={**row.cells, "state": state}, remarks=())


def _crammed(listed: Sequence[Row], width: int) -> list[Line]:
    widths = {key: max(width_of(row.cells.get(key, "")) for row in listed) for key in _FACTS}

    def room() -> int:
        return width - sum(w + len(GAP) for w in widths.values() if w)

    for key, least in _NAME_LEAST.items():
        if room() < least or not widths[key]:
            del widths[key]
    names = [_within(row, room()) for row in listed]
    most = max(map(flow.length, names))
    return [
        [*name, *_aligned(row.cells, widths, " " * (most - flow.length(name)) + GAP)]
        for name, row in zip(names, listed, strict=True)
    ]


def _within(row: Row, width: int) -> Line:
    kept = {handle(row, width).role}
    for key in _SHORTEST:
        pieces = row.pieces({*kept, key})
        if flow.length(pieces) + len(pieces) - 1 <= width:
            kept.add(key)
    pieces = row.pieces(key for key in PARTS if key in kept)
    return [each for piece in pieces for each in (piece, Piece(" "))][:-1]
