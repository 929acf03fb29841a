"""The sessions' part of the screen. Those that need attention come first."""

from pathlib import PurePath

from rich.text import Text

from ccswitch_io.ui.watch import layout, words
from ccswitch_io.ui.watch.layout import Column, Entry, clipped, padded, plain
from ccswitch_io.ui.watch.overview import Json

NAME_MOST, PACKED_NAME_MOST = 16, 10
_URGENT = "needs-you held auth-failed walled wedged parked dialog moving".split()


def section(fleet: Json, width: int, room: int) -> list[Text]:
    # The sort is stable, so the rest keep the order of their panes and do not jump about.
    sessions = sorted(fleet["sessions"], key=_urgency)
    if not sessions:
        hint = "No sessions. Start one with: ccswitch exec -- claude"
        return [plain(hint)] if fleet["accounts"] else []
    titles, *rows = layout.table(_columns(sessions, width))
    entries = [
        Entry(row, cell, session["state"])
        for session, row, cell in zip(sessions, rows, _cells(sessions), strict=True)
    ]
    if len(sessions) >= room:
        states = layout.tally(session["state"] for session in sessions)
        titles = plain(f"{len(sessions)} sessions: {states}", "dim")
    urgent = sum(session["state"] in _URGENT for session in sessions)
    return [titles, *layout.squeezed(entries, width, room - 1, urgent)]


def name(session: Json) -> str:
    return str(session["name"] or PurePath(session["folder"]).name or session["folder"])


def _handle(session: Json) -> Text:
    """What to type after `ccswitch why`."""
    return plain(session["pane"] or session["id"], "dim")


def _urgency(session: Json) -> int:
    if session["state"] in _URGENT:
        return _URGENT.index(session["state"])
    return len(_URGENT) + (session["reason"] in ("fine", "starting"))


def _columns(sessions: list[Json], width: int) -> list[Column]:
    most = max(NAME_MOST, width // 6)
    return [
        Column("pane", [_handle(session) for session in sessions]),
        Column("session", [clipped(plain(name(s), "bold"), most) for s in sessions]),
        Column("account", [_account(session, most) for session in sessions], least=13),
        Column("state", [words.coloured(session["state"]) for session in sessions], least=8),
        Column("", [plain(_note(session), "dim") for session in sessions]),
    ]


def _account(session: Json, most: int) -> Text:
    names = dict.fromkeys(filter(None, (session["account"], session["moving_to"])))
    return Text(" → ").join(clipped(plain(each), most) for each in names)


def _note(session: Json) -> str:
    if "note" in session:
        return str(session["note"])
    if session["reason"] in ("fine", "starting") or session["moving_to"]:
        return "" if session["movable"] else "cannot be moved"
    # The code is short, and unlike the sentence it holds no figures that go out of date.
    return str(session["why"] if session["state"] in _URGENT else f"stays: {session['reason']}")


def _cells(sessions: list[Json]) -> list[Text]:
    handles = [_handle(session) for session in sessions]
    names = [clipped(plain(name(session)), PACKED_NAME_MOST) for session in sessions]
    widths = [max(text.cell_len for text in column) + 1 for column in (handles, names)]
    return [
        padded(handle, widths[0]) + padded(called, widths[1]) + words.coloured(session["state"])
        for session, handle, called in zip(sessions, handles, names, strict=True)
    ]
