"""The parts of the screen that are sentences: alerts, and the latest decisions."""

from rich.text import Text

from ccswitch_core.units import DAY
from ccswitch_io.base.clock import from_rfc3339
from ccswitch_io.history import times
from ccswitch_io.ui import status
from ccswitch_io.ui.watch import words
from ccswitch_io.ui.watch.layout import clipped, hanging, plain
from ccswitch_io.ui.watch.overview import Json

# From this width, the times have a margin to themselves.
_ROOMY = 70


def alerts(fleet: Json, width: int, room: int) -> list[Text]:
    """As many as fit whole, and a count of the rest."""
    messages = [alert["message"] for alert in fleet["alerts"]] + [status.PAUSED] * fleet["paused"]
    mark = plain("!", "bold red")
    each = [hanging(mark, message, width, 2, "yellow") for message in messages]
    if sum(map(len, each)) <= room:
        return [line for lines in each for line in lines]
    room -= len(each) > 1
    shown = _cut(each.pop(0), room, width) if room else []
    while each and len(shown) + len(each[0]) <= room:
        shown += each.pop(0)
    more = mark + plain(f" +{len(each)} more; see: ccswitch status", "yellow")
    return [*shown, more] if each else shown


def decisions(fleet: Json, width: int, room: int) -> list[Text]:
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
    indent = when.cell_len + 1 if when and width >= _ROOMY else 2
    if not (label and text.startswith(label)):
        return hanging(when, text, width, indent)
    subject, colon, said = text.removeprefix(label).partition(":")
    style = f"bold {words.style(decision['event'])}"
    *above, last = hanging(when, label + subject + colon, width, indent, style)
    return [*above, *hanging(last, said, width, indent)]


def _cut(lines: list[Text], room: int, width: int) -> list[Text]:
    if len(lines) <= room:
        return lines
    return [*lines[: room - 1], clipped(lines[room - 1] + Text("…"), width)]


def _when(timestamp: str | None, now: str) -> Text:
    if timestamp is None:
        return Text()
    at_ms = from_rfc3339(timestamp)
    layout = "%H:%M:%S" if from_rfc3339(now) - at_ms < DAY else "%b %d"
    return plain(f"{times.local(at_ms, layout):8}", "dim")
