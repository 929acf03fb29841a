"""A move as the real shell makes it: rehearse, take a last look, and have a successor take over.

These functions know no world and no clock. The simulator and the core's own tests both use them.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import Protocol

from attrs import evolve as replace

from ccswitch_core import events as on
from ccswitch_core.actions import Moment, Respawn
from ccswitch_core.evolve import evolve
from ccswitch_core.facts import Launch
from ccswitch_core.rules import last_check
from ccswitch_core.state import State


class Fate(StrEnum):
    """What becomes of a move that nothing speaks against."""

    STARTS = "starts"
    # Nothing is killed, because the order is refused or the dispatcher dies unheard.
    REFUSED = "refused"
    LOST = "lost"
    # A move at a prompt fails after the prompt was stopped. Any other move starts.
    BREAKS_OFF = "breaks off"
    # The old client is killed. The new one exits, goes with its keeper, or stops at a dialog.
    EXITS = "exits"
    VANISHES = "vanishes"
    DIALOG = "dialog"

    @property
    def starts(self) -> bool:
        return self in (Fate.STARTS, Fate.BREAKS_OFF)


class Client(Protocol):
    def look(self) -> on.PaneSeen: ...
    def rehearse(self) -> on.Rehearsed: ...
    def stop_prompt(self) -> None: ...


def dispatch(
    client: Client,
    intent: Respawn,
    fate: Fate,
    observe: Callable[[], State],
    failed_check: str | None = None,
) -> tuple[list[on.Event], bool]:
    """The events that the dispatcher reports, and whether the old client is to be killed.

    `observe` gives the state as a step would find it. `failed_check` is what the successor has
    found missing, if anything.
    """
    if fate is Fate.LOST:
        return [], False

    def last_look() -> str | None:
        return last_check.obstacle(evolve(observe(), client.look()), intent)

    events: list[on.Event] = []
    problem = failed_check or ("tmux refused" if fate is Fate.REFUSED else None)
    if intent.rehearse and not problem:
        events.append(rehearsed := client.rehearse())
        problem = rehearsed.problem
    problem = problem or last_look()
    if intent.moment is Moment.PROMPT and not problem:
        client.stop_prompt()
        problem = "it broke off" if fate is Fate.BREAKS_OFF else last_look()
    events.append(on.Dispatched(session=intent.session, launch=intent.launch, problem=problem))
    return events, problem is None


def next_launch(old: Launch, intent: Respawn, now_ms: int, awaited: tuple[str, ...] = ()) -> Launch:
    """The pid stays, since it is the keeper's."""
    return replace(
        old, number=old.number + 1, at_ms=now_ms, conversation=intent.conversation, awaited=awaited
    )


def succession(new: Launch, intent: Respawn, fate: Fate) -> list[on.Event]:
    """What is reported once the old client has gone."""
    name = new.session
    if fate is Fate.VANISHES:
        return [on.Gone(session=name, launch=intent.launch, pid=new.pid)]
    events: list[on.Event] = [
        on.Launched(launch=new, account=intent.to),
        on.Resumed(session=name, launch=new.number, prompt=intent.prompt),
    ]
    if fate is Fate.EXITS:
        events.append(on.Gone(session=name, launch=new.number, status=1))
    return events
