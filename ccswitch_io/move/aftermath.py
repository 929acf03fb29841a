"""What the kill has really cut, read from the transcript once the old client has gone.

A message or a scheduled prompt can arrive between the last look and the kill.
"""

from pathlib import Path
from typing import NamedTuple

from ccswitch_core.fold.turn import read_turn
from ccswitch_core.rules import resume
from ccswitch_core.rules.resume import Prompt
from ccswitch_io.client import background, hooks, transcript
from ccswitch_io.move import brief
from ccswitch_io.store.launches import Handover, Record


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
    queued = [
        text
        for text in background.undelivered(own)
        if background.is_report(text) or not old.streamed
    ]
    messages = [text for text in queued if not background.is_report(text)]
    turn = read_turn(own.latest_turn())
    notes = [*handover.notes, *brief.undelivered(queued)]
    told = {"queued-message": _about_the_queue(messages)}
    folder = handover.works_in or old.folder
    if shell_folder := brief.shell_folder(own, folder):
        notes.append(f"Your shell was in {shell_folder}, and is now back in {folder}.")
        told["shell-folder"] = f"The model is told that its shell is no longer in {shell_folder}."
    kind = resume.prompt(
        turn,
        read_turn(transcript.latest_turn(path, 0, path.stat())),
        intended=bool(handover.prompt),
        ordered_ms=handover.at_ms,
        queued=bool(messages),
        headless=old.headless,
    )
    prompt = {
        Prompt.CONTINUE: continue_prompt,
        Prompt.ANSWER: hooks.ANSWER,
        Prompt.AUTOMATIC: hooks.NO_ANSWER,
        Prompt.COMPACT: None,
        None: None,
    }[kind]
    agents = {}
    if prompt or handover.agents:
        agents = background.unfinished_agents(own, handover.agents, handover.at_ms)
    if agents and not prompt:
        told["subagents"] = "Its subagents are stopped until your next prompt."
    if kind is Prompt.COMPACT:
        prompt, told["compact"] = (
            transcript.last_compact_command(own),
            "Your /compact is run again.",
        )
    return Cut(prompt, agents, notes, told, bool(prompt) and not resume.is_answered(turn))


def _about_the_queue(messages: list[str]) -> str:
    if not messages:
        return ""
    lost = ", without any image" if any("[Image #" in text for text in messages) else ""
    return f"What you had queued is given to the model as text{lost}."
