"""The entries of the log that concern a session or an account, in order."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ccswitch_core import actions as do
from ccswitch_core.state import Session
from ccswitch_io.history import lines, naming
from ccswitch_io.history.steps import Step
from ccswitch_io.store.codec import Entry


class Focus(NamedTuple):
    session: str | None = None
    account: str | None = None

    def covers(self, step: Step, entry: Entry) -> bool:
        name = lines.session_of(entry) or ""
        states = (step.seen, step.after, step.before)
        session: Session | None = next(
            (s.sessions[name] for s in states if name in s.sessions), None
        )
        if self.session and not (session and naming.answers_to(session, self.session)):
            return False
        named = (getattr(entry, "account", None), getattr(entry, "to", None), name)
        return not self.account or self.account in (*named, session and session.account)


class Item(NamedTuple):
    seq: int
    at_ms: int
    entry: Entry
    line: str


def items(steps: Iterable[Step], focus: Focus) -> Iterator[Item]:
    """A view of one session or account has its readings too."""
    for step in steps:
        entries: list[Entry] = [*step.batch.events, *step.batch.actions]
        for seq, entry in enumerate(entries, start=step.batch.first_seq):
            line = lines.text(entry, detail=any(focus))
            if line and not isinstance(entry, do.Probe) and focus.covers(step, entry):
                yield Item(seq, step.at_ms, entry, line)
