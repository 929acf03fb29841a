"""One screen of `watch`: shares the lines out among its parts."""

from collections.abc import Callable, Sequence

from rich.text import Text

from ccswitch_core.units import span
from ccswitch_io.base.clock import from_rfc3339
from ccswitch_io.history import times
from ccswitch_io.ui.flow import ENDLESS
from ccswitch_io.ui.watch import accounts, forecast, notices, sessions
from ccswitch_io.ui.watch.layout import clipped, plain
from ccswitch_io.ui.watch.overview import Json

Part = Callable[[Json, int, int], list[Text]]
_PARTS: tuple[Part, ...] = (
    notices.alerts,
    forecast.of_pools,
    accounts.section,
    sessions.section,
    notices.decisions,
)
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
    _, for_pools, for_accounts, _, for_recent = wanted
    for_sessions = sessions.lines_needed(fleet)
    for_recent = min(for_recent, _DECISION_LINES, room // 6)
    spare = room - for_pools - for_accounts - for_sessions - for_recent
    alerts = notices.alerts(fleet, width, max(spare, room // 5, 1))
    pools = forecast.of_pools(fleet, width, max(for_pools + spare - len(alerts), room // 6, 1))
    tables = room - len(alerts) - len(pools) - for_recent
    above = accounts.section(fleet, width, max(tables - for_sessions, (tables + 1) // 2))
    below = sessions.section(fleet, width, tables - len(above))
    left = room - len(alerts) - len(pools) - len(above) - len(below)
    return [alerts, pools, above, below, notices.decisions(fleet, width, left)]


def headline(fleet: Json, width: int, hint: str = "") -> Text:
    """The fullest wording that fits."""
    now_ms = from_rfc3339(fleet["now"])
    name, tick = plain("ccswitch", "bold"), _tick(fleet, now_ms)
    full, brief = (forecast.of_fleet(fleet, brief=each) for each in (False, True))
    clock = f"{times.local(now_ms, '%H:%M:%S')}{hint and '  '}{hint}"
    for facts, corner in (
        ((name, full, tick), clock),
        ((name, brief, tick), clock),
        ((name, brief, tick), hint),
        ((brief, tick), hint),
    ):
        line = plain(" · ", "dim").join(fact for fact in facts if fact)
        if (space := width - line.cell_len - len(corner)) > 1:
            return line + Text(" " * space) + plain(corner, "dim")
    return line


def _tick(fleet: Json, now_ms: int) -> Text:
    if not fleet["last_tick"]:
        return plain("no tick yet", "yellow")
    ago = span(now_ms - from_rfc3339(fleet["last_tick"]))
    return plain(f"tick {ago} ago", "bold red" if fleet["tick_stopped"] else "")
