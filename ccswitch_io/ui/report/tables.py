"""The tables that the terminal and the page share."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from ccswitch_core.actions import MoveKind
from ccswitch_core.units import MINUTE, SECOND, percent, span
from ccswitch_io.history import times
from ccswitch_io.history.report import Report
from ccswitch_io.history.report_moves import REPEATERS_KEPT
from ccswitch_io.history.report_series import Series
from ccswitch_io.history.report_shares import largest_first
from ccswitch_io.history.report_stops import CAUSES
from ccswitch_io.ui import output

_POINTS = "A point is 1% of the 5-hour window of a size-1 account."


class Table(NamedTuple):
    heading: str
    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


def tables(report: Report, most: int) -> list[Table]:
    """One that has a row for each session, project or move shows `most` of them."""
    found = (
        _accounts(report),
        _pools(report),
        _stopped(report),
        _projects(report, most),
        _sessions(report, most),
        _kinds(report),
        _moves(report, most),
        _healed(report),
    )
    return [table for table in found if table.rows]


def when(at_ms: int) -> str:
    return times.local(at_ms, "%b %d %H:%M")


def minutes(ms: int) -> str:
    return _tenths(ms / MINUTE)


def points(bp: float) -> str:
    return _tenths(bp / 100)


def _tenths(value: float) -> str:
    return "<0.1" if 0 < value < 0.1 else f"{value:.1f}"


def _seconds(ms: float | None) -> str:
    return "-" if ms is None else f"{ms / SECOND:.1f}s" if ms < MINUTE else span(round(ms))


def _accounts(report: Report) -> Table:
    rows = [
        (
            name,
            _peak(usage.five_hour),
            _peak(usage.week),
            str(usage.walls),
            span(usage.unread_ms) if usage.unread_ms >= MINUTE else "-",
        )
        for name, usage in report.accounts.items()
    ]
    return Table("Accounts", ("account", "peak 5-hour", "peak week", "walls", "not read for"), rows)


def _peak(series: Series) -> str:
    peak = series.peak
    return f"{percent(peak[1]):>4} {when(peak[0])}" if peak else "no reading"


def _pools(report: Report) -> Table:
    rows = [
        (
            pool or "(no pool)",
            str(stops.walls),
            str(stops.walls_with_room),
            minutes(stops.ms.total()),
            minutes(stops.with_room_ms.total()),
            points(report.shares.by_pool[pool]),
            ", ".join(sorted(report.pool_accounts[pool])) or "-",
        )
        for pool in report.pools
        for stops in [report.pool_stops[pool]]
    ]
    titles = ("pool", "walls", "with room", "minutes stopped", "with room", "est. points")
    note = "Only an account of a session's own pool counts as room."
    return Table("Pools", (*titles, "accounts"), rows, note)


def _stopped(report: Report) -> Table:
    stops = report.stops
    rows = [
        (cause, minutes(stops.ms[cause]), minutes(stops.with_room_ms[cause]))
        for cause in CAUSES
        if stops.ms[cause]
    ]
    return Table("Time stopped", ("stopped", "minutes", "with room elsewhere"), rows)


def _projects(report: Report, most: int) -> Table:
    found = [(output.short_path(f), bp) for f, bp in largest_first(report.shares.by_project)]
    note = (
        "Each rise in an account's use is shared among the sessions that had a reply just then, "
        f"so use from elsewhere at the same time counts as theirs. {_POINTS}"
    )
    rows = _shares(report, found, most)
    return Table("Use by project (an estimate)", ("points", "share", "project"), rows, note)


def _sessions(report: Report, most: int) -> Table:
    shares = report.shares
    found = [(shares.sessions[name].label, bp) for name, bp in largest_first(shares.by_session)]
    rows = _shares(report, found, most) if found else []
    return Table("Use by session (an estimate)", ("points", "share", "session"), rows)


def _shares(report: Report, found: list[tuple[str, float]], most: int) -> list[Sequence[str]]:
    shares, rest = report.shares, found[most:]
    others = (f"({len(rest)} more)", sum(bp for _, bp in rest))
    rows = [*found[:most], others, ("(elsewhere, or not known)", shares.unattributed_bp)]
    return [(points(bp), f"{bp / shares.total_bp:.0%}", name) for name, bp in rows if bp]


def _kinds(report: Report) -> Table:
    each, failed = report.moves.each, report.moves.failed
    rows = []
    for kind in MoveKind:
        made = [move for move in each if move.kind is kind]
        starts = [move.start_ms for move in made]
        replies = [move.reply_ms for move in made if move.reply_ms is not None]
        took = (_seconds(median(ms) if ms else None) for ms in (starts, replies))
        recache = points(sum(move.recache_bp for move in made))
        if made or failed[kind]:
            rows.append((kind, str(len(made)), str(failed[kind]), *took, recache))
    titles = ("move", "made", "failed", "to start", "to reply", "est. points")
    note = "Times are medians, from the decision. The points go on caching contexts again."
    return Table("Moves", titles, rows, note)


def _moves(report: Report, most: int) -> Table:
    each = report.moves.each
    rows = [
        (
            when(move.chosen_ms),
            move.kind,
            f"{move.account} → {move.to}",
            _seconds(move.start_ms),
            _seconds(move.reply_ms),
            points(move.recache_bp),
            move.label,
        )
        for move in each[-most:]
    ]
    titles = ("at", "move", "accounts", "to start", "to reply", "est. points", "session")
    note = f"The latest {most} of {len(each)}; --json has them all." * (len(each) > most)
    return Table("What each move cost", titles, rows, note)


def _healed(report: Report) -> Table:
    rows = [
        (", ".join(f"{count} {kind}" for kind, count in each.heals.items()), each.label)
        for each in report.moves.repeaters[:REPEATERS_KEPT]
    ]
    return Table("Healed more than once", ("heals", "session"), rows)
