"""An explanation as sentences, for a terminal of any width."""

from collections.abc import Iterator
from typing import Any

from ccswitch_core.actions import Force, MoveKind
from ccswitch_core.present.status import AccountStatus
from ccswitch_core.rules.kill_proof import Claim
from ccswitch_io.base.clock import from_rfc3339
from ccswitch_io.history import times
from ccswitch_io.ui import flow, output

Fields = dict[str, Any]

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
# What opens the sentence for each kind of line. Any other is a sentence already.
_OPENINGS = {
    "placed": "Placed",
    MoveKind.DEFERRED_RESTART: "A polite move",
    MoveKind.HARD_SWITCH: "A hard move",
    MoveKind.WALLED_HEAL: "A heal after a wall",
    MoveKind.WEDGE_HEAL: "A heal after an API error",
    MoveKind.AUTH_HEAL: "A heal after a refused token",
    MoveKind.WAKE: "Woken",
    MoveKind.MANUAL_MOVE: "A move that you asked for",
    MoveKind.ADOPT: "Adopted",
    "park": "Parked",
    "stay": "No move",
    "move-failed": "The move failed",
    "restore": "A restore",
    "restore-failed": "The restore failed",
}
_CLOSED = {
    AccountStatus.DISABLED: "disabled",
    AccountStatus.AUTH_FAILED: "without a token that works",
    AccountStatus.NO_TOKEN: "without a token that can be read",
}


def lines(found: Fields, *, now: bool) -> Iterator[str]:
    at = _local(found["at"])
    if found["session"]:
        on = "on" if found["status"] == "live" else "last on"
        yield _heading(f"Session {found['label']}, {on} {found['account']}, at {at}")
    else:
        yield _heading(f"Account {found['account']}, at {at}")
    yield output.wrapped(f"{'Now' if now else 'Then'}: {found['verdict']}.")
    yield from map(output.wrapped, _standing(found))
    yield from _ranking(found["ranking"], found["pool"])
    if found["losses"]:
        yield "\nWhat a move lost or changed"
        yield from map(output.wrapped, found["losses"])
    if found["doubts"]:
        yield from _proof(found["doubts"])
    if move := found["last_move"]:
        yield from _last_move(move, named=not found["session"])
    if past := sorted([*found["decisions"], *found["restores"]], key=lambda line: line["seq"]):
        yield "\nLatest decisions"
        for line in past:
            said = _sentence(line, named=not found["session"])
            yield output.wrapped(f"{_local(line['ts'])}  {said}")


def _heading(text: str) -> str:
    return output.wrapped(text, "", "  ")


def _standing(found: Fields) -> Iterator[str]:
    if found["session"]:
        if found["pool_why"]:
            pool = f"pool {found['pool']}" if found["pool"] else "no pool"
            yield f"It is in {pool}, since {found['pool_why']}."
        yield f"It has {found['priority']} priority."
    elif (pools := found["pools"]) is not None:
        names = " and ".join(f"pool {pool['name']}" for pool in pools) or "no pool"
        alone = any(pool["exclusive"] for pool in pools)
        yield f"It is in {names}{', and serves no other session' * alone}."


def _proof(doubts: dict[str, list[dict[str, str]]]) -> Iterator[str]:
    yield "\nWhat a restart must prove"
    for claim, title in _CLAIMS.items():
        said = [
            f"{doubt['why']} (stops {_MOVES[Force(doubt['stops'])]})" for doubt in doubts[claim]
        ]
        answer = f"not proved: {'; '.join(said)}" if said else "proved"
        yield output.wrapped(f"{title}: {answer}")


def _last_move(move: Fields, *, named: bool) -> Iterator[str]:
    kind = "placement" if move["event"] == "placed" else "move"
    yield f"\nLast {kind}, at {_local(move['ts'])}"
    yield output.wrapped(_sentence(move, named=named))
    yield from _ranking(move["ranking"], move["pool"])


def _sentence(line: Fields, *, named: bool) -> str:
    if opening := _OPENINGS.get(line["event"]):
        subject = f", for {line['label']}" if named and line["label"] else ""
        return f"{opening}{subject}: {line['why']}."
    said: str = line["text"].partition(": ")[2]
    return f"{said[:1].upper()}{said[1:]}."


def _ranking(rows: list[Fields], pool: str | None) -> list[str]:
    """A table where that fits, and otherwise a sentence for each account."""
    cells = [
        (
            str(place),
            row["account"],
            *(_share(row[key]) for key in ("five_hour", "weekly")),
            str(row["sessions"]),
            _share(row["score"]),
            str(_CLOSED.get(row["tier"], row["tier"])),
        )
        for place, row in enumerate(rows, start=1)
    ]
    shown = output.table([("", "account", "5h", "week", "sessions", "score", "tier"), *cells])
    if max(map(flow.width_of, shown)) > output.columns():
        shown = [
            output.wrapped(
                f"{place}. {name} is {tier}: 5h {five_hour}, week {week}, "
                f"{output.counted(int(live), 'session')}, score {score}",
                rest="     ",
            )
            for place, name, five_hour, week, live, score, tier in cells
        ]
    whose = f"The accounts of pool {pool}" if pool else "The accounts"
    return ["", output.wrapped(f"{whose}, best first:"), *shown] if rows else []


def _share(fraction: float | None) -> str:
    return "-" if fraction is None else output.share(fraction)


def _local(ts: str) -> str:
    return times.local(from_rfc3339(ts))
