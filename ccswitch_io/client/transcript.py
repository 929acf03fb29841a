"""Finds a conversation's transcript and reads its end. It is never written to."""

import json
import os
import re
from collections.abc import Container, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from attrs import evolve as replace

from ccswitch_core.facts import Row, RowKind
from ccswitch_io.base import objects
from ccswitch_io.base.files import lines_backwards
from ccswitch_io.base.objects import as_object, as_text
from ccswitch_io.client import rows
from ccswitch_io.client.rows import Fields

# How far back a read goes, so that its cost does not grow with the conversation.
LIMIT_BYTES = 32 * 1024 * 1024
LIMIT_LINES = 600
LIMIT_REPLIES = 40
GLANCE_REPLIES = 2
_OUTPUT, _ERROR_CHARACTERS = "<local-command-stdout>", 2000
# A fork's output is written within this long of its last row.
_FORK_MS = 60_000
_HEAD_BYTES = 64 * 1024
_FIRST_PARENT = re.compile(rb'^\{"parentUuid": ?(null)?', re.MULTILINE)
OF_A_TURN = (RowKind.PROMPT, RowKind.REPLY, RowKind.RESULT, RowKind.ERROR)


class Worktree(NamedTuple):
    folder: str
    # From where the session entered it.
    origin: str


class Own(NamedTuple):
    """The part of a transcript that one launch wrote. What older rows held died with their client.

    A move knows the offset at which its launch began. For `--continue`, `/resume` or a fork,
    only the dates of the rows tell.
    """

    path: Path
    start: int
    since_ms: int

    def mentioning(self, words: re.Pattern[bytes]) -> Iterator[Fields]:
        """The launch's rows whose text has the words, newest first."""
        found = mentioning(self.path, self.start, words)
        return (fields for fields in found if is_since(fields, self.since_ms))

    def latest_turn(self) -> list[Row]:
        found = latest_turn(self.path, self.start, self.path.stat())
        return [row for row in found if row.at_ms >= self.since_ms]


def is_since(fields: Fields, since_ms: int) -> bool:
    """True if the row is from that time or later, or has no date."""
    return (rows.time_ms(fields.get("timestamp")) or since_ms) >= since_ms


def find(config_dir: Path, folder: str, conversation: str, told: object = None) -> Path | None:
    """Finds a transcript by its conversation's id. `told` is the path that a hook gave."""
    name, projects = f"{conversation}.jsonl", config_dir / "projects"
    usual = projects / _project(folder) / name
    for path in (Path(as_text(told) or usual), usual):
        if path.name == name and os.path.isfile(path):
            return path
    return next(projects.glob(f"*/{name}"), None)


def _project(folder: str) -> str:
    """The client's name for a folder's transcripts. It adds a hash to a name that is cut here."""
    return re.sub(r"[^A-Za-z0-9]", "-", folder)[:200]


def newest(config_dir: Path, folder: str) -> Path | None:
    """The transcript that `--continue` is likely to open. No move goes by this guess."""
    found = (config_dir / "projects" / _project(folder)).glob("*.jsonl")
    return max(found, key=os.path.getmtime, default=None)


def of_subagent(transcript: Path, agent: str) -> Path:
    return transcript.with_suffix("") / "subagents" / f"agent-{agent}.jsonl"


def subagents(transcript: Path, since_ms: int) -> dict[str, Path]:
    """The transcripts of its subagents that were written to since then, by id."""
    found = sorted(of_subagent(transcript, "").parent.glob("agent-*.jsonl"))
    recent = (each for each in found if each.stat().st_mtime * 1000 >= since_ms)
    return {each.stem.removeprefix("agent-"): each for each in recent}


def backwards(path: Path, start: int = 0, end: int | None = None) -> Iterator[Fields]:
    """Each row that parses, newest first. The last may be half written."""
    with path.open("rb") as file:
        end = file.seek(0, os.SEEK_END) if end is None else end
        start = max(start if start <= end else 0, end - LIMIT_BYTES)
        for line in islice(lines_backwards(file, start, end, LIMIT_BYTES), LIMIT_LINES):
            try:
                yield as_object(json.loads(line))
            except (ValueError, RecursionError):
                continue


def latest_turn(
    path: Path,
    start: int,
    stat: os.stat_result,
    *,
    glance: bool = False,
    own: Container[str] | None = None,
) -> list[Row]:
    """The rows from the latest prompt on, oldest first, none from before the offset `start`.

    A `glance` stops early at a turn that is plainly still going, and may miss an older tool call
    that still runs. With `own`, only the rows of the turns with those ids count.
    """
    found: list[Row] = []
    replies, limit = 0, GLANCE_REPLIES if glance else LIMIT_REPLIES
    listed: Iterable[Fields] = backwards(path, start, stat.st_size)
    if own is not None:
        listed = [fields for fields, is_own in _attributed(listed, own) if is_own]
    for fields in listed:
        reduced = rows.reduce(fields, stat.st_mtime_ns // 1_000_000)
        reduced = reduced or _error_of_a_fork(path, fields)
        found += reversed(reduced)
        kinds = [row.kind for row in reduced if not row.sidechain]
        replies += RowKind.REPLY in kinds
        if RowKind.TURN_END in kinds or RowKind.ERROR in kinds:
            limit = LIMIT_REPLIES
        if RowKind.PROMPT in kinds or replies >= limit:
            break
    return found[::-1]


def _error_of_a_fork(path: Path, fields: Fields) -> list[Row]:
    """The error in which a skill with `context: fork` has ended, if this row shows one.

    Such a skill runs as a subagent, whose last words are the command's output. If its transcript
    marks those words as an error, the whole turn has ended in it.
    """
    said = str(fields.get("content")) if fields.get("subtype") == "local_command" else ""
    if not said.startswith(_OUTPUT) or len(said) > _ERROR_CHARACTERS:
        return []
    at_ms = rows.time_ms(fields.get("timestamp")) or 0
    for file in subagents(path, at_ms - _FORK_MS).values():
        last = (row for each in backwards(file) for row in rows.reduce(each, 0))
        row = next((row for row in last if row.kind in OF_A_TURN), None)
        if row and row.kind is RowKind.ERROR and said.startswith(_OUTPUT + row.text):
            return [replace(row, sidechain=False, at_ms=at_ms)]
    return []


def _attributed(listed: Iterable[Fields], own: Container[str]) -> list[tuple[Fields, bool]]:
    """The rows, each with whether our client wrote it. One with no turn id goes with its parent."""
    found, ours = [], set()
    for fields in reversed(list(listed)):
        name, turn = as_text(fields.get("uuid")), as_text(fields.get("promptId"))
        is_own = not name or (turn in own if turn else as_text(fields.get("parentUuid")) in ours)
        if name and is_own:
            ours.add(name)
        found.append((fields, is_own))
    return found[::-1]


def _turn_row(fields: Fields) -> Row | None:
    found = rows.reduce(fields, 0)
    return next((row for row in found if row.kind in OF_A_TURN and not row.sidechain), None)


def ends_in_own_turn(path: Path, start: int, since_ms: int, own: Container[str]) -> bool:
    """True unless another client wrote the last turn, from which a resume would go on."""
    for fields, is_own in _attributed(backwards(path, start), own):
        if row := _turn_row(fields):
            return is_own or row.at_ms < since_ms
    return True


def last_turn_ms(path: Path) -> int:
    found = map(_turn_row, backwards(path))
    return next((row.at_ms for row in found if row), 0)


def has_its_start(path: Path) -> bool:
    """False if the file was deleted, and the client has written its later rows to a new one."""
    with path.open("rb") as file:
        first = _FIRST_PARENT.search(file.read(_HEAD_BYTES))
    return first is None or bool(first[1])


def mentioning(path: Path, start: int, words: re.Pattern[bytes]) -> Iterator[Fields]:
    """The rows whose text has the words, newest first. It looks further than `backwards` does."""
    with path.open("rb") as file:
        end = file.seek(0, os.SEEK_END)
        lines = lines_backwards(file, max(start, end - LIMIT_BYTES), end, LIMIT_BYTES)
        yield from (objects.loads(line) for line in lines if words.search(line))


def permission_mode(path: Path, *, exited: bool = False) -> str | None:
    """The last mode that the transcript shows. Each prompt has one, and some rows have only that.

    As it exits, an interactive client adds such a row, unless the last of them is still right. So
    once it has `exited`, that row counts, whatever a later prompt says.
    """
    at_exit = _latest(path, "permissionMode", of_type="permission-mode") if exited else None
    return at_exit or _latest(path, "permissionMode")


def working_folder(own: Own) -> str | None:
    """Where the Bash tool's shell last was."""
    found = (as_text(fields.get("cwd")) for fields in own.mentioning(re.compile(rb'"cwd"')))
    return next(filter(None, found), None)


def _latest(path: Path, key: str, of_type: str | None = None) -> str | None:
    newest = backwards(path)
    found = (fields.get(key) for fields in newest if of_type in (None, fields.get("type")))
    return next(filter(None, map(as_text, found)), None)


def chosen_model(path: Path) -> str | None:
    """The model of the last reply, unless the client had fallen back to it from another."""
    model = None
    for fields in backwards(path):
        row = _turn_row(fields)
        if fields.get("subtype") == "model_fallback":
            model = as_text(fields.get("originalModel"))
        elif row and row.kind is RowKind.REPLY:
            model = model or row.model
        elif row and row.kind is RowKind.PROMPT and model:
            break
    return model


def last_compact_command(own: Own) -> str:
    for fields in own.mentioning(re.compile(rb'"command": ?"compact"')):
        if run := as_object(fields.get("commandRun")):
            return f"/compact {run.get('args', '')}".strip()
    return "/compact"


def worktree(path: Path) -> Worktree | None:
    """The worktree that the session is in. A resume goes back to it, even after a /cd."""
    for fields in mentioning(path, 0, re.compile(rb'"type": ?"worktree-state"')):
        if fields.get("type") == "worktree-state":
            state = as_object(fields.get("worktreeSession"))
            folder, origin = as_text(state.get("worktreePath")), as_text(state.get("originalCwd"))
            return Worktree(folder, origin or folder) if folder and os.path.isdir(folder) else None
    return None


def has_drifted(path: Path) -> bool:
    """True if the transcript has lines, and none is a message that ccswitch knows.

    The client makes the file at the first message, so a file with lines has one.
    """
    has_rows = False
    for fields in backwards(path, 0, path.stat().st_size):
        if _is_message(fields):
            return False
        has_rows = True
    # One whole line is enough to judge by, even if it is not JSON any more.
    with path.open("rb") as file:
        return has_rows or b"\n" in file.read(LIMIT_BYTES)


def _is_message(fields: Fields) -> bool:
    # After /clear or /rename there is only a local command, which `rows` rightly passes over.
    if fields.get("type") == "user" and "<command-name>" in str(fields.get("message")):
        return True
    if fields.get("subtype") == "local_command":
        return True
    return any(row.kind in OF_A_TURN for row in rows.reduce(fields, 0))


def prompts_heard(own: Own) -> list[str]:
    """The ids of the launch's user rows, and of the queued messages that joined a turn."""
    ids = (
        fields.get("uuid")
        if fields.get("type") == "user"
        else as_object(fields.get("attachment")).get("source_uuid")
        for fields in backwards(own.path, own.start)
    )
    return [*filter(None, ids)]
