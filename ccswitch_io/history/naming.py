"""Finds the session that a person means: by pane, by the start of an id, or by name."""

from collections.abc import Iterable

from ccswitch_core.state import Session
from ccswitch_io.errors import Problem


def _is_called(session: Session, word: str) -> bool:
    return word in (session.launch.pane, session.id, session.conversation, session.name)


def answers_to(session: Session, word: str) -> bool:
    ids = (session.id, session.conversation or "")
    return _is_called(session, word) or (bool(word) and any(each.startswith(word) for each in ids))


def candidates(sessions: Iterable[Session], word: str) -> list[Session]:
    """A whole name wins over the start of an id."""
    found = [session for session in sessions if answers_to(session, word)]
    return [session for session in found if _is_called(session, word)] or found


def one(sessions: Iterable[Session], word: str) -> Session:
    found = candidates(sessions, word)
    if not found:
        raise Problem(f"no session is called {word}; `ccswitch status` lists them")
    if len(found) > 1:
        raise Problem(f"{word} could be any of: {', '.join(session.label for session in found)}")
    return found[0]
