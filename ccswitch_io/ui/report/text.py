"""A report in words: the sentences and tables that the terminal and the page share."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from ccswitch_core.actions import MoveKind
from ccswitch_core.fold import learning
from ccswitch_core.state import State
from ccswitch_core.units import MINUTE, SECOND, percent, span
from ccswitch_io.history import times
from ccswitch_io.history.report import GOAL_BP, Report
from ccswitch_io.history.report_moves import REPEATERS_KEPT
from ccswitch_io.history.report_stops import CAUSES
from ccswitch_io.history.report_usage import Series, largest_first
from ccswitch_io.ui import output
from ccswitch_io.ui.report.answers import answers, when

ROWS_SHOWN = 10
_POINTS = "A point is 1% of the 5-hour window of a size-1 account."


class Table(NamedTuple):
    heading: str
    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


def as_text(report: Report, *, costs: bool) -> list[str]:
    """`costs` adds what each move took, and what caching a context again has been found to cost."""
    shown = [output.wrapped(title(report), "", "  ")]
    for sentence, details in answers(report, ROWS_SHOWN):
        shown += ["", output.wrapped(sentence, "", "  ")]
        shown += [output.wrapped(line, "  ", "    ") for line in details]
    if said := sentences(report, costs=costs):
        shown += ["", *(output.wrapped(line, "", "  ") for line in said)]
    for table in tables(report, ROWS_SHOWN, costs=costs):
        shown += ["", table.heading, *output.table(table.rows, titles=table.titles)]
        shown += [output.wrapped(table.note, rest="  ")] if table.note else []
    return shown


def title(report: Report) -> str:
    from_ms, layout = report.from_ms or report.since_ms, "%Y-%m-%d %H:%M"
    length = span(report.until_ms - from_ms)
    start, end = times.local(from_ms, layout), times.local(report.until_ms, f"{layout} %Z")
    begins = ", from the start of the log" if from_ms > report.since_ms else ""
    return f"{start} to {end} ({length}{begins})"


def sentences(report: Report, *, costs: bool) -> list[str]:
    """What else the report found."""
    if report.from_ms is None:
        return []
    always = _walls(report), _peaks(report), _moves(report)
    on_request = [_recached(report), _learned(report.closing)] if costs else []
    return [*always, *on_request, *_losses(report), *_blind_spots(report)]


def _peaks(report: Report) -> str:
    goal = percent(GOAL_BP)
    if report.peak is None:
        return f"No 5-hour window was read, so whether the fleet stayed under {goal} is not known."
    used_bp, at_ms, name = report.peak
    peak = f"{name} peaked at {percent(used_bp)} on {when(at_ms)}"
    if not report.stayed_under:
        return f"The fleet did not stay under {goal}: {peak}."
    partial = any(usage.unread_ms >= MINUTE for usage in report.accounts.values())
    return f"The fleet stayed under {goal}{', as far as it was read' * partial}: {peak}."


def _walls(report: Report) -> str:
    stops, walls = report.stops, "No walls."
    if stops.walls:
        count = output.counted(stops.walls, "wall")
        walls = f"{count}, {stops.walls_with_room} while another account had room."
    if not stops.ms.total():
        return f"{walls} No session was stopped."
    return (
        f"{walls} Sessions were stopped for {_minutes(stops.ms.total())} minutes, "
        f"{_minutes(stops.with_room_ms.total())} of them while another account had room."
    )


def _moves(report: Report) -> str:
    moves, repeated = report.moves, len(report.moves.repeaters)
    made = f"{output.counted(moves.made.total(), 'move')} made, {moves.failed.total()} failed."
    if not repeated:
        return f"{made} No session was healed twice."
    worst = f" (the worst {REPEATERS_KEPT} are listed)" * (repeated > REPEATERS_KEPT)
    return f"{made} {output.counted(repeated, 'session')} healed more than once{worst}."


def _recached(report: Report) -> str:
    recache_bp = sum(move.recache_bp for move in report.moves.each)
    return f"Caching the moved contexts again took an estimated {_points(recache_bp)} points."


def _learned(state: State) -> str:
    learned, tuning = state.learned, state.tuning
    caching, assumed = f"Caching {tuning.recache_tokens:,} tokens again", _points(tuning.recache_bp)
    if not learned.moves:
        return f"{caching} is taken to cost {assumed} points, since no move has been measured yet."
    cost = f"{_points(learned.recache_bp)} ± {_points(learned.recache_error_bp)} points"
    said = f"{caching} costs {cost}, by {output.counted(learned.moves, 'measured move')}."
    if len(learned.lags_ms) < 2:
        return f"{said} The meter's lag is not known yet."
    lag_ms = learning.lag_ms(state)
    return f"{said} The meter is {f'about {span(lag_ms)} late' if lag_ms >= SECOND else 'on time'}."


def _losses(report: Report) -> list[str]:
    if not (fates := report.fates):
        return []
    counts = [
        f"{output.counted(fates['lost'], 'session')} lost with tmux or the machine",
        f"{fates['restored']} restored",
        *(
            f"{fates[f]} {f.replace('_', ' ')}"
            for f in ("resumed_by_hand", "forgotten")
            if fates[f]
        ),
    ]
    failed = f" {output.counted(fates['failed'], 'restore')} failed." if fates["failed"] else ""
    return [f"{', '.join(counts)}.{failed}"]


def _blind_spots(report: Report) -> list[str]:
    if not report.gaps:
        return []
    from_ms, to_ms = report.gaps[0]
    return [
        f"Nothing was logged for {span(report.silent_ms)}, so peaks and stops may be missing. "
        f"The longest gap is {span(to_ms - from_ms)}, from {when(from_ms)}."
    ]


def tables(report: Report, most: int, *, costs: bool) -> list[Table]:
    """The tables that have rows. Those of sessions, projects and moves show `most` rows."""
    found = (
        _accounts(report),
        _pools(report),
        _stopped(report),
        _projects(report, most),
        _sessions(report, most),
        _kinds(report),
        *([_move_costs(report, most)] if costs else []),
        _healed(report),
    )
    return [table for table in found if table.rows]


def _minutes(ms: int) -> str:
    return _tenths(ms / MINUTE)


def _points(bp: float) -> str:
    return _tenths(bp / 100)


def _tenths(value: float) -> str:
    return "<0.1" if 0 < value < 0.1 else f"{value:.1f}"


def _seconds(ms: float | None) -> str:
    return "-" if ms is None else f"{ms / SECOND:.1f}s" if ms < MINUTE else span(round(ms))


def _accounts(report: Report) -> Table:
    rows = [
        (
            name,
            "no 5h limit"
            if usage.week.peak and not usage.five_hour.peak
            else _peak(usage.five_hour),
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
            _minutes(stops.ms.total()),
            _minutes(stops.with_room_ms.total()),
            _points(report.shares.by_pool[pool]),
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
        (cause, _minutes(stops.ms[cause]), _minutes(stops.with_room_ms[cause]))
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
    return [(_points(bp), f"{bp / shares.total_bp:.0%}", name) for name, bp in rows if bp]


def _kinds(report: Report) -> Table:
    each, failed = report.moves.each, report.moves.failed
    rows = []
    for kind in MoveKind:
        made = [move for move in each if move.kind is kind]
        starts = [move.start_ms for move in made]
        replies = [move.reply_ms for move in made if move.reply_ms is not None]
        took = (_seconds(median(ms) if ms else None) for ms in (starts, replies))
        if made or failed[kind]:
            rows.append((kind, str(len(made)), str(failed[kind]), *took))
    titles = ("move", "made", "failed", "to start", "to reply")
    note = "Times are medians, from the decision."
    return Table("Moves", titles, rows, note)


def _move_costs(report: Report, most: int) -> Table:
    each = report.moves.each
    rows = [
        (
            when(move.chosen_ms),
            move.kind,
            f"{move.account} → {move.to}",
            _seconds(move.start_ms),
            _seconds(move.reply_ms),
            _points(move.recache_bp),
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
