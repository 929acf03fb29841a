"""Finds the session that a person means: by any part of its label, or the start of an id."""

import os
from collections.abc import Iterable

from ccswitch_core.state import Session, State
from ccswitch_io.errors import Problem


def _is_called(session: Session, word: str) -> bool:
    """True if the word is the whole of an id, a name, a pane or a tmux window's address."""
    window = session.launch.window
    places = (window.label, f"{window.session}:{window.index}") if window else ()
    return word in (session.launch.pane, session.id, session.conversation, session.name, *places)


def _is_in(session: Session, word: str) -> bool:
    """True if the word is the bare name of the session's tmux window or folder."""
    window = session.launch.window
    folder = os.path.basename(session.launch.folder) or "/"
    return word in (window.name if window else None, folder)


def answers_to(session: Session, word: str) -> bool:
    ids = (session.id, session.conversation or "")
    loosely = _is_in(session, word) or any(each.startswith(word) for each in ids)
    return _is_called(session, word) or (bool(word) and loosely)


def candidates(sessions: Iterable[Session], word: str) -> list[Session]:
    """The sessions that the word could mean. If it names any of them exactly, only those."""
    found = [session for session in sessions if answers_to(session, word)]
    return [session for session in found if _is_called(session, word)] or found


def one(sessions: Iterable[Session], word: str) -> Session:
    found = candidates(sessions, word)
    if not found:
        raise Problem(f"no session is called {word}; `ccswitch status` lists them")
    if len(found) > 1:
        raise Problem(f"{word} could be any of: {', '.join(session.label for session in found)}")
    return found[0]


def known(name: str | None, *states: State) -> Session | None:
    """The session, live or lost, in the first of the states that has it."""
    for state in states if name else ():
        if name in state.sessions:
            return state.sessions[name]
        if name in state.lost:
            return state.lost[name].session
    return None
