"""The look that opens a step: the news, and the state with it folded in."""

from collections.abc import Iterable

from ccswitch_core.assess.dedupe import is_news
from ccswitch_core.events import Event
from ccswitch_core.evolve import evolve
from ccswitch_core.state import State


class Survey:
    def __init__(self, state: State) -> None:
        self.state = state
        self.events: list[Event] = []

    def take(self, events: Iterable[Event]) -> None:
        for event in events:
            if is_news(self.state, event):
                self.events.append(event)
                self.state = evolve(self.state, event)
