"""What the resumed model is told: which work the restart cut, and how to go on with it."""

import json
from collections.abc import Iterator
from pathlib import Path

from ccswitch_core.actions import Respawn
from ccswitch_core.facts import UNNAMED
from ccswitch_io.base import files
from ccswitch_io.client import background, transcript
from ccswitch_io.errors import without_tokens
from ccswitch_io.hook.resumed import HOW_TO_CONTINUE, listing
from ccswitch_io.ipc import mailbox
from ccswitch_io.store.launches import Record

_OPENING = "ccswitch restarted this session. Any MCP servers have restarted, and lost their state."


def notes(intent: Respawn, path: Path, record: Record, since_ms: int) -> Iterator[str]:
    """Read before the kill, since a client that is ending writes that its shells have ended."""
    found = background.running_shells(path, record.own_rows_from(intent.conversation), since_ms)
    shells = [f"- in {shell.folder}: {shell.command}" for shell in found.values()]
    shells += [f"- task {task}" for task in intent.cut_shells if task not in (*found, UNNAMED)]
    if shells:
        opening = "These background shells were stopped. Start again those that are still needed:"
        yield "\n".join([opening, *shells])
    if (folder := transcript.working_folder(path)) and folder != record.folder:
        yield f"Your shell was in {folder}, and is now back in {record.folder}."
    for text in transcript.queued_messages(path, intent.cut_messages):
        if not text.startswith("<task-"):
            yield f"The user had queued this message, which was never delivered:\n{text}"
        elif "<status>completed<" in text:
            yield f"A background task had finished, and its report was never delivered:\n{text}"


def leave(folder: Path, agents: dict[str, str], others: list[str]) -> None:
    """For the new launch's hooks to hand on."""
    told = f"These subagents were stopped unfinished. {HOW_TO_CONTINUE}\n{listing(agents)}"
    text = without_tokens("\n\n".join([_OPENING, *([told] if agents else []), *others]))
    files.replace(folder / mailbox.BRIEF, json.dumps({"text": text}).encode())
    files.replace(folder / mailbox.AWAITED, json.dumps(agents).encode())


def pointer(folder: Path) -> str:
    """For the prompt of a session whose hooks do not run."""
    return f"(ccswitch restarted this session. First read what that cut: {folder / mailbox.BRIEF})"
