"""An action as one line for a person."""

from ccswitch_core import actions as do
from ccswitch_core.actions import Action


def action(entry: Action) -> str | None:
    """None for the core's housekeeping."""
    match entry:
        case do.Respawn():
            return f"{entry.kind} {entry.session}: {entry.why}"
        case do.Place():
            return f"placed {entry.launch.session}: {entry.why}"
        case do.Stay() | do.Park() | do.Refuse() | do.MoveFailed():
            return f"{entry.TAG} {entry.session}: {entry.why}"
        case do.MoveConfirmed():
            return f"{entry.TAG} {entry.session}: it has started on {entry.account}"
        case do.MoveProved():
            return f"{entry.TAG} {entry.session}: it has had a reply on {entry.account}"
        case do.Notify():
            return f"notify: {entry.message}"
        case do.Probe():
            return f"probe {entry.account}"
    return None
