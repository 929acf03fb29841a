"""What a move could not carry over, kept for `why` and pointed to by the status line.

The notice in the conversation is not enough: it scrolls away, and the focus view hides it.
"""

from __future__ import annotations

from ccswitch_io.ipc import mailbox

_POINTED_TO_MS = 24 * 3600 * 1000


def _path(launch: str) -> str:
    return f"{launch}/{mailbox.LOSSES}"


def of(launch: str) -> list[str]:
    return list(mailbox.read(_path(launch)).get("said", []))


def are_new(launch: str) -> bool:
    return bool(mailbox.now_ms() < mailbox.read(_path(launch)).get("until_ms", 0))


def add(launch: str, sentences: list[str]) -> None:
    if any(sentences):
        said = [*dict.fromkeys(filter(None, [*of(launch), *sentences]))]
        mailbox.write(_path(launch), {"said": said, "until_ms": mailbox.now_ms() + _POINTED_TO_MS})


def carry(old: str, launch: str) -> None:
    """Those that the person has not been back for."""
    if are_new(old):
        add(launch, of(old))


def pass_by(launch: str) -> None:
    """The person has been back."""
    if are_new(launch):
        mailbox.write(_path(launch), {"said": of(launch)})
