"""Finds a conversation's transcript and reads its end. It is never written to."""

import json
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ccswitch_core.facts import Row, RowKind
from ccswitch_io.base.files import as_object, as_text, lines_backwards
from ccswitch_io.client import rows
from ccswitch_io.client.rows import Fields
from ccswitch_io.ipc import objects

# How far back a read goes, so that its cost does not grow with the conversation.
LIMIT_BYTES = 32 * 1024 * 1024
LIMIT_LINES = 600
LIMIT_REPLIES = 40
GLANCE_REPLIES = 2


def find(config_dir: Path, folder: str, conversation: str, told: object = None) -> Path | None:
    """By the conversation's id, never by folder or file time. `told` is what a hook said."""
    name, projects = f"{conversation}.jsonl", config_dir / "projects"
    usual = projects / re.sub(r"[^A-Za-z0-9]", "-", folder)[:200] / name
    for path in (Path(as_text(told) or usual), usual):
        if path.name == name and os.path.isfile(path):
            return path
    return next(projects.glob(f"*/{name}"), None)


def of_subagent(transcript: Path, agent: str) -> Path:
    return transcript.with_suffix("") / "subagents" / f"agent-{agent}.jsonl"


def backwards(path: Path, start: int, end: int) -> Iterator[Fields]:
    """Each row that parses, newest first. The last may be half written."""
    with path.open("rb") as file:
        start = max(start if start <= end else 0, end - LIMIT_BYTES)
        for line in islice(lines_backwards(file, start, end, LIMIT_BYTES), LIMIT_LINES):
            try:
                yield as_object(json.loads(line))
            except (ValueError, RecursionError):
                continue


def latest_turn(path: Path, start: int, stat: os.stat_result, *, glance: bool = False) -> list[Row]:
    """The rows from the latest prompt on, oldest first, none from before the offset `start`.

    A `glance` stops early at a turn that is plainly still going, and may miss an older tool call
    that still runs.
    """
    found: list[Row] = []
    replies, limit = 0, GLANCE_REPLIES if glance else LIMIT_REPLIES
    for fields in backwards(path, start, stat.st_size):
        reduced = rows.reduce(fields, stat.st_mtime_ns // 1_000_000)
        found += reversed(reduced)
        kinds = [row.kind for row in reduced if not row.sidechain]
        replies += RowKind.REPLY in kinds
        if RowKind.TURN_END in kinds or RowKind.ERROR in kinds:
            limit = LIMIT_REPLIES
        if RowKind.PROMPT in kinds or replies >= limit:
            break
    return found[::-1]


def queued_messages(path: Path, count: int) -> list[str]:
    """The last `count` that were queued, oldest first: a person's, or a task's report."""
    queued = [
        as_text(fields.get("content")) or ""
        for fields in backwards(path, 0, path.stat().st_size)
        if fields.get("type") == "queue-operation" and fields.get("operation") == "enqueue"
    ]
    return [text for text in reversed(queued[:count]) if text]


def mentioning(path: Path, start: int, words: re.Pattern[bytes]) -> Iterator[Fields]:
    """The rows whose text has the words, newest first. It looks further than `backwards` does."""
    with path.open("rb") as file:
        end = file.seek(0, os.SEEK_END)
        lines = lines_backwards(file, max(start, end - LIMIT_BYTES), end, LIMIT_BYTES)
        yield from (objects.loads(line) for line in lines if words.search(line))


def permission_mode(path: Path) -> str | None:
    """A change of mode is written at the next prompt, or when the client exits."""
    return _latest(path, "permissionMode")


def working_folder(path: Path) -> str | None:
    """It follows `cd` in the Bash tool."""
    return _latest(path, "cwd")


def _latest(path: Path, key: str) -> str | None:
    found = (fields.get(key) for fields in backwards(path, 0, path.stat().st_size))
    return next(filter(None, map(as_text, found)), None)


def has_reply(path: Path) -> bool:
    found = (rows.reduce(fields, 0) for fields in backwards(path, 0, path.stat().st_size))
    return any(reduced and reduced[0].kind is RowKind.REPLY for reduced in found)
