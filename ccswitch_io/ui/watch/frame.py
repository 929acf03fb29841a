"""One screen of `watch`: shares the lines out among its parts."""

from collections.abc import Callable, Sequence

from rich.text import Text

from ccswitch_core.units import SECOND, span
from ccswitch_io.history import times
from ccswitch_io.ui.watch import accounts, notices, sessions, words
from ccswitch_io.ui.watch.layout import clipped, plain
from ccswitch_io.ui.watch.overview import Json

ENDLESS = 100_000
Part = Callable[[Json, int, int], list[Text]]
_PARTS: tuple[Part, ...] = (notices.alerts, accounts.section, sessions.section, notices.decisions)
# The latest decisions are a tail, and so ask for no more than this before blank lines are spent.
_DECISION_LINES = 4


def draw(fleet: Json, head: Sequence[Text], width: int, height: int = ENDLESS) -> list[Text]:
    """At most `height` lines, none wider than `width`."""
    room = height - len(head)
    *upper, recent = parts = [part(fleet, width, ENDLESS) for part in _PARTS]
    gaps = sum(map(bool, parts))
    left = room - gaps - sum(map(len, upper))
    if left >= min(len(recent), _DECISION_LINES):
        parts = [[Text(), *p] for p in (*upper, notices.decisions(fleet, width, left)) if p]
    else:
        parts = _crowded(fleet, width, room, [len(part) for part in parts])
    lines = [*head, *(line for part in parts for line in part)]
    return [clipped(line, width) for line in lines[:height]]


def _crowded(fleet: Json, width: int, room: int, wanted: Sequence[int]) -> list[list[Text]]:
    """Each part has a share, and passes on what it does not use."""
    _, for_accounts, for_sessions, for_recent = wanted
    for_recent = min(for_recent, _DECISION_LINES, room // 6)
    spare = room - for_accounts - for_sessions - for_recent
    alerts = notices.alerts(fleet, width, max(spare, room // 6, 1))
    tables = room - len(alerts) - for_recent
    above = accounts.section(fleet, width, max(tables - for_sessions, (tables + 1) // 2))
    below = sessions.section(fleet, width, tables - len(above))
    left = room - len(alerts) - len(above) - len(below)
    return [alerts, above, below, notices.decisions(fleet, width, left)]


def headline(fleet: Json, width: int, hint: str = "") -> Text:
    now_ms = words.ms(fleet["now"])
    facts = [plain("ccswitch", "bold"), _dry(fleet), _tick(fleet, now_ms)]
    line = plain(" · ", "dim").join(fact for fact in facts if fact)
    corner = plain(f"{times.local(now_ms, '%H:%M:%S')}{hint and '  '}{hint}", "dim")
    space = width - line.cell_len - corner.cell_len
    return line + Text(" " * space) + corner if space > 1 else line


def _dry(fleet: Json) -> Text:
    seconds = fleet["dry_in_s"]
    if seconds == 0:
        return plain("the fleet is dry", "bold red")
    if seconds is not None:
        return plain(f"runs dry in {span(seconds * SECOND)} at this burn", "yellow")
    states = {account["state"] for account in fleet["accounts"]}
    if "unknown" in states:
        return plain("outlook unknown", "dim")
    return (
        plain("room lasts at this burn", "green") if states & {"ready", "warm", "hot"} else Text()
    )


def _tick(fleet: Json, now_ms: int) -> Text:
    if not fleet["last_tick"]:
        return plain("no tick yet", "yellow")
    ago = span(now_ms - words.ms(fleet["last_tick"]))
    return plain(f"tick {ago} ago", "bold red" if fleet["tick_stopped"] else "")
