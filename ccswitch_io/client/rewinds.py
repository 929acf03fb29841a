"""Whether a resume would undo a rewind.

The client marks each rewind with a leaf of zeros, just after the next prompt. As a rule that
prompt's parent is a row from before the turns that were removed. After a rewind to the very start
there is none, and the client takes the last of the removed rows instead.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from ccswitch_io.client import transcript
from ccswitch_io.client.rows import Fields

_MARKS = rb'"leafUuid": ?"[0-]+"|"(compact_boundary|cost-state)"'


def would_be_undone(own: transcript.Own) -> bool:
    if not any("leafUuid" in row for row in _rows(own, _MARKS)):
        return False
    rows = _rows(own, _MARKS + rb'|"parentUuid"')
    return any("leafUuid" in row and _leads_to_the_last_reply(rows, own.since_ms) for row in rows)


def _rows(own: transcript.Own, words: bytes) -> Iterator[Fields]:
    """Newest first. A compaction cuts the chain, and an exit has undone the rewind already."""
    return takewhile(
        lambda row: row.get("subtype") != "compact_boundary" and row.get("type") != "cost-state",
        transcript.mentioning(own.path, own.start, re.compile(words)),
    )


def _leads_to_the_last_reply(rows: Iterator[Fields], since_ms: int) -> bool:
    prompt = next(rows, {})
    if not transcript.is_since(prompt, since_ms):
        return False  # an earlier client's rewind, which this launch's own resume has undone
    parent = prompt.get("parentUuid")
    for row in rows:
        is_ancestor = bool(parent) and row.get("uuid") == parent
        if row.get("type") == "assistant":
            return is_ancestor
        if is_ancestor:
            parent = row.get("parentUuid")
    return False
