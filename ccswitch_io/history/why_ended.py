"""Finds who last had a name that no session or account has any more."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ccswitch_core import actions as do
from ccswitch_core import events as on
from ccswitch_core.evolve import evolve
from ccswitch_core.state import Session, State
from ccswitch_io.errors import Problem
from ccswitch_io.history import naming
from ccswitch_io.history.why_search import Span
from ccswitch_io.store import codec, stretches

# All that starts, ends or names a session or an account. Readings and turns do none of that.
_NAMING = (
    *(on.Checkpoint, on.PolicySet, on.Launched, on.Gone, on.Dispatched, on.Prioritised),
    *(on.WindowSeen, on.Hooked, on.RegistrySeen, on.Forgotten),
    *(do.Place, do.Respawn, do.MoveConfirmed, do.MoveFailed),
)
_WANTED = stretches.of_kinds(tag for tag, kind in codec.CLASSES.items() if kind in _NAMING)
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
        if not _may_name(span, word):
            continue
        sessions, was_account, state = _bearers(span, word)
        if was_account:
            return Bearer(None)
        if sessions:
            session = naming.one(sessions, word)
            goes_on = session.id in {*state.sessions, *state.restorable, *state.lost}
            return Bearer(session, 0 if goes_on else n)
    raise Problem(f"the log knows no session or account called {word} by that time")


def _may_name(span: Span, word: str) -> bool:
    """A window's label is logged in two pieces."""
    missing = {stretches.as_logged(piece) for piece in word.split(":")}
    for block in span.blocks():
        if not (missing := {piece for piece in missing if piece not in block.data}):
            return True
    return False


def _bearers(span: Span, word: str) -> tuple[list[Session], bool, State]:
    """The last sessions of that name, whether an account had it, and who is there at the end."""
    state, step_ms, was_account = State(), 0, False
    latest: list[Session] = []
    for line in span.lines_like(_WANTED):
        if _is_known(state, line):
            continue
        when, entry = stretches.parsed(span.part, line)
        # The lines of one step have one time, and sessions that it ends all end together.
        if when.at_ms != step_ms:
            latest = naming.candidates(state.sessions.values(), word) or latest
        state, step_ms = evolve(evolve(state, on.Clock(now_ms=when.at_ms)), entry), when.at_ms
        was_account = was_account or word in state.policy.accounts
    return naming.candidates(state.sessions.values(), word) or latest, was_account, state


def _is_known(state: State, line: bytes) -> bool:
    """Nearly every hook and look at the registry repeats a session's conversation and name."""
    seen = _SIGHTING.search(line)
    if seen is None or (session := state.sessions.get(seen["session"].decode())) is None:
        return False
    if not session.run.started or seen["talk"].decode() != session.conversation:
        return False
    name = None if session.name is None else stretches.as_logged(session.name)
    return seen["kind"] == b"hook" or seen["name"] == name
