"""A report as JSON, and as the sentences and tables that the terminal and the page share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ccswitch_core.actions import MoveKind
from ccswitch_core.units import FULL, MINUTE, SECOND, percent, span
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.history import times
from ccswitch_io.history.report import GOAL_BP, Report
from ccswitch_io.history.report_series import Series
from ccswitch_io.history.report_stops import CAUSES
from ccswitch_io.ui import output


class Table(NamedTuple):
    titles: Sequence[str]
    rows: Sequence[Sequence[str]]


def as_json(report: Report) -> dict[str, Any]:
    stops, moves = report.stops, report.moves
    return {
        "since": rfc3339(report.since_ms),
        "until": rfc3339(report.until_ms),
        "logged_from": None if report.from_ms is None else rfc3339(report.from_ms),
        "goal": GOAL_BP / FULL,
        "stayed_under": report.stayed_under,
        "accounts": [
            {
                "name": name,
                "peak_five_hour": _peak_json(usage.five_hour),
                "peak_weekly": _peak_json(usage.week),
                "walls": usage.walls,
                "unread_s": usage.unread_ms // SECOND,
            }
            for name, usage in report.accounts.items()
        ],
        "walls": report.walls,
        "walls_with_room": report.walls_with_room,
        "stopped_s": {cause: stops.ms[cause] / SECOND for cause in CAUSES},
        "stopped_with_room_s": {cause: stops.with_room_ms[cause] / SECOND for cause in CAUSES},
        "moves": {k: {"made": moves.made[k], "failed": moves.failed[k]} for k in MoveKind},
        "sessions_healed_again": moves.repeated,
        "repeated_heals": [healed._asdict() for healed in moves.repeaters],
        "silent_s": report.silent_ms // SECOND,
        "gaps": [{"from": rfc3339(a), "until": rfc3339(b)} for a, b in sorted(report.gaps)],
    }


def _peak_json(series: Series) -> dict[str, object] | None:
    peak = series.peak
    return {"used": peak[1] / FULL, "at": rfc3339(peak[0])} if peak else None


def as_text(report: Report) -> list[str]:
    shown = [title(report), "", *(output.wrapped(line, "", "  ") for line in findings(report))]
    for table in tables(report):
        shown += ["", *output.table([table.titles, *table.rows], indent="")]
    return shown


def title(report: Report) -> str:
    from_ms, layout = report.from_ms or report.since_ms, "%Y-%m-%d %H:%M"
    length = span(report.until_ms - from_ms)
    start, end = times.local(from_ms, layout), times.local(report.until_ms, f"{layout} %Z")
    begins = ", from the start of the log" if from_ms > report.since_ms else ""
    return f"{start} to {end} ({length}{begins})"


def findings(report: Report) -> list[str]:
    """The verdict first."""
    if report.from_ms is None:
        return ["Nothing was logged in this span."]
    return [_verdict(report), _walls(report), _moves(report), *_blind_spots(report)]


def _when(at_ms: int) -> str:
    return times.local(at_ms, "%b %d %H:%M")


def _minutes(ms: int) -> str:
    return "<0.1" if 0 < ms < MINUTE // 10 else f"{ms / MINUTE:.1f}"


def _verdict(report: Report) -> str:
    goal = percent(GOAL_BP)
    if report.peak is None:
        return f"No 5-hour window was read, so whether the fleet stayed under {goal} is not known."
    used_bp, at_ms, name = report.peak
    peak = f"{name} peaked at {percent(used_bp)} on {_when(at_ms)}"
    if not report.stayed_under:
        return f"The fleet did not stay under {goal}: {peak}."
    partial = any(usage.unread_ms >= MINUTE for usage in report.accounts.values())
    return f"The fleet stayed under {goal}{', as far as it was read' * partial}: {peak}."


def _walls(report: Report) -> str:
    stops, walls = report.stops, "No walls."
    if report.walls:
        count = output.counted(report.walls, "wall")
        walls = f"{count}, {report.walls_with_room} while another account had room."
    if not stops.ms.total():
        return f"{walls} No session was stopped."
    return (
        f"{walls} Sessions were stopped for {_minutes(stops.ms.total())} minutes, "
        f"{_minutes(stops.with_room_ms.total())} of them while another account had room."
    )


def _moves(report: Report) -> str:
    moves = report.moves
    made = f"{output.counted(moves.made.total(), 'move')} made, {moves.failed.total()} failed."
    if not moves.repeated:
        return f"{made} No session was healed twice."
    worst = f" (the worst {len(moves.repeaters)} are listed)" * (
        moves.repeated > len(moves.repeaters)
    )
    return f"{made} {output.counted(moves.repeated, 'session')} healed more than once{worst}."


def _blind_spots(report: Report) -> list[str]:
    if not report.gaps:
        return []
    from_ms, to_ms = report.gaps[0]
    return [
        f"Nothing was logged for {span(report.silent_ms)}, so peaks and stops may be missing. "
        f"The longest gap is {span(to_ms - from_ms)}, from {_when(from_ms)}."
    ]


def tables(report: Report) -> list[Table]:
    stops, moves = report.stops, report.moves
    stopped = [
        (cause, _minutes(stops.ms[cause]), _minutes(stops.with_room_ms[cause]))
        for cause in CAUSES
        if stops.ms[cause]
    ]
    moved = [
        (kind, str(moves.made[kind]), str(moves.failed[kind]))
        for kind in MoveKind
        if moves.made[kind] or moves.failed[kind]
    ]
    healed = [
        (
            each.session,
            ", ".join(f"{count} {kind}" for kind, count in each.heals.items()),
            each.name or output.short_path(each.folder),
        )
        for each in moves.repeaters
    ]
    found = (
        _accounts(report),
        Table(("stopped", "minutes", "with room elsewhere"), stopped),
        Table(("move", "made", "failed"), moved),
        Table(("healed again", "heals", "name or folder"), healed),
    )
    return [table for table in found if table.rows]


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
    return Table(("account", "peak 5-hour", "peak week", "walls", "not read for"), rows)


def _peak(series: Series) -> str:
    peak = series.peak
    return f"{percent(peak[1]):>4} {_when(peak[0])}" if peak else "no reading"
