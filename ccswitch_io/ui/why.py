"""What `why` prints."""

from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from ccswitch_core.units import FULL, percent
from ccswitch_io.errors import Exit
from ccswitch_io.history import times, why
from ccswitch_io.loop.step import peek
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output


def run(args: Namespace) -> int:
    home = Home.locate()
    if (at_ms := times.parse(args.at, end=True)) is None:
        now = peek(home).state
        found = why.explanation(home.log, args.subject, now.now_ms, now)
    else:
        found = why.explanation(home.log, args.subject, at_ms, None)
    if args.json:
        output.print_json(found)
    else:
        print("\n".join(_as_text(found)))
    return Exit.OK


def _as_text(found: dict[str, Any]) -> Iterator[str]:
    if found["session"]:
        pane = f" in pane {found['pane']}" if found["pane"] else ""
        yield f"Session {found['session']}{pane}, on {found['account']}, at {_local(found['at'])}"
    else:
        yield f"Account {found['account']}, at {_local(found['at'])}"
    yield output.wrapped(found["verdict"])
    yield from _ranking(found["ranking"])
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
