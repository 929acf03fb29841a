"""What `status` prints for a person. No line is wider than the terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

from ccswitch_core.assess import pools
from ccswitch_core.facts import Window, used
from ccswitch_core.present.status import account_status
from ccswitch_core.state import WHOLE, State
from ccswitch_core.units import FULL, percent, span
from ccswitch_io.errors import printable
from ccswitch_io.ui import flow, output, roster, status
from ccswitch_io.ui.flow import Line, Piece

_DOT = " · "


def lines(
    state: State,
    width: int,
    asleep_ms: int = 0,
    unmanaged: int = 0,
    guests: int = 0,
    waiting: Sequence[dict[str, Any]] = (),
) -> list[str]:
    if not state.policy.accounts and not state.sessions:
        return list(map(flow.joined, flow.sentence(status.NO_ACCOUNTS, width)))
    fleet = status.as_json(state, asleep_ms)
    notes = [alert["message"] for alert in fleet["alerts"]]
    notes += filter(None, [status.tick_note(state, asleep_ms), status.PAUSED * state.paused])
    parts: list[list[Line]] = [
        [[Piece("Accounts")], *_accounts(state, width)],
        [[Piece("Sessions")], *_sessions(fleet["sessions"], width, unmanaged, guests)],
        list(_waiting(waiting, width)),
        list(_lost(fleet["lost"], width)),
        [line for note in notes for line in flow.sentence(note, width, "! ", "  ")],
    ]
    return [flow.joined(line) for part in parts if part for line in ([], *part)][1:]


def _accounts(state: State, width: int) -> list[Line]:
    """One line each or, if any would not fit, each with its windows on a line of their own."""
    found = {name: _account(state, name) for name in state.policy.accounts}
    rows = [(name, _DOT.join([a, *windows, *rest])) for name, (a, windows, rest) in found.items()]
    whole = output.table(rows)
    if all(flow.width_of(line) <= width for line in whole):
        return [[Piece(line)] for line in whole]
    shown = []
    for name, (standing, windows, rest) in found.items():
        for first, facts in (("  ", [f"{name}  {standing}", *rest]), ("    ", windows)):
            pieces = (Piece(printable(fact)) for fact in facts)
            shown += flow.listed(pieces, width, first, "    ", _DOT)
    return shown


def _account(state: State, name: str) -> tuple[str, list[str], list[str]]:
    """Its state, its windows, and the other facts."""
    account, windows = state.account(name), []
    standing, reading = account_status(state, name).replace("-", " ").capitalize(), account.reading
    if reading and (reading.five_hour or reading.week):
        windows = [_window(state, "5h", reading.five_hour), _window(state, "weekly", reading.week)]
    cap = account.caps.get(WHOLE)
    figures_say_so = reading and any(
        used(window, state.now_ms) >= FULL for window in (reading.five_hour, reading.week)
    )
    if cap and cap.until_ms > state.now_ms and not figures_say_so:
        standing += f" (↻{span(cap.until_ms - state.now_ms)})"
    for model, until_ms in status.model_caps(state, name):
        windows.append(f"{model} capped (↻{span(until_ms - state.now_ms)})")
    rest = [
        output.counted(status.live(state, name), "session"),
        f"read {span(state.now_ms - reading.at_ms)} ago" if reading else "not read yet",
        _pools(state, name),
        account.probe_problem and f"last probe: {account.probe_problem}",
    ]
    return standing, windows, list(filter(None, rest))


def _window(state: State, label: str, window: Window | None) -> str:
    if window is None:
        return f"no {label} limit"
    used_bp, left_ms = used(window, state.now_ms), (window.resets_ms or 0) - state.now_ms
    return f"{label} {percent(used_bp)}" + (
        f" (↻{span(left_ms)})" if used_bp and left_ms > 0 else ""
    )


def _pools(state: State, name: str) -> str | None:
    if owner := pools.owner(state.policy, name):
        return f"only for pool {owner}"
    names = status.pools_with(state, name)
    return f"pool{'s' * (len(names) > 1)} {', '.join(names)}" if names else None


def _sessions(
    sessions: Sequence[dict[str, Any]], width: int, unmanaged: int, guests: int
) -> Iterator[Line]:
    yield from _table(sessions, width)
    whose = "started by a session, as a teammate or in the background"
    for count, text in (
        (not sessions, f"None. {status.START_ONE}"),
        (unmanaged, f"{output.counted(unmanaged, 'client')} not managed; see: ccswitch adopt"),
        (guests, f"{output.counted(guests, 'client')} not managed: {whose}"),
    ):
        yield from flow.sentence(text, width, "  ", "    ") if count else ()


def _waiting(launches: Sequence[dict[str, Any]], width: int) -> Iterator[Line]:
    if launches:
        yield from flow.sentence("Waiting to start", width)
    for launch in launches:
        text = f"{launch['label']}, pid {launch['pid']}: {launch['why']}"
        yield from flow.sentence(printable(text), width, "  ", "    ")


def _lost(lost: Sequence[dict[str, Any]], width: int) -> Iterator[Line]:
    if lost:
        yield from flow.sentence("Lost (to bring back: ccswitch restore)", width)
        yield from _table(lost, width)


def _table(sessions: Sequence[dict[str, Any]], width: int) -> Iterator[Line]:
    rows = roster.rows(sessions)
    titles, blocks = roster.table(rows, width, "  ")
    yield from filter(None, [titles])
    for block, note in zip(blocks, roster.notes(rows, width, "  "), strict=True):
        yield from (*block, *note)
