"""Searches the log, newest part first, for the few lines that `why` shows."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_io.history import lines
from ccswitch_io.store import codec, stretches
from ccswitch_io.store.stretches import Part

SHOWN = 5
_DECISIONS = (do.Place, do.Respawn, do.Park, do.Stay, do.MoveFailed)
_RESTORES = (on.Gone, on.Rebooted, do.Restore, on.Reopened, do.RestoreFailed, on.Forgotten)
_WANTED = stretches.of_kinds(
    tag for tag, kind in codec.CLASSES.items() if kind in (*_DECISIONS, *_RESTORES)
)


class Span(NamedTuple):
    """A part, up to and with the line `last_seq`. None stands for its end."""

    part: Part
    last_seq: int | None = None

    def lines_like(
        self, pattern: re.Pattern[bytes], may_matter: Callable[[bytes], bool]
    ) -> Iterator[bytes]:
        """`may_matter` is asked of each block, and then of each line that is found in it."""
        for block in self.part.blocks():
            is_last = self.last_seq is not None and block.last.seq >= self.last_seq
            found = filter(may_matter, block.lines(pattern)) if may_matter(block.data) else ()
            yield from takewhile(self._is_within, found) if is_last else found
            if is_last:
                return

    def _is_within(self, line: bytes) -> bool:
        return stretches.parsed(self.part, line)[0].seq <= (self.last_seq or 0)


class Line(NamedTuple):
    part: Part
    seq: int
    at_ms: int
    entry: codec.Entry


class Found(NamedTuple):
    """Each list has the oldest first."""

    move: Line | None
    decisions: list[Line]
    # The losses and restores that came among those decisions, or since the move.
    restores: list[Line]


def latest(spans: Iterable[Span], name: str, *, of_session: bool) -> Found:
    """`name` is a session's id, or an account's name."""
    move = None
    decisions: list[Line] = []
    restores: list[Line] = []
    for line in _newest_first(spans, name, of_session):
        if not isinstance(line.entry, _DECISIONS):
            if len(restores) < SHOWN and lines.text(line.entry):
                restores.append(line)
            continue
        if move and len(decisions) == SHOWN:
            break
        if len(decisions) < SHOWN:
            decisions.append(line)
        if move is None and isinstance(line.entry, do.Place | do.Respawn):
            move = line
    return Found(move, decisions[::-1], restores[::-1])


def _newest_first(spans: Iterable[Span], name: str, of_session: bool) -> Iterator[Line]:
    quoted = b'"%b"' % stretches.as_logged(name)
    for span in spans:
        for text in reversed(list(span.lines_like(_WANTED, lambda data: quoted in data))):
            when, entry = stretches.parsed(span.part, text)
            accounts = (getattr(entry, "account", None), getattr(entry, "to", None))
            if name == lines.session_of(entry) if of_session else name in accounts:
                yield Line(span.part, *when, entry)
        # The part's checkpoint does not know the session, so it began here.
        if of_session and quoted not in span.part.first_line:
            return
