"""What the resumed model is told: which work the restart cut, and how to go on with it."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from ccswitch_core.facts import UNNAMED
from ccswitch_io.base.clock import now_ms
from ccswitch_io.client import background, transcript
from ccswitch_io.client.children import Hook
from ccswitch_io.client.hooks import add_to_prompt
from ccswitch_io.client.tasks import WAKE_UP
from ccswitch_io.errors import without_tokens
from ccswitch_io.hook.resumed import HOW_TO_CONTINUE, listing
from ccswitch_io.ipc import mailbox

_OPENING = "ccswitch restarted this session. Any MCP servers have restarted, and lost their state."
# The client shows the model only the start of a hook's answer that has over 10,000 characters.
_PART = 4500


def unread(old: Path) -> list[str]:
    """The notes of the last brief, if no prompt has taken it to the model."""
    return list(mailbox.BRIEF.read(old).get("notes", []))


def cut_work(
    old: Path, own: transcript.Own | None, cut_shells: Iterable[str], hooks: Iterable[Hook] = ()
) -> Iterator[str]:
    """Notes on the work that a kill ends. Call it first: an ending client marks it all as ended."""
    found, ended = background.running_tasks(own) if own else ({}, set())
    listed = mailbox.TASKS.read(old).get("tasks", [])
    commands = {task.get("id"): task.get("command") for task in listed}
    shells = [
        f"- in {task.folder}: {task.given.get('command')}"
        for task in found.values()
        if task.kind == "shell"
    ]
    others = (task for task in cut_shells if task not in (*found, *ended, UNNAMED))
    shells += [f"- {commands.get(task) or f'task {task}'}" for task in others]
    if shells:
        opening = "These background shells were stopped. Start again those that are still needed:"
        yield "\n".join([opening, *shells])
    # The last Stop has listed those of earlier turns, and the transcript shows this turn's too.
    listed = [task for task in listed if task.get("id") not in ended]
    described = {task.get("description") for task in listed}
    listed += [
        {**task.given, "type": task.kind}
        for name, task in found.items()
        if name not in commands and (task.given.get("description") or name) not in described
    ]
    tasks = [line for task in listed if (line := _task(task))]
    tasks += [f"- a hook, whose outcome will not come: {hook.command}" for hook in hooks]
    for job in background.lost_jobs(old, own and own.path):
        when = f"{'every' if job.get('recurring') else 'once at'} {job.get('schedule')}"
        tasks.append(f"- the CronCreate job for {when}, with the prompt: {job.get('prompt')}")
    if tasks:
        yield "\n".join(["These ended too. Set up again those that are still needed:", *tasks])


def _task(task: dict[str, object]) -> str | None:
    kind, due_ms = task.get("type"), task.get("next_fire_at")
    if kind == WAKE_UP:
        when = "later"
        if isinstance(due_ms, int | float):
            when = time.strftime("%H:%M", time.localtime(due_ms / 1000))
            when += f" (in {max(due_ms - now_ms(), 0) // 1000:.0f} s)"
        return f"- the ScheduleWakeup for {when}, with the prompt: {task.get('prompt')}"
    if kind in ("shell", "subagent"):
        return None
    about = (task.get(key) for key in ("name", "description", "command"))
    return f"- {kind}: {'; '.join(map(str, filter(None, about)))}"


def shell_folder(own: transcript.Own, folder: str) -> str | None:
    """Where a `cd` had taken the model's shell, if not to the session's own folder."""
    found = transcript.working_folder(own)
    return None if found == folder else found


def undelivered(queued: list[str]) -> Iterator[str]:
    for text in queued:
        if not background.is_report(text):
            yield f"The user had queued this message, which was never delivered:\n{text}"
        elif "<status>completed<" in text:
            yield f"A background task had finished, and its report was never delivered:\n{text}"


def leave(folder: Path, agents: dict[str, str], others: list[str]) -> None:
    """Leaves the model's brief for the new launch's hooks, in parts if it is long."""
    told = f"These subagents were stopped unfinished. {HOW_TO_CONTINUE}\n{listing(agents)}"
    others = list(map(without_tokens, others))
    text = "\n\n".join([_OPENING, *([without_tokens(told)] if agents else []), *others])
    first, *rest = parts = _parts(text)
    mailbox.BRIEF.write(folder, {"text": first, "notes": others})
    for n, part in enumerate(rest, start=2):
        answer = add_to_prompt(f"(Part {n} of {len(parts)} of ccswitch's note.)\n{part}")
        mailbox.BRIEF_PART.of(f"{n:03}").write(folder, answer)
    mailbox.AWAITED.write(folder, agents)


def _parts(text: str) -> list[str]:
    """The text in parts, cut between lines or else words. An emoji counts as two characters."""
    size = _PART if max(text) > "\uffff" else 2 * _PART
    parts = []
    while len(text) > size:
        ends = (text.rfind(gap, size // 2, size) + 1 for gap in "\n ")
        end = next(filter(None, ends), size)
        parts.append(text[:end])
        text = text[end:]
    return [*parts, text]


def pointer(folder: Path) -> str:
    """A sentence that sends the model to its brief, for a session whose hooks do not run."""
    return f"(ccswitch restarted this session. First read what that cut: {folder / mailbox.BRIEF})"
