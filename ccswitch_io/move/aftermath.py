"""What the kill has really cut, read from the transcript once the old client has gone.

A message or a scheduled prompt can arrive between the last look and the kill.
"""

from pathlib import Path
from typing import NamedTuple

from ccswitch_core.fold.turn import read_turn
from ccswitch_core.state import Phase, Turn
from ccswitch_io.client import background, queue, transcript
from ccswitch_io.hook import resumed
from ccswitch_io.move import brief, notice
from ccswitch_io.store.launches import Handover, Record

# The last look is at most this much older than the handover.
_LOOK_MS = 1000


class Cut(NamedTuple):
    prompt: str | None
    agents: dict[str, str]
    # For the model, and for the person by the log's word for each loss.
    notes: list[str]
    told: dict[str, str]
    # The prompt goes on with the turn that was cut.
    in_turn: bool = False


def read(path: Path | None, old: Record, handover: Handover, continue_prompt: str) -> Cut:
    if path is None:
        return Cut(handover.prompt, {}, handover.notes, {})
    own = transcript.Own(path, old.own_rows_from(handover.conversation), handover.since_ms)
    # A stream's relay has the program's own prompts, and sends them again.
    queued = [text for text in queue.undelivered(own) if queue.is_report(text) or not old.streamed]
    messages = [text for text in queued if not queue.is_report(text)]
    turn = read_turn(own.latest_turn())
    begun = turn.prompt_ms > handover.at_ms - _LOOK_MS and not _is_answered(turn)
    notes = [*handover.notes, *brief.undelivered(queued)]
    told = {"queued-message": notice.about_the_queue(messages)}
    folder = handover.works_in or old.folder
    if shell_folder := brief.shell_folder(own, folder):
        notes.append(f"Your shell was in {shell_folder}, and is now back in {folder}.")
        told["shell-folder"] = f"The model is told that its shell is no longer in {shell_folder}."
    prompt, agents = None, {}
    if handover.prompt or begun or messages:
        prompt = _wording(path, old, continue_prompt, cut=bool(handover.prompt or begun))
    if prompt or handover.agents:
        agents = background.unfinished_agents(own, handover.agents, handover.at_ms)
    if agents and not prompt:
        told["subagents"] = "Its subagents are stopped until your next prompt."
    if turn.failed_to_compact and not prompt:
        prompt = transcript.last_compact_command(own)
        told["compact"] = "Your /compact is run again."
    return Cut(prompt, agents, notes, told, bool(prompt) and not _is_answered(turn))


def _wording(path: Path, old: Record, continue_prompt: str, *, cut: bool) -> str:
    """`continue_prompt` is only for a turn that a person began and that has not ended.

    After any other, the model may have asked a question, and would take it for the answer.
    """
    turn = read_turn(transcript.latest_turn(path, 0, path.stat()))
    if turn.phase is Phase.UNANSWERED:
        return resumed.ANSWER
    by_a_person = old.headless or turn.human_ms == turn.prompt_ms
    return continue_prompt if cut and by_a_person and not _is_answered(turn) else resumed.NO_ANSWER


def _is_answered(turn: Turn) -> bool:
    """A client that is ending may still run tools, and may not write that its turn is over."""
    last_word = turn.reply is not None and not (turn.reply.tools or turn.reply.agent_tools)
    return turn.phase is Phase.DONE or (last_word and turn.phase is not Phase.FAILED)
