"""The decisions in the log as a list: all for `replay`, the latest for `log` and `watch`."""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.facts import Launch, TmuxWindow
from ccswitch_core.state import State
from ccswitch_io.history import lines, naming
from ccswitch_io.history.readers import Step, as_logged, backward, tag_of, tags
from ccswitch_io.store import archive
from ccswitch_io.store.codec import Entry

FOLLOW_S = 0.25
# On a quiet fleet, the search for the latest decisions ends after this many lines, or 40 MB.
SEARCHED_LINES = 200_000
# Nearly every line is of these kinds, and parsing them only to drop them would take seconds.
_NEVER_SHOWN = tags(on.Clock, on.Tick, on.Hooked, on.RegistrySeen, on.TranscriptSeen, on.Checkpoint)
_ROUTINE = _NEVER_SHOWN | tags(on.Metered, do.Probe, on.Probed, on.Stalled)
_LABELLING = tags(
    do.Place, on.PlaceRequested, on.Launched, on.WindowSeen, on.RegistrySeen, on.Checkpoint
)


class Focus(NamedTuple):
    session: str | None = None
    account: str | None = None

    def covers(self, step: Step, entry: Entry) -> bool:
        name = lines.session_of(entry) or ""
        session = naming.known(name, step.seen, step.after, step.before)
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
    """The label that the entry's session had in that step."""
    name = lines.session_of(entry)
    session = naming.known(name, step.after, step.seen, step.before)
    # A session that was turned away is in no state.
    asking = (each for event in step.batch.events for each in lines.sessions_in(event))
    session = session or next((each for each in asking if each.id == name), None)
    return session.label if session else None


def items(steps: Iterable[Step], focus: Focus) -> Iterator[Item]:
    """The decisions in these steps. With a focus, the readings too."""
    for step in steps:
        entries: list[Entry] = [*step.batch.events, *step.batch.actions]
        for seq, entry in enumerate(entries, start=step.batch.first_seq):
            line = lines.text(entry, detail=any(focus))
            if line and not isinstance(entry, do.Probe) and focus.covers(step, entry):
                yield Item(seq, step.at_ms, entry, line, label_in(step, entry))


def latest(path: Path, count: int, *, detail: bool = False, after_seq: int = 0) -> list[Item]:
    """The last `count` decisions, oldest first. With `detail`, readings and holds count too."""
    hidden = _NEVER_SHOWN if detail else _ROUTINE

    def wanted(text: bytes) -> bool:
        if (tag := tag_of(text)) == b"hook":
            return b'"continued":' in text or b'"reminded":' in text
        return tag not in hidden

    found = (
        Item(line.seq, line.at_ms, line.entry, said)
        for line in backward(path, wanted, after_seq + 1)
        if (said := lines.text(line.entry, detail=detail))
    )
    return list(islice(found, max(count, 0)))[::-1]


class Follower:
    """Each call of `news` gives what was logged since the last call, across rotations."""

    def __init__(self, path: Path, backlog: int, *, detail: bool = False) -> None:
        self._path, self._detail = path, detail
        self._count, self._seq = backlog, 0

    def news(self) -> list[Item]:
        last_seq = next((line.seq for line in backward(self._path, bool)), 0)
        count, self._count = self._count, 10_000
        if last_seq == self._seq:
            return []
        after_seq = max(self._seq, last_seq - SEARCHED_LINES)
        found = latest(self._path, count, detail=self._detail, after_seq=after_seq)
        self._seq = max([last_seq, *(item.seq for item in found)])
        return found

    def __iter__(self) -> Iterator[list[Item]]:
        while True:
            if news := self.news():
                yield news
            time.sleep(FOLLOW_S)


def labelled(items: Sequence[Item], path: Path, state: State) -> list[Item]:
    """The items, each with the label that its session has now, or last had if it has ended."""
    ids = [lines.session_of(item.entry) or "" for item in items]
    # An alert may be about an account or a pool instead.
    sessions = set(ids) - {"", *state.policy.accounts, *state.policy.pools}
    found = last_labels(path, sessions, state, items[0].seq if items else 0)
    return [item._replace(label=found.get(each)) for item, each in zip(items, ids, strict=True)]


def last_labels(
    path: Path, ids: Collection[str], state: State, named_seq: int, until_seq: int | None = None
) -> dict[str, str]:
    """The label of each session in `state` or, for one that had ended, the last in the log.

    `named_seq` is the first line that names one of them. The search ends with that line's file,
    whose checkpoint has every session of that time, since some ids turn out to be no session's.
    """
    found = {each: session.label for each in ids if (session := naming.known(each, state))}
    sought = {each: as_logged(each) for each in ids if each not in found}
    names: dict[str, str] = {}
    windows: dict[str, TmuxWindow] = {}
    launches: dict[str, Launch] = {}

    def wanted(text: bytes) -> bool:
        return tag_of(text) in _LABELLING and any(each in text for each in sought.values())

    starts = (part.first_seq for part in archive.parts(path) if part.first_seq <= named_seq)
    for line in backward(path, wanted, next(starts, 0), until_seq) if sought else ():
        entry = line.entry
        if isinstance(entry, on.RegistrySeen) and entry.name:
            names.setdefault(entry.session, entry.name)
        if isinstance(entry, on.WindowSeen):
            windows.setdefault(entry.session, entry.window)
        for session in lines.sessions_in(entry):
            name = names.get(session.id, session.name)
            # A relaunch does not repeat the session's name, which an earlier line may have.
            known = name or isinstance(entry, on.Checkpoint) or session.launch.number == 1
            if session.id in sought:
                window = windows.get(session.id, session.launch.window)
                launch = launches.setdefault(session.id, replace(session.launch, window=window))
                found[session.id] = replace(session, launch=launch, name=name).label
                if known:
                    del sought[session.id]
        if not sought:
            break
    return found
