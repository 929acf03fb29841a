"""What a launch has in flight, by its transcripts: subagents, tasks, jobs and queued messages."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from attrs import evolve as replace

from ccswitch_core.fold.turn import read_turn
from ccswitch_core.rules import resume
from ccswitch_core.state import Turn
from ccswitch_io.base.files import read_object
from ccswitch_io.base.objects import as_name, as_object, as_text
from ccswitch_io.client import rows, tasks, transcript
from ccswitch_io.client.rows import Fields
from ccswitch_io.client.transcript import Own
from ccswitch_io.ipc import mailbox

_TASK_NEWS = re.compile(rb'backgroundTaskId|<task-id>|"task_id"|"taskId"|teammate_spawned')
# A monitor's reports name it too, but only the last has a status.
_END_NOTICE = re.compile(r"<task-id>([\w-]+)<(?:(?!<task-id>).)*?<status>", re.DOTALL)
_META = re.compile(r"""\b(name|description):\s*["']([^"'\n]*)""")
_OPERATION = re.compile(rb'"type": ?"queue-operation"')


class Task(NamedTuple):
    """Work that a tool call has left running, other than a subagent."""

    kind: str
    # What the tool was given, and where.
    given: Fields
    folder: str


def _turn(path: Path) -> Turn:
    found = transcript.latest_turn(path, 0, path.stat())
    return read_turn([replace(row, sidechain=False) for row in found])


def unfinished_agents(own: Own, at_work: Iterable[str], until_ms: int) -> dict[str, str]:
    """The task of each subagent that the core wants continued, by its id.

    The agents of a workflow and teammates are left out, since the client cannot continue them.
    """
    seen = {
        agent: resume.Subagent(_turn(file), file.stat().st_mtime * 1000)
        for agent, file in transcript.subagents(own.path, own.since_ms).items()
    }
    wanted = resume.subagents(seen, at_work, _turn(own.path), until_ms)
    metas = {agent: _meta(own.path, agent) for agent in wanted}
    return {
        agent: " ".join((as_text(meta.get("description")) or "(no description)").split())
        for agent, meta in metas.items()
        if meta and not meta.get("teamName")
    }


def _meta(path: Path, agent: str) -> Fields:
    """The subagent's description. It is empty for a workflow's, whose files are elsewhere."""
    return read_object(transcript.of_subagent(path, agent).with_suffix(".meta.json"))


def lost_jobs(launch: Path, path: Path | None) -> list[Fields]:
    """The scheduled jobs that a resume would not find in the transcript, as after `/clear`."""
    jobs: list[Fields] = mailbox.TASKS.read(launch).get("jobs", [])
    return [job for job in jobs if not (path and _is_written(path, str(job.get("id"))))]


def _is_written(path: Path, job: str) -> bool:
    for fields in transcript.mentioning(path, 0, re.compile(re.escape(job.encode()))):
        # The client's own record of what it carries lists the others as `otherArmed`.
        carried = as_object(fields.get("attachment")).get("tasks")
        if as_object(fields.get("toolUseResult")).get("id") == job or job in str(carried):
            return True
    return False


def running_tasks(own: Own) -> tuple[dict[str, Task], set[str | None]]:
    """The tasks with no word of their end, by id, and the ids of those that have ended."""
    started: dict[str, tuple[Path, str]] = {}
    ended: set[str | None] = set()
    files = transcript.subagents(own.path, own.since_ms).values()
    for part in (own, *(Own(file, 0, own.since_ms) for file in files)):
        for fields in part.mentioning(_TASK_NEWS):
            result, calls = as_object(fields.get("toolUseResult")), rows.reduce(fields, 0)
            ended.update(_END_NOTICE.findall(str(fields)), [as_name(result.get("task_id"))])
            named = (as_name(result.get(key)) for key in ("backgroundTaskId", "taskId", "agent_id"))
            if (task := next(filter(None, named), None)) and calls and calls[0].tools:
                started[task] = part.path, calls[0].tools[0]
    running = ((task, call) for task, call in reversed(started.items()) if task not in ended)
    return {name: task for name, (file, call) in running for task in _begun_by(file, call)}, ended


def _begun_by(path: Path, call: str) -> Iterator[Task]:
    for fields in transcript.mentioning(path, 0, re.compile(re.escape(call.encode()))):
        for block in rows.blocks(as_object(fields.get("message")).get("content"), "tool_use"):
            if block.get("id") == call:
                tool, given = block.get("name"), as_object(block.get("input"))
                # A workflow's name is in its script.
                given |= dict(_META.findall(str(given.get("script"))[:1000])[::-1])
                if kind := "shell" if tool == "Bash" else tasks.kind_begun(tool, given):
                    yield Task(kind, given, str(fields.get("cwd")))
                return


def is_report(text: str) -> bool:
    """True if a queued message is from a task, and not from a person."""
    return text.startswith("<task-")


def undelivered(own: Own) -> list[str]:
    """The messages that the client had queued and never delivered, oldest first."""
    waiting: list[str] = []
    for fields in reversed(list(own.mentioning(_OPERATION))):
        operation, text = fields.get("operation"), as_text(fields.get("content")) or ""
        if operation == "enqueue":
            waiting.append(text)
        elif operation == "popAll":
            waiting = list(filter(is_report, waiting))
        elif text in waiting:
            waiting.remove(text)
        elif operation and waiting and not text:
            # The client takes a person's messages first.
            waiting.remove(min(waiting, key=is_report))
    return list(filter(None, waiting))
