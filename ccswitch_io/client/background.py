"""A launch's subagents and background shells, as its transcripts show them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from attrs import evolve as replace

from ccswitch_core.fold.turn import read_turn
from ccswitch_core.state import Phase, Trouble, Turn
from ccswitch_io.base.files import read_object
from ccswitch_io.client import rows, transcript
from ccswitch_io.client.rows import Fields
from ccswitch_io.ipc import mailbox
from ccswitch_io.ipc.objects import as_name, as_object, as_text

# A reply that was already on its way when a subagent failed shows nothing of that failure.
_REPLY_MS = 60_000
_SHELL_NEWS = re.compile(rb'backgroundTaskId|<task-id>|"task_id"')


class Shell(NamedTuple):
    command: str
    folder: str


def subagents(path: Path, since_ms: int) -> dict[str, Path]:
    found = sorted(transcript.of_subagent(path, "").parent.glob("agent-*.jsonl"))
    recent = (each for each in found if each.stat().st_mtime * 1000 >= since_ms)
    return {each.stem.removeprefix("agent-"): each for each in recent}


def _turn(path: Path) -> Turn:
    found = transcript.latest_turn(path, 0, path.stat())
    return read_turn([replace(row, sidechain=False) for row in found])


def unfinished_agents(path: Path, since_ms: int, at_work: Iterable[str]) -> dict[str, str]:
    """Each one's task, by its id: those `at_work`, and those that the API has just refused."""
    turns = {agent: _turn(file) for agent, file in subagents(path, since_ms).items()}
    lately_ms = _turn(path).reply_ms - _REPLY_MS
    refused = (
        agent
        for agent, turn in turns.items()
        if turn.error and turn.error.trouble in (Trouble.WALL, Trouble.AUTH)
        if turn.error.row.at_ms >= lately_ms
    )
    # One may have finished while its client was ending.
    working = (agent for agent in at_work if turns.get(agent, Turn()).phase is not Phase.DONE)
    return {agent: _task(path, agent) for agent in (*working, *refused)}


def _task(path: Path, agent: str) -> str:
    meta = read_object(transcript.of_subagent(path, agent).with_suffix(".meta.json"))
    return " ".join((as_text(meta.get("description")) or "(no description)").split())


def lost_jobs(launch: Path, path: Path | None) -> list[Fields]:
    """A resume finds its scheduled jobs in the transcript. After `/clear` they are not there."""
    jobs: list[Fields] = read_object(launch / mailbox.TASKS).get("jobs", [])
    return [job for job in jobs if not (path and _is_written(path, str(job.get("id"))))]


def _is_written(path: Path, job: str) -> bool:
    for fields in transcript.mentioning(path, 0, re.compile(re.escape(job.encode()))):
        # The client's own record of what it carries lists the others as `otherArmed`.
        carried = as_object(fields.get("attachment")).get("tasks")
        if as_object(fields.get("toolUseResult")).get("id") == job or job in str(carried):
            return True
    return False


def running_shells(path: Path, start: int, since_ms: int) -> dict[str, Shell]:
    """Those with no word of their end, by id. Hooks name them only once a turn has ended."""
    started: dict[str, tuple[Path, str]] = {}
    ended: set[str | None] = set()
    for file, offset in (
        (path, start),
        *((each, 0) for each in subagents(path, since_ms).values()),
    ):
        for fields in transcript.mentioning(file, offset, _SHELL_NEWS):
            result = as_object(fields.get("toolUseResult"))
            ended.update(
                re.findall(r"<task-id>([\w-]+)<", str(fields)), [as_name(result.get("task_id"))]
            )
            task, calls = as_name(result.get("backgroundTaskId")), rows.reduce(fields, 0)
            if task and calls and calls[0].tools:
                started[task] = file, calls[0].tools[0]
    running = ((task, call) for task, call in reversed(started.items()) if task not in ended)
    return {task: shell for task, (file, call) in running for shell in _shell(file, call)}


def _shell(path: Path, call: str) -> Iterator[Shell]:
    for fields in transcript.mentioning(path, 0, re.compile(re.escape(call.encode()))):
        for block in rows.blocks(as_object(fields.get("message")).get("content"), "tool_use"):
            if block.get("id") == call:
                command = as_object(block.get("input")).get("command")
                yield Shell(str(command), str(fields.get("cwd")))
                return
