"""What `why` prints."""

from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from ccswitch_core.actions import Force
from ccswitch_core.evolve import fold
from ccswitch_core.rules.kill_proof import Claim
from ccswitch_core.state import State
from ccswitch_core.units import FULL, percent
from ccswitch_io.errors import Exit
from ccswitch_io.history import naming, times, why
from ccswitch_io.ipc import losses
from ccswitch_io.loop.step import peek
from ccswitch_io.move import look
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output

_CLAIMS = {
    Claim.OURS: "It is ours",
    Claim.COMES_BACK: "It can come back as it is",
    Claim.NOBODY_AT_IT: "Nobody is at it",
    Claim.NOTHING_IN_FLIGHT: "Nothing is in flight",
}
_MOVES = {
    Force.POLITE: "a polite move",
    Force.EARLY: "a polite move",
    Force.URGENT: "all but `move --now`",
    Force.NOW: "all but `move --force`",
    Force.FORCED: "every move",
}


def run(args: Namespace) -> int:
    home = Home.locate()
    if (at_ms := times.parse(args.at, end=True)) is None:
        now = _looked_at(home, args.subject)
        found = why.explanation(home.log, args.subject, now.now_ms, now)
        if session := now.sessions.get(found["session"]):
            launch = launches.folder_of(home, session.id, session.launch.number)
            found["losses"] = losses.of(str(launch))
    else:
        found = why.explanation(home.log, args.subject, at_ms, None)
    if args.json:
        output.print_json(found)
    else:
        print("\n".join(_as_text(found)))
    return Exit.OK


def _looked_at(home: Home, word: str) -> State:
    """The state now, with a fresh look at the terminal of the session that is meant."""
    state = peek(home).state
    if len(meant := naming.candidates(state.sessions.values(), word)) != 1:
        return state
    return fold(state, look.inspect(home, meant[0]))


def _proof(doubts: dict[str, list[dict[str, str]]]) -> Iterator[str]:
    yield "\nWhat a restart must prove"
    for claim, title in _CLAIMS.items():
        said = [
            f"{doubt['why']} (stops {_MOVES[Force(doubt['stops'])]})" for doubt in doubts[claim]
        ]
        answer = f"not proved: {'; '.join(said)}" if said else "proved"
        yield output.wrapped(f"{title}: {answer}")


def _as_text(found: dict[str, Any]) -> Iterator[str]:
    if found["session"]:
        pane = f" in pane {found['pane']}" if found["pane"] else ""
        yield f"Session {found['session']}{pane}, on {found['account']}, at {_local(found['at'])}"
    else:
        yield f"Account {found['account']}, at {_local(found['at'])}"
    yield output.wrapped(found["verdict"])
    yield from _ranking(found["ranking"])
    if found["losses"]:
        yield "\nWhat a move lost or changed"
        yield from map(output.wrapped, found["losses"])
    if found["doubts"]:
        yield from _proof(found["doubts"])
    if move := found["last_move"]:
        kind = "placement" if move["event"] == "placed" else "move"
        yield f"\nLast {kind}, at {_local(move['ts'])}"
        yield output.wrapped(move["text"])
        yield from _ranking(move["ranking"])
    if found["decisions"]:
        yield "\nLatest decisions"
        yield from (output.wrapped(f"{_local(d['ts'])}  {d['text']}") for d in found["decisions"])


def _ranking(rows: list[dict[str, Any]]) -> list[str]:
    cells = [
        (
            str(place),
            row["account"],
            *(_share(row[key]) for key in ("five_hour", "weekly")),
            str(row["sessions"]),
            _share(row["score"]),
            row["tier"],
        )
        for place, row in enumerate(rows, start=1)
    ]
    head = ("", "account", "5h", "week", "sessions", "score", "tier")
    return ["", *output.table([head, *cells])] if rows else []


def _share(fraction: float | None) -> str:
    return "-" if fraction is None else percent(round(fraction * FULL))


def _local(ts: str) -> str:
    return times.local(round(datetime.fromisoformat(ts).timestamp() * 1000))
