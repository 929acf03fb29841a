"""The parts of the screen that are sentences: alerts, and the latest decisions."""

from rich.text import Text

from ccswitch_core.units import DAY
from ccswitch_io.history import times
from ccswitch_io.ui.watch import sessions, words
from ccswitch_io.ui.watch.layout import clipped, hanging, plain
from ccswitch_io.ui.watch.overview import Json

PAUSED = "moves are paused; to allow them: ccswitch resume"
# With fewer lines than this, three decisions cut short say more than one in full.
_ROOM_TO_WRAP = 5


def alerts(fleet: Json, width: int, room: int) -> list[Text]:
    messages = [alert["message"] for alert in fleet["alerts"]] + [PAUSED] * fleet["paused"]
    mark = plain("!", "bold red")
    lines = [line for message in messages for line in hanging(mark, message, width, 2, "yellow")]
    if len(lines) <= room:
        return lines
    shown = messages if len(messages) <= room else messages[: max(room - 1, 0)]
    lines = [mark + plain(f" {message}", "yellow") for message in shown]
    if left := len(messages) - len(shown):
        lines.append(mark + plain(f" +{left} more; to read them all: ccswitch status", "yellow"))
    return lines


def decisions(fleet: Json, width: int, room: int) -> list[Text]:
    """The newest that fit, oldest first."""
    names = {session["id"]: sessions.name(session) for session in fleet["sessions"]}
    lines: list[Text] = []
    for decision in reversed(fleet["decisions"]):
        when = _when(decision["ts"], fleet["now"])
        who = clipped(plain(names.get(decision["session"], decision["session"]) or "", "bold"), 16)
        lead = Text.assemble(when, words.coloured(decision["event"]), " " if who else "", who, ":")
        new = hanging(lead, decision["why"], width, max(len(when), 2))
        if room < _ROOM_TO_WRAP or (len(new) >= room and not lines):
            new = [lead + plain(f" {decision['why']}")]
        if len(new) + len(lines) >= room:
            break
        lines = new + lines
    return [plain("latest decisions", "dim"), *lines] if lines else []


def _when(timestamp: str | None, now: str) -> Text:
    if timestamp is None:
        return Text()
    at_ms = words.ms(timestamp)
    layout = "%H:%M:%S" if words.ms(now) - at_ms < DAY else "%b %d"
    return plain(f"{times.local(at_ms, layout):9}", "dim")
