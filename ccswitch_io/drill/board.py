"""The demo's live table. It shows what ccswitch knows, as `status` and the log give it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from ccswitch_io.drill.files import Json

TITLE = "ccswitch demo"
SUBTITLE = "real Claude Code sessions, made-up accounts, a stand-in API"
BAR_CELLS = 30
COLOURS = {
    "ready": "green",
    "warm": "yellow",
    "hot": "red",
    "capped": "bold red",
    "busy": "cyan",
    "moving": "bold magenta",
    "walled": "bold red",
    "deferred-restart": "yellow",
    "hard-switch": "red",
    "walled-heal": "magenta",
}
# The title, the caption, two headers, and the gaps above the three tables.
FIXED_LINES = 7

Decision = tuple[str, str, str]  # the session's name, the kind, and why


def draw(
    console: Console,
    caption: str,
    status: Json,
    progress: Mapping[str, str],
    decisions: Sequence[Decision],
) -> Group:
    room = console.height - 1 - FIXED_LINES - len(status["accounts"]) - len(status["sessions"])
    return Group(
        Text.assemble((TITLE, "bold"), (f" · {SUBTITLE}", "dim")),
        Text(caption, "bold cyan"),
        "",
        _accounts(status["accounts"]),
        "",
        _sessions(status["sessions"], progress),
        "",
        _newest_that_fit(console, decisions, room),
    )


def _table(*columns: tuple[str, int | None]) -> Table:
    """Fixed widths, so that nothing jumps as the words change."""
    table = Table(box=None, pad_edge=False, header_style="dim")
    for title, width in columns:
        table.add_column(title, width=width)
    return table


def _coloured(word: str) -> Text:
    return Text(word, COLOURS.get(word, ""))


def _accounts(accounts: Sequence[Json]) -> Table:
    table = _table(
        ("account", 7), ("5-hour window", BAR_CELLS + 5), ("week", 4), ("state", 7), ("sessions", 9)
    )
    for account in accounts:
        table.add_row(
            account["name"],
            _bar(_used(account["five_hour"]), COLOURS.get(account["state"], "")),
            f"{_used(account['weekly']):4.0%}",
            _coloured(account["state"]),
            " ".join("●" * account["sessions"]),
        )
    return table


def _used(window: Json | None) -> float:
    return float(window["used"]) if window else 0.0


def _bar(used: float, colour: str) -> Text:
    full = min(round(used * BAR_CELLS), BAR_CELLS)
    return Text.assemble(("█" * full, colour), ("░" * (BAR_CELLS - full), "dim"), f" {used:4.0%}")


def _sessions(sessions: Sequence[Json], progress: Mapping[str, str]) -> Table:
    table = _table(("session", 7), ("account", 14), ("state", 9), ("calls", 5), ("", None))
    for session in sessions:
        name, to = Path(session["folder"]).name, session["moving_to"]
        staying = session["reason"] not in ("fine", "starting") and not to
        table.add_row(
            name,
            session["account"] + (f" → {to}" if to not in (None, session["account"]) else ""),
            _coloured(session["state"]),
            progress[name],
            Text(f"waits: {session['reason']}" if staying else "", "dim"),
        )
    return table


def _newest_that_fit(console: Console, decisions: Sequence[Decision], room: int) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(width=7)
    table.add_column(width=16)
    for name, kind, why in decisions:
        table.add_row(name, _coloured(kind), Text(why))
    if len(decisions) > 1 and len(console.render_lines(table)) > room:
        return _newest_that_fit(console, decisions[1:], room)
    return table
