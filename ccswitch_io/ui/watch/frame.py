"""One screen of `watch`: a headline, then alerts, pools, accounts, sessions and decisions.

Each part is a function of the fleet's JSON, a width and `room`, the most lines that it may take.
"""

import shutil
from collections.abc import Sequence

from rich.text import Text

from ccswitch_core.units import DAY
from ccswitch_io.base.clock import from_rfc3339
from ccswitch_io.history import times
from ccswitch_io.ui import layout, outlook, status
from ccswitch_io.ui.layout import clipped, plain, wrapped
from ccswitch_io.ui.output import ENDLESS, Json
from ccswitch_io.ui.watch import tables

# Decisions get this many lines before any line is spent on a blank between parts.
_DECISION_LINES = 4
# From this width, the times of decisions have a margin to themselves.
_ROOMY = 70
_OUTLOOK_STYLES = {"lasts": "green", "runs-dry": "yellow", "unknown": "dim"}


def draw(fleet: Json, head: Sequence[Text], width: int, height: int = ENDLESS) -> list[Text]:
    """At most `height` lines, none wider than `width`."""
    room = height - len(head)
    parts = _roomy(fleet, width, room) or _crowded(fleet, width, room)
    lines = [*head, *(line for part in parts for line in part)]
    return [clipped(line, width) for line in lines[:height]]


def text(fleet: Json) -> str:
    """One plain frame with every session. In a pipe it is 120 columns wide, or COLUMNS."""
    width = shutil.get_terminal_size((120, 0)).columns
    return layout.finished(*draw(fleet, [headline(fleet, width)], width))


def _roomy(fleet: Json, width: int, room: int) -> list[list[Text]]:
    """Every part in full, after a blank line. Empty if they would not fit."""
    if len(fleet["accounts"]) + len(fleet["sessions"]) > room:
        return []
    upper = [
        part(fleet, width, ENDLESS) for part in (_alerts, _pools, tables.accounts, tables.sessions)
    ]
    recent = _decisions(fleet, width, ENDLESS)
    left = room - sum(len(part) + 1 for part in upper if part) - bool(recent)
    if left < min(len(recent), _DECISION_LINES):
        return []
    recent = recent if len(recent) <= left else _decisions(fleet, width, left)
    return [[Text(), *part] for part in (*upper, recent) if part]


def _crowded(fleet: Json, width: int, room: int) -> list[list[Text]]:
    """Each part has a share of the lines, and passes on those that it does not use."""
    for_pools, for_accounts = len(_pools(fleet, width, ENDLESS)), 1 + len(fleet["accounts"])
    for_sessions = 1 + len(fleet["sessions"]) + len(fleet["lost"]) + bool(fleet["lost"])
    for_recent = min(_DECISION_LINES if fleet["decisions"] else 0, room // 6)
    spare = room - for_pools - for_accounts - for_sessions - for_recent
    alerts = _alerts(fleet, width, max(spare, room // 5, 1))
    pools = _pools(fleet, width, max(for_pools + spare - len(alerts), room // 6, 1))
    both = room - len(alerts) - len(pools) - for_recent
    accounts = tables.accounts(fleet, width, max(both - for_sessions, (both + 1) // 2))
    sessions = tables.sessions(fleet, width, both - len(accounts))
    left = room - len(alerts) - len(pools) - len(accounts) - len(sessions)
    return [alerts, pools, accounts, sessions, _decisions(fleet, width, left)]


def headline(fleet: Json, width: int, hint: str = "") -> Text:
    """The forecast and the tick, with the clock and `hint` in the corner if there is room."""
    name, tick = plain("ccswitch", "bold"), _tick(fleet)
    full, brief = (_fleet_forecast(fleet, with_length=each) for each in (True, False))
    clock = f"{times.local(from_rfc3339(fleet['now']), '%H:%M:%S')}{hint and '  '}{hint}"
    for facts, corner in (
        ((name, full, tick), clock),
        ((name, brief, tick), clock),
        ((name, brief, tick), hint),
        ((brief, tick), hint),
    ):
        line = plain(layout.DOT, "dim").join(fact for fact in facts if fact)
        if (space := width - line.cell_len - len(corner)) > 1:
            return line + Text(" " * space) + plain(corner, "dim")
    return line


def _tick(fleet: Json) -> Text:
    if not fleet["last_tick"]:
        return plain("no tick yet", "yellow")
    ago = status.between(fleet["last_tick"], fleet["now"])
    return plain(f"tick {ago} ago", "bold red" if fleet["tick_stopped"] else "")


def _fleet_forecast(fleet: Json, *, with_length: bool) -> Text:
    """Empty if there are pools, since room in one pool is of no use to another."""
    if fleet["pools"] or not fleet["accounts"]:
        return Text()
    return _forecast(fleet["forecast"][0], with_length=with_length)


def _forecast(forecast: Json, *, with_length: bool = True) -> Text:
    style = _OUTLOOK_STYLES.get(forecast["state"], "bold red")
    return plain(outlook.briefly(forecast, with_length=with_length), style)


def _pools(fleet: Json, width: int, room: int) -> list[Text]:
    """On a short screen the accounts are left out, and then the pools that last longest."""
    lines = []
    for pool, forecast in zip(fleet["pools"], fleet["forecast"], strict=False):
        accounts = f" ({', '.join(pool['accounts'])})" if pool["accounts"] else ""
        lines += wrapped(_pool(forecast) + plain(accounts, "dim"), width)
    if len(lines) <= room:
        return lines
    pools = sorted(fleet["forecast"], key=lambda pool: (pool["dry_in_s"] is None, pool["dry_in_s"]))
    shown = pools if len(pools) <= room else pools[: max(room - 1, 1)]
    lines = [_pool(pool) for pool in shown]
    if left := len(pools) - len(shown):
        lines.append(plain(f"+{left} more; see: ccswitch watch --once", "dim"))
    return lines[:room]


def _pool(forecast: Json) -> Text:
    name = f"pool {forecast['pool']}: " if forecast["pool"] else "outside pools: "
    return plain(name, "bold") + _forecast(forecast)


def _alerts(fleet: Json, width: int, room: int) -> list[Text]:
    """As many as fit whole, and a count of the rest."""
    messages = [alert["message"] for alert in fleet["alerts"]] + [status.PAUSED] * fleet["paused"]
    mark = plain("! ", "bold red")
    each = [wrapped(plain(message, "yellow"), width, mark) for message in messages]
    if sum(map(len, each)) <= room:
        return [line for lines in each for line in lines]
    room -= len(each) > 1
    shown = _cut(each.pop(0), room, width) if room else []
    while each and len(shown) + len(each[0]) <= room:
        shown += each.pop(0)
    more = mark + plain(f"+{len(each)} more; see: ccswitch status", "yellow")
    return [*shown, more] if each else shown


def _decisions(fleet: Json, width: int, room: int) -> list[Text]:
    """The newest that fit, oldest first. An alert that is still open is not said twice."""
    lines: list[Text] = []
    passed_over = {None, *(alert["message"] for alert in fleet["alerts"])}
    for decision in reversed(fleet["decisions"] if room > 1 else []):
        new = [] if decision["text"] in passed_over else _decision(decision, fleet["now"], width)
        if len(new) + len(lines) >= room:
            lines = lines or _cut(new, room - 1, width)
            break
        lines = new + lines
    return [plain("latest decisions", "dim"), *lines] if lines else []


def _decision(decision: Json, now: str, width: int) -> list[Text]:
    when, text, label = _when(decision["ts"], now), decision["text"], decision["label"]
    said = plain(text)
    if label and text.startswith(label):
        verb, colon, rest = text.removeprefix(label).partition(":")
        style = f"bold {layout.STYLES.get(decision['event'], '')}"
        said = plain(label + verb + colon, style) + plain(rest)
    return wrapped(said, width, when, " " * (len(when) if when and width >= _ROOMY else 2))


def _when(timestamp: str | None, now: str) -> Text:
    if timestamp is None:
        return Text()
    at_ms = from_rfc3339(timestamp)
    form = "%H:%M:%S" if from_rfc3339(now) - at_ms < DAY else "%b %d"
    return plain(f"{times.local(at_ms, form):9}", "dim")


def _cut(lines: list[Text], room: int, width: int) -> list[Text]:
    if len(lines) <= room:
        return lines
    return [*lines[: room - 1], clipped(lines[room - 1] + Text("…"), width)]
