"""`ccswitch why`: an explanation as JSON, or as sentences for a terminal of any width."""

from collections.abc import Iterator

from ccswitch_core.actions import Force, MoveKind, Reason
from ccswitch_core.evolve import fold
from ccswitch_core.present.status import AccountStatus
from ccswitch_core.rules.kill_proof import Claim
from ccswitch_core.state import State
from ccswitch_io.base.clock import from_rfc3339
from ccswitch_io.history import naming, times, why
from ccswitch_io.hook import resumed
from ccswitch_io.loop.step import peek
from ccswitch_io.move import look
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output
from ccswitch_io.ui.output import Json

_CLAIMS = {
    Claim.OURS: "it is ours",
    Claim.COMES_BACK: "it can come back as it is",
    Claim.NOBODY_AT_IT: "nobody is at it",
    Claim.NOTHING_IN_FLIGHT: "nothing is in flight",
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
# The tiers whose name in the JSON is not how a person would put it.
_TIERS: dict[str, str] = {
    "refused": "capped",
    AccountStatus.AUTH_FAILED: "without a token that works",
    AccountStatus.NO_TOKEN: "without a token that can be read",
}


def run(home: Home, word: str, at: str | None, *, everything: bool, as_json: bool) -> None:
    if (at_ms := times.parse(at, end=True)) is None:
        now = _looked_at(home, word)
        found = why.explanation(home.log, word, now.now_ms, now)
        if session := now.sessions.get(found["session"]):
            launch = launches.folder_of(home, session.launch)
            found["losses"] = resumed.losses(launch)
    else:
        found = why.explanation(home.log, word, at_ms, None)
    if as_json:
        output.print_json(found)
    else:
        print("\n".join(_lines(found, now=at_ms is None, everything=everything)))


def _looked_at(home: Home, word: str) -> State:
    """The state now, with a fresh look at the terminal of the session that is meant."""
    state = peek(home).state
    if len(meant := naming.candidates(state.sessions.values(), word)) != 1:
        return state
    return fold(state, look.inspect(home, meant[0], writes=False))


def _lines(found: Json, *, now: bool, everything: bool) -> Iterator[str]:
    """For a live session, the ranking, the proof and past decisions are only in `everything`."""
    brief, named = found["status"] == "live" and not everything, not found["session"]
    on = "on" if found["status"] == "live" else "last on"
    subject = "Account" if named else f"Session {found['label']}, {on}"
    yield output.wrapped(f"{subject} {found['account']}, at {_local(found['at'])}", "", "  ")
    yield output.wrapped(f"{'Now' if now else 'Then'}: {found['verdict']}.")
    yield from map(output.wrapped, _in_brief(found) if brief else _standing(found))
    if not brief:
        yield from _ranking(found["ranking"], found["pool"])
    if found["losses"]:
        yield "\nWhat a move dropped or changed"
        yield from map(output.wrapped, found["losses"])
    if brief:
        yield output.wrapped("For the ranking and past decisions, add --all.", "", "  ")
        return
    if found["doubts"]:
        yield "\nWhat a restart must prove"
        yield from map(output.wrapped, _proof(found["doubts"]))
    if move := found["last_move"]:
        kind = "placement" if move["event"] == "placed" else "move"
        yield f"\nLast {kind}, at {_local(move['ts'])}"
        yield output.wrapped(_sentence(move, named=named))
        yield from _ranking(move["ranking"], move["pool"])
    if past := sorted([*found["decisions"], *found["restores"]], key=lambda line: line["seq"]):
        yield "\nLatest decisions"
        for line in past:
            yield output.wrapped(f"{_local(line['ts'])}  {_sentence(line, named=named)}")


def _in_brief(found: Json) -> Iterator[str]:
    """A live session's obstacles that its verdict has not named, and how it came to its account."""
    obstacles = [each for claim in found["doubts"].values() for each in claim]
    # The log has a look at a terminal only just before a move, so its absence says nothing.
    obstacles = [each for each in obstacles if each["reason"] != Reason.NOT_LOOKED_AT]
    untold = [each for each in obstacles if each["why"] not in found["verdict"]]
    yield from (_capitalised(o["why"]) for o in untold if o["reason"] == Reason.UNMOVABLE)
    if passing := [each["why"] for each in untold if each["reason"] != Reason.UNMOVABLE]:
        yield f"A move would have to wait: {'; '.join(passing)}."
    if move := found["last_move"]:
        yield f"{_local(move['ts'])}  {_sentence(move, named=False)}"


def _standing(found: Json) -> Iterator[str]:
    """The pool and priority of a session, or the pools of an account."""
    if found["session"]:
        if found["pool_why"]:
            pool = f"pool {found['pool']}" if found["pool"] else "no pool"
            yield f"It is in {pool}, since {found['pool_why']}."
        yield f"It has {found['priority']} priority."
    elif (pools := found["pools"]) is not None:
        names = " and ".join(f"pool {pool['name']}" for pool in pools) or "no pool"
        alone = any(pool["exclusive"] for pool in pools)
        yield f"It is in {names}{', and serves no other session' * alone}."


def _proof(obstacles: dict[str, list[Json]]) -> Iterator[str]:
    """Each claim that is proved, and in place of any other claim, its obstacles."""
    for claim, proved in _CLAIMS.items():
        if not obstacles[claim]:
            yield f"Proved: {proved}."
        for each in obstacles[claim]:
            yield f"{_capitalised(each['why'])} That stops {_MOVES[Force(each['stops'])]}."


def _sentence(decision: Json, *, named: bool) -> str:
    """A line of the log with no tag in it. With `named`, it says which session it is about."""
    if opening := _OPENINGS.get(decision["event"]):
        subject = f", for {decision['label']}" if named and decision["label"] else ""
        return f"{opening}{subject}: {decision['why']}."
    return _capitalised(decision["text"].partition(": ")[2])


def _capitalised(said: str) -> str:
    return f"{said[:1].upper()}{said[1:]}."


def _ranking(ranking: list[Json], pool: str | None) -> list[str]:
    rows = [
        (
            f"{place}. {row['account']}",
            *(_share(row[key]) for key in ("five_hour", "weekly")),
            str(row["sessions"]),
            "-" if row["score"] is None else str(round(100 * row["score"])),
            _TIERS.get(row["tier"], str(row["tier"])),
        )
        for place, row in enumerate(ranking, start=1)
    ]
    table = output.table(rows, titles=("account", "5h", "week", "sessions", "score", ""))
    whose = f"The accounts of pool {pool}" if pool else "The accounts"
    heading = output.wrapped(f"{whose}, best first (a lower score is better):")
    return ["", heading, *table] if rows else []


def _share(fraction: float | None) -> str:
    return "-" if fraction is None else output.share(fraction)


def _local(ts: str) -> str:
    return times.local(from_rfc3339(ts))
