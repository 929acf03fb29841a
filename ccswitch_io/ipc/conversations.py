"""A note for each conversation that has a pool, kept for as long as it can be resumed.

A note is filed under the conversation's id, and also under the id of its first row, which is all
that a fork has in common with it.
"""

from __future__ import annotations

import os

from ccswitch_io.ipc import mailbox, objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ccswitch_io.ipc.objects import Object

_HEAD_BYTES = 4 * 1024 * 1024


def first_row(transcript: str) -> Object:
    """The transcript's first row that has an id and a folder. Empty if there is none yet."""
    try:
        with open(transcript, "rb") as file:
            while file.tell() < _HEAD_BYTES and (line := file.readline(objects.LIMIT_BYTES)):
                if b'"cwd"' in line and objects.as_text((row := objects.loads(line)).get("cwd")):
                    return row
    except (FileNotFoundError, NotADirectoryError):
        pass
    return {}


def _paths(state: str, transcript: str) -> list[str]:
    own = os.path.basename(transcript).removesuffix(".jsonl")
    names = map(objects.as_name, (own, first_row(transcript).get("uuid")))
    return [f"{state}/{mailbox.CONVERSATIONS}/{name}" for name in names if name]


def read(state: str, transcript: str) -> Object:
    """The conversation's own note, or else that of the one that it was forked from."""
    return next(filter(None, map(mailbox.read, _paths(state, transcript))), {})


def note(state: str, transcript: str, binding: Sequence[object]) -> None:
    """`binding` is the pool's name and the origins."""
    wanted = objects.loads(objects.dumps({"binding": binding, "transcript": transcript}))
    os.makedirs(f"{state}/{mailbox.CONVERSATIONS}", 0o700, exist_ok=True)
    for n, path in enumerate(_paths(state, transcript)):
        known = mailbox.read(path)
        is_a_fork = n and known.get("transcript", transcript) != transcript
        if known != wanted and not is_a_fork:
            mailbox.write(path, wanted)
