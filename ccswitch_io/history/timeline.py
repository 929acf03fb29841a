"""The entries of the log that concern a session or an account, in order."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ccswitch_core import actions as do
from ccswitch_io.history import labels, lines, naming
from ccswitch_io.history.steps import Step
from ccswitch_io.store.codec import Entry


class Focus(NamedTuple):
    session: str | None = None
    account: str | None = None

    def covers(self, step: Step, entry: Entry) -> bool:
        name = lines.session_of(entry) or ""
        session = labels.known(name, step.seen, step.after, step.before)
        if self.session and not (session and naming.answers_to(session, self.session)):
            return False
        named = (getattr(entry, "account", None), getattr(entry, "to", None), name)
        return not self.account or self.account in (*named, session and session.account)


class Item(NamedTuple):
    seq: int
    at_ms: int
    entry: Entry
    # With the session's bare id, as JSON has it.
    line: str
    label: str | None = None

    def as_text(self) -> str:
        named = lines.text(self.entry, detail=True, label=self.label)
        return lines.dated(self.at_ms, named or self.line)

    def as_json(self) -> dict[str, object]:
        return lines.as_json(self.seq, self.at_ms, self.entry, self.line) | {"label": self.label}


def label_in(step: Step, entry: Entry) -> str | None:
    """Of the entry's session, as it was called then."""
    name = lines.session_of(entry)
    session = labels.known(name, step.after, step.seen, step.before)
    # One that was refused is in no state.
    asking = (found for event in step.batch.events if (found := labels.launched(event)))
    session = session or next((each for each in asking if each.id == name), None)
    return session.label if session else None


def items(steps: Iterable[Step], focus: Focus) -> Iterator[Item]:
    """A view of one session or account has its readings too."""
    for step in steps:
        entries: list[Entry] = [*step.batch.events, *step.batch.actions]
        for seq, entry in enumerate(entries, start=step.batch.first_seq):
            line = lines.text(entry, detail=any(focus))
            if line and not isinstance(entry, do.Probe) and focus.covers(step, entry):
                yield Item(seq, step.at_ms, entry, line, label_in(step, entry))
