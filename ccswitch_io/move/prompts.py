"""Stops a prompt that our hook is holding, once all is ready for the move that will answer it."""

from pathlib import Path

from ccswitch_core.facts import Boundary
from ccswitch_core.fold.turn import read_turn
from ccswitch_core.state import Phase, Session
from ccswitch_io.base import clock
from ccswitch_io.client import children, hooks
from ccswitch_io.client.locate import own_rows
from ccswitch_io.client.route import Route
from ccswitch_io.errors import Problem
from ccswitch_io.ipc import mailbox
from ccswitch_io.store import launches
from ccswitch_io.store.launches import Record

_HOOKS_S = 16
_WRITE_S = 5


def _held(session: Session) -> Boundary:
    if session.run.held_prompt is None:
        raise Problem("the session went on before the restart")
    return session.run.held_prompt


def await_other_hooks(folder: Path, session: Session, record: Record) -> None:
    """The client obeys the first hook that stops a prompt, and ignores any that blocks it later.

    So ours must be the last, or a prompt that the user's hook forbids would be answered.
    """
    client, route = launches.client_pid(folder, session.launch, record), Route.of_record(record)
    since_ms = _held(session).since_ms

    def have_ended() -> bool:
        running = children.hooks(client, folder, route, at_prompt=True)
        return not any(hook.is_for(since_ms) for hook in running)

    if not clock.until(have_ended, _HOOKS_S):
        raise Problem("a hook of yours is still checking its prompt")


def stop(folder: Path, session: Session, record: Record, to: str) -> None:
    """Returns once the prompt is on disk."""
    prompt = _held(session)
    reason = f"{hooks.STOPPED} {to}, where this prompt will be answered."
    mailbox.STOP.of(prompt.id).write(folder, {"reason": reason})

    def is_stopped() -> bool:
        own = own_rows(folder, record, session.conversation or "", prompt.since_ms)
        return own is not None and read_turn(own.latest_turn()).phase is Phase.UNANSWERED

    if not clock.until(is_stopped, _WRITE_S):
        raise Problem("its prompt was not stopped")
