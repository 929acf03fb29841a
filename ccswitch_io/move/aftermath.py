"""What the kill has really cut, read from the transcript once the old client has gone.

A message or a scheduled prompt can arrive between the last look and the kill.
"""

from pathlib import Path
from typing import NamedTuple

from ccswitch_core.fold.turn import read_turn
from ccswitch_core.state import Phase, Turn
from ccswitch_io.client import background, queue, transcript
from ccswitch_io.move import brief, notice
from ccswitch_io.store.launches import Handover, Record

# The last look is at most this much older than the handover.
_LOOK_MS = 1000


class Cut(NamedTuple):
    prompt: str | None
    agents: dict[str, str]
    # For the model, and for the person.
    notes: list[str]
    told: list[str]


def read(path: Path | None, old: Record, handover: Handover, continue_prompt: str) -> Cut:
    if path is None:
        return Cut(handover.prompt, {}, handover.notes, [])
    start = old.own_rows_from(handover.conversation)
    queued = queue.undelivered(path, start)
    messages = [text for text in queued if not queue.is_report(text)]
    turn = read_turn(transcript.latest_turn(path, start, path.stat()))
    begun = turn.prompt_ms > handover.at_ms - _LOOK_MS
    prompt = handover.prompt or (continue_prompt if begun and not _is_answered(turn) else None)
    notes, told = [*handover.notes, *brief.undelivered(queued)], [notice.about_the_queue(messages)]
    folder = handover.works_in or old.folder
    if shell_folder := brief.shell_folder(path, folder):
        notes.append(f"Your shell was in {shell_folder}, and is now back in {folder}.")
        told.append(f"The model is told that its shell is no longer in {shell_folder}.")
    prompt, agents = prompt or (continue_prompt if messages else None), {}
    if prompt or handover.agents:
        agents = background.unfinished_agents(path, handover.old.at_ms, handover.agents)
    if agents and not prompt:
        told.append("Its subagents are stopped until your next prompt.")
    if turn.failed_to_compact and not prompt:
        prompt = transcript.last_compact_command(path, start)
        told.append("Your /compact is run again.")
    return Cut(prompt, agents, notes, told)


def _is_answered(turn: Turn) -> bool:
    """A client that is ending may still run tools, and may not write that its turn is over."""
    last_word = turn.reply is not None and not (turn.reply.tools or turn.reply.agent_tools)
    return turn.phase is Phase.DONE or (last_word and turn.phase is not Phase.FAILED)
