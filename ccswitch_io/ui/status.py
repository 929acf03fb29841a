"""The fleet's status, for a person and for a script."""

from typing import Any

from ccswitch_core.actions import Reason
from ccswitch_core.assess.tiers import frees_at
from ccswitch_core.facts import Window
from ccswitch_core.fold.windows import used
from ccswitch_core.present import explain, outlook
from ccswitch_core.present.status import account_status, session_status
from ccswitch_core.rules import alerts
from ccswitch_core.state import WHOLE, Session, State
from ccswitch_core.units import FULL, percent, span
from ccswitch_io.base.clock import rfc3339
from ccswitch_io.errors import Problem
from ccswitch_io.loop.step import peek
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output


def current(home: Home) -> State:
    state = peek(home).state
    if "config" in state.problems and not state.sessions:
        raise Problem(state.problems["config"])
    return state


def tick_note(state: State, asleep_ms: int) -> str | None:
    if outlook.tick_has_stopped(state, asleep_ms):
        ago = span(state.now_ms - state.tick_ms)
        return f"the tick has stopped: the last was {ago} ago; run: ccswitch doctor"
    if not state.tick_ms and state.policy.accounts:
        return "no tick has run yet; to run one each minute: ccswitch service install"
    return None


def as_json(state: State, asleep_ms: int = 0) -> dict[str, Any]:
    return {
        "now": rfc3339(state.now_ms),
        "last_tick": _time(state.tick_ms),
        "tick_stopped": outlook.tick_has_stopped(state, asleep_ms),
        "paused": state.paused,
        "accounts": [_account_json(state, name) for name in state.policy.accounts],
        "sessions": [_session_json(state, session) for session in sessions(state)],
        "alerts": [{"key": key, "message": text} for key, text in alerts.current(state).items()],
    }


def _time(ms: int | None) -> str | None:
    return rfc3339(ms) if ms else None


def _account_json(state: State, name: str) -> dict[str, Any]:
    account = state.account(name)
    reading = account.reading
    return {
        "name": name,
        "state": account_status(state, name).value,
        "five_hour": _window_json(state, reading.five_hour if reading else None),
        "weekly": _window_json(state, reading.week if reading else None),
        "reading_age_s": max(state.now_ms - reading.at_ms, 0) // 1000 if reading else None,
        "frees_at": _time(frees_at(state, name)),
        "capped_models": {model: rfc3339(until_ms) for model, until_ms in _model_caps(state, name)},
        "sessions": live(state, name),
        "problem": account.token_problem or account.probe_problem,
    }


def _window_json(state: State, window: Window | None) -> dict[str, Any] | None:
    if window is None:
        return None
    resets_ms = window.resets_ms if (window.resets_ms or 0) > state.now_ms else None
    return {"used": used(window, state.now_ms) / FULL, "resets_at": _time(resets_ms)}


def _session_json(state: State, session: Session) -> dict[str, Any]:
    launch = session.launch
    return {
        "id": session.id,
        "name": session.name,
        "conversation": session.conversation,
        "pane": launch.pane,
        "pid": launch.pid,
        "folder": launch.folder,
        "account": session.account,
        "moving_to": session.move.intent.to if session.move else None,
        "state": session_status(state, session).value,
        "pinned": session.pinned,
        "movable": explain.why_unmovable(state, session) is None,
        "doubts": explain.proof(state, session),
        "reason": session.reason.value,
        "why": None if session.reason is Reason.FINE else explain.session(state, session),
    }


def sessions(state: State) -> list[Session]:
    return sorted(state.sessions.values(), key=lambda s: (int((s.launch.pane or "%-1")[1:]), s.id))


def live(state: State, name: str) -> int:
    return sum(session.account == name for session in state.sessions.values())


def _model_caps(state: State, name: str) -> list[tuple[str, int]]:
    caps = sorted(state.account(name).caps.items())
    return [(m, cap.until_ms) for m, cap in caps if m != WHOLE and cap.until_ms > state.now_ms]


def as_text(state: State, asleep_ms: int = 0, unmanaged: int = 0, guests: int = 0) -> list[str]:
    if not state.policy.accounts and not state.sessions:
        return ["No accounts yet. Add one with: ccswitch account add NAME"]
    accounts = [(name, summary(state, name)) for name in state.policy.accounts]
    shown = ["Accounts", *output.table(accounts), "", "Sessions"]
    shown += _session_table(state) or ["  None. Start one with: ccswitch exec -- claude"]
    if unmanaged:
        shown.append(f"  {output.counted(unmanaged, 'client')} not managed; see: ccswitch adopt")
    if guests:
        whose = "started by a session, as a teammate or in the background"
        shown.append(f"  {output.counted(guests, 'client')} not managed: {whose}")
    notes = list(alerts.current(state).values())
    notes += filter(None, [tick_note(state, asleep_ms)])
    if state.paused:
        notes.append("moves are paused; to allow them: ccswitch resume")
    return [*shown, *([""] if notes else []), *(output.wrapped(note, "! ", "  ") for note in notes)]


def summary(state: State, name: str) -> str:
    """`Capped · 5h 108% (↻34m) · weekly 0% · 2 sessions · read 5s ago`."""
    account = state.account(name)
    parts = [account_status(state, name).replace("-", " ").capitalize()]
    reading = account.reading
    if reading and (reading.five_hour or reading.week):
        five_hour = _window_text(state, "5h", reading.five_hour)
        parts += [five_hour, _window_text(state, "weekly", reading.week)]
    cap = account.caps.get(WHOLE)
    figures_say_so = reading and any(
        used(window, state.now_ms) >= FULL for window in (reading.five_hour, reading.week)
    )
    if cap and cap.until_ms > state.now_ms and not figures_say_so:
        parts[0] += f" (↻{span(cap.until_ms - state.now_ms)})"
    for model, until_ms in _model_caps(state, name):
        parts.append(f"{model} capped (↻{span(until_ms - state.now_ms)})")
    parts.append(output.counted(live(state, name), "session"))
    parts.append(f"read {span(state.now_ms - reading.at_ms)} ago" if reading else "not read yet")
    if account.probe_problem:
        parts.append(f"last probe: {account.probe_problem}")
    return " · ".join(parts)


def _window_text(state: State, label: str, window: Window | None) -> str:
    if window is None:
        return f"no {label} limit"
    used_bp, left_ms = used(window, state.now_ms), (window.resets_ms or 0) - state.now_ms
    return f"{label} {percent(used_bp)}" + (
        f" (↻{span(left_ms)})" if used_bp and left_ms > 0 else ""
    )


def _session_table(state: State) -> list[str]:
    listed = sessions(state)
    rows = [
        (
            session.id,
            session.launch.pane or "-",
            " → ".join(dict.fromkeys([session.account, session.counted_on])),
            session_status(state, session).replace("-", " ") + ", pinned" * session.pinned,
            output.short_path(session.launch.folder),
        )
        for session in listed
    ]
    shown = []
    for session, line in zip(listed, output.table(rows), strict=True):
        shown.append(line)
        if session.reason is not Reason.FINE and not session.move:
            shown.append(output.wrapped(explain.session(state, session), "    ↳ ", "      "))
        elif why := explain.why_unmovable(state, session):
            shown.append(output.wrapped(why, "    ↳ ", "      "))
    return shown
