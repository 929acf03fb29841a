"""What the operator has been told, so that each alert is sent once while it lasts."""

from attrs import evolve as replace

from ccswitch_core.actions import Notify, Reason
from ccswitch_core.state import State


def notified(state: State, note: Notify) -> State:
    kind, _, subject = note.key.partition(":")
    if kind == Reason.NOT_DISPATCHED and (session := state.sessions.get(subject)):
        state = state.with_session(replace(session, told_cause=session.failure_cause))
    return replace(state, alerts={**state.alerts, note.key: note.message})


def dismissed(state: State, key: str) -> State:
    """It counts as told, even if the operator saw it before a step could send it."""
    return replace(state, alerts={key: "", **state.alerts}, dismissed=(*state.dismissed, key))


def resolved(state: State, key: str) -> State:
    alerts = {k: v for k, v in state.alerts.items() if k != key}
    return replace(state, alerts=alerts, dismissed=tuple(k for k in state.dismissed if k != key))
