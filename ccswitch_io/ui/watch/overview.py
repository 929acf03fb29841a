"""All that `watch` knows, as the object that `--json` prints. The screen is drawn from it."""

from collections import deque
from collections.abc import Iterable, Iterator

from ccswitch_core.actions import Notify, Reason, Resolve, Stay
from ccswitch_core.assess import burn
from ccswitch_core.state import State
from ccswitch_core.units import FULL, SECOND
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.history import lines, naming, timeline
from ccswitch_io.history.timeline import Item
from ccswitch_io.ipc import ticks
from ccswitch_io.store import codec
from ccswitch_io.store.home import Home
from ccswitch_io.ui import outlook, status
from ccswitch_io.ui.output import Json as Json

# How many decisions a live view keeps, and how many a single frame has.
BACKLOG, DECISIONS_ONCE = 40, 10


class Watcher:
    """Follows the log, so that each look reads only the decisions that are new."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._follower = timeline.Follower(home.log, BACKLOG)
        self._decisions: deque[Item] = deque(maxlen=BACKLOG)

    def look(self) -> Json:
        state = status.current(self._home)
        news = list(filter(is_worth_showing, self._follower.news()))
        self._decisions.extend(timeline.labelled(news, self._home.log, state))
        return of(state, self._decisions, ticks.asleep_ms(str(self._home.state)))


def once(home: Home) -> Json:
    fleet = Watcher(home).look()
    return fleet | {"decisions": fleet["decisions"][-DECISIONS_ONCE:]}


def of(state: State, items: Iterable[Item], asleep_ms: int = 0) -> Json:
    """The status, with burn and these decisions added."""
    fleet = status.as_json(state, asleep_ms)
    note = status.tick_note(fleet)
    for account in fleet["accounts"]:
        name = account["name"]
        account["burn_per_hour"] = burn.as_shown(state, name) / FULL
        account["line_in_s"] = _seconds(burn.until_next_line(state, name))
    for pool, forecast in zip(fleet["pools"], fleet["forecast"], strict=False):
        pool["dry_in_s"] = forecast["dry_in_s"]
    everything = [*state.policy.accounts]
    whole = outlook.of_accounts(state, everything) if fleet["pools"] else fleet["forecast"][0]
    return fleet | {
        "alerts": [*([{"key": "tick", "message": note}] if note else []), *fleet["alerts"]],
        "dry_in_s": whole["dry_in_s"],
        "decisions": list(decisions(state, items)),
    }


def is_worth_showing(item: Item) -> bool:
    return not (isinstance(item.entry, Stay) and item.entry.reason is Reason.FINE)


def _seconds(ms: int | None) -> int | None:
    return None if ms is None else ms // SECOND


def decisions(state: State, items: Iterable[Item]) -> Iterator[Json]:
    told: dict[str, str] = {}
    for item in items:
        entry, name = item.entry, lines.session_of(item.entry)
        label = session.label if (session := naming.known(name, state)) else item.label
        text = lines.sentence(entry, label)
        if isinstance(entry, Notify):
            told[entry.key] = entry.message
        if isinstance(entry, Resolve) and entry.key in told:
            text = f"no longer so: {told[entry.key]}"
        yield {
            "seq": item.seq,
            "ts": rfc3339(item.at_ms),
            "event": codec.tag(entry),
            "session": name,
            "label": label,
            "why": item.line.partition(": ")[2],
            "text": text,
        }
