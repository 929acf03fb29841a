"""A report as text, and the sentences that the terminal and the page share."""

from ccswitch_core.fold import learning
from ccswitch_core.state import State
from ccswitch_core.units import MINUTE, SECOND, percent, span
from ccswitch_io.history import times
from ccswitch_io.history.report import GOAL_BP, Report
from ccswitch_io.history.report_moves import REPEATERS_KEPT
from ccswitch_io.ui import output
from ccswitch_io.ui.report.tables import minutes, points, tables, when

ROWS_SHOWN = 10


def as_text(report: Report) -> list[str]:
    shown = [title(report), "", *(output.wrapped(line, "", "  ") for line in findings(report))]
    for table in tables(report, ROWS_SHOWN):
        shown += ["", table.heading, *output.table([table.titles, *table.rows])]
        shown += [output.wrapped(table.note, rest="  ")] if table.note else []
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
    always = (_verdict(report), _walls(report), _moves(report), _learned(report.closing))
    return [*always, *_losses(report), *_blind_spots(report)]


def _verdict(report: Report) -> str:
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
        f"{walls} Sessions were stopped for {minutes(stops.ms.total())} minutes, "
        f"{minutes(stops.with_room_ms.total())} of them while another account had room."
    )


def _moves(report: Report) -> str:
    moves, repeated = report.moves, len(report.moves.repeaters)
    made = f"{output.counted(moves.made.total(), 'move')} made, {moves.failed.total()} failed."
    if recache_bp := sum(move.recache_bp for move in moves.each):
        made += f" Caching their contexts again took an estimated {points(recache_bp)} points."
    if not repeated:
        return f"{made} No session was healed twice."
    worst = f" (the worst {REPEATERS_KEPT} are listed)" * (repeated > REPEATERS_KEPT)
    return f"{made} {output.counted(repeated, 'session')} healed more than once{worst}."


def _learned(state: State) -> str:
    learned, tuning = state.learned, state.tuning
    caching, assumed = f"Caching {tuning.recache_tokens:,} tokens again", points(tuning.recache_bp)
    if not learned.moves:
        return f"{caching} is taken to cost {assumed} points, since no move has been measured yet."
    cost = f"{points(learned.recache_bp)} ± {points(learned.recache_error_bp)} points"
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
