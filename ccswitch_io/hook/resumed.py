"""What the hooks say after a move: to the person, and to the model.

It goes through a hook because anyone on the machine can read a command line.
"""

from __future__ import annotations

from ccswitch_io.base import clock
from ccswitch_io.client import hooks
from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ccswitch_core.present.hints import Hint
    from ccswitch_io.base.objects import Object

HOW_TO_CONTINUE = (
    "Continue each with the SendMessage tool (load it with ToolSearch if need be), with its id as "
    "`to`. It goes on from its last tool result, so do not start it again or redo its work:"
)
_POINTED_TO_MS = 24 * 3600 * 1000
_STEP_S, _POLL_S = 5, 0.02

# For the person


def leave_notice(launch: Path, text: str) -> None:
    """Leaves a text for the client's first hook to show. The client would cover a printed one."""
    mailbox.NOTICE.write(launch, {"systemMessage": text})


def losses(launch: str | Path) -> list[str]:
    """What moves have dropped. `why` shows them, since the notice scrolls away."""
    return mailbox.LOSSES.read(launch).get("said", [])


def has_unread_losses(launch: str | Path) -> bool:
    return clock.now_ms() < mailbox.LOSSES.read(launch).get("until_ms", 0)


def leave_losses(old: Path, new: Path, sentences: list[str]) -> None:
    """Notes what this move has dropped, after any unread losses of the old launch."""
    unread = losses(old) if has_unread_losses(old) else []
    if any((*unread, *sentences)):
        said = [*dict.fromkeys(filter(None, [*losses(new), *unread, *sentences]))]
        mailbox.LOSSES.write(new, {"said": said, "until_ms": clock.now_ms() + _POINTED_TO_MS})


def mark_losses_read(launch: str) -> None:
    if has_unread_losses(launch):
        mailbox.LOSSES.write(launch, {"said": losses(launch)})


# For the model


def brief(launch: str) -> Object | None:
    """The answer that tells the model what the restart cut. Only the first prompt gets it."""
    text = mailbox.BRIEF.take(launch).get("text")
    return hooks.add_to_prompt(text) if text else None


def listing(agents: dict[str, str]) -> str:
    return "\n".join(f"- subagent {agent}: {task}" for agent, task in agents.items())


def awaited(launch: str, hint: Hint) -> list[str]:
    """The subagents that have not come back. Until a step has seen the launch, none has."""
    return hint.get("awaited", []) if hint else [*mailbox.AWAITED.read(launch)]


def await_return(launch: str, agent: str) -> None:
    """Holds a continued subagent until the core knows of it, so that no reminder names it."""
    clock.until(lambda: agent not in awaited(launch, mailbox.HINT.read(launch)), _STEP_S, _POLL_S)


def reminder(launch: str, hint: Hint, running: list[str]) -> Object | None:
    """At a stop: sends the model back, only once, for the subagents that it has left out."""
    left = set(awaited(launch, hint)) - set(running)
    tasks = mailbox.AWAITED.take(launch) if left else {}
    if not (still := listing({agent: task for agent, task in tasks.items() if agent in left})):
        return None
    opening = "ccswitch: the restart stopped these subagents, and they are still not running."
    return hooks.block(f"{opening} {HOW_TO_CONTINUE}\n{still}")
