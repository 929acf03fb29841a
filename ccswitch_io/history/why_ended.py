"""Finds who last had a name that no session or account has any more."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.evolve import evolve
from ccswitch_core.state import Fate, Session, State
from ccswitch_io.errors import Problem
from ccswitch_io.history import naming
from ccswitch_io.history.why_search import Span
from ccswitch_io.store import codec, stretches

# All that starts, ends or names a session or an account. Readings and turns do none of that.
_NAMING = (
    *(on.Checkpoint, on.PolicySet, on.Launched, on.Gone, on.Dispatched, on.Prioritised),
    *(on.WindowSeen, on.Hooked, on.RegistrySeen, on.Forgotten, on.Rebooted),
    *(do.Place, do.Respawn, do.MoveConfirmed, do.MoveFailed),
)
_WANTED = stretches.of_kinds(tag for tag, kind in codec.CLASSES.items() if kind in _NAMING)
_WHOLE_FLEET = stretches.of_kinds([on.Checkpoint.TAG, on.PolicySet.TAG])
# The first in a line. A window's own `session` comes after it.
_SESSION = re.compile(rb'"session": ?"([^"]*)"')
_SIGHTING = re.compile(
    rb'"event":"(?P<kind>hook|registry)","session":"(?P<session>\w+)","launch":\d+,'
    rb'(?:"hook":"[\w-]+","at_ms":\d+|"activity":"\w+"),"conversation":"(?P<talk>[\w-]+)"'
    rb'(?:,"name":"(?P<name>(?:[^"\\]|\\.)*)")?'
)


class Bearer(NamedTuple):
    # None if it was an account's name.
    session: Session | None
    # How many of the spans are too new to say anything of it.
    skipped: int = 0


def last_bearer(spans: Iterable[Span], word: str) -> Bearer:
    """The latest, since panes and folders are used again."""
    for n, span in enumerate(spans):
        suspects, was_account = _mentioned(span, word)
        if was_account:
            return Bearer(None)
        sessions, state = _bearers(span, word, suspects) if suspects else ([], State())
        if sessions:
            session = naming.one(sessions, word)
            goes_on = session.id in {*state.sessions, *state.lost, *state.ended_as(Fate.STRANDED)}
            return Bearer(session, 0 if goes_on else n)
    raise Problem(f"the log knows no session or account called {word} by that time")


def _mentioned(span: Span, word: str) -> tuple[set[bytes], bool]:
    """The ids of the sessions that may have had the name, and whether an account had it."""
    # A window's label is logged in two pieces.
    pieces = [stretches.as_logged(piece) for piece in word.split(":")]
    suspects: set[bytes] = set()
    for line in span.lines_like(_WANTED, lambda data: all(piece in data for piece in pieces)):
        if not _WHOLE_FLEET.search(line):
            suspects.update(_SESSION.findall(line)[:1])
            continue
        state = evolve(State(), stretches.parsed(span.part, line)[1])
        if word in state.policy.accounts:
            return suspects, True
        known = [*state.sessions.values(), *(each.session for each in state.lost.values())]
        suspects.update(stretches.as_logged(s.id) for s in known if naming.answers_to(s, word))
    return suspects, False


def _bearers(span: Span, word: str, suspects: set[bytes]) -> tuple[list[Session], State]:
    """The last sessions of that name, and a state that says which suspects are left at the end."""
    state, step_ms = State(), 0
    latest: list[Session] = []
    for line in span.lines_like(_WANTED, lambda data: any(each in data for each in suspects)):
        if _is_known(state, line):
            continue
        when, entry = stretches.parsed(span.part, line)
        # The lines of one step have one time, and sessions that it ends all end together.
        if when.at_ms != step_ms:
            latest = naming.candidates(state.sessions.values(), word) or latest
        state, step_ms = evolve(evolve(state, on.Clock(now_ms=when.at_ms)), entry), when.at_ms
    return naming.candidates(state.sessions.values(), word) or latest, state


def _is_known(state: State, line: bytes) -> bool:
    """Nearly every hook and look at the registry repeats a session's conversation and name."""
    seen = _SIGHTING.search(line)
    if seen is None or (session := state.sessions.get(seen["session"].decode())) is None:
        return False
    if not session.run.started or seen["talk"].decode() != session.conversation:
        return False
    name = None if session.name is None else stretches.as_logged(session.name)
    return seen["kind"] == b"hook" or seen["name"] == name
