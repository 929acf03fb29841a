"""What a resumed client goes on with, and which launches can never be resumed.

These rules run where the facts are known: in the gate, or in the successor once the old client has
gone. A message or a scheduled prompt can arrive between the last look and the kill, so the intent
to move cannot settle them. Their results reach the log in `Launch` and `Resumed`.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ccswitch_core.facts import Launch
from ccswitch_core.hook_rules import MODES
from ccswitch_core.state import Phase, Trouble, Turn
from ccswitch_core.tuning import Tuning

_TUNING = Tuning()
_NOT_RESUMABLE = ("--bg", "--background", "--no-session-persistence")
# With one of these flags, a headless session could not be continued faithfully.
_NOT_CONTINUED = {
    "--task-budget": "sets a limit of which only the API knows what is left",
    **dict.fromkeys(("--sdk-url", "--args-from-env"), "hides how it is driven"),
    **dict.fromkeys(("-w", "--worktree"), "makes a folder that may go when the client ends"),
}


class Prompt(Enum):
    """What a resumed client is prompted with."""

    # The operator's `continue_prompt`.
    CONTINUE = auto()
    # A request to answer the prompt that was stopped for the move.
    ANSWER = auto()
    # A message which says that it is automatic, and is no answer to a question.
    AUTOMATIC = auto()
    # The /compact command that met the wall.
    COMPACT = auto()


def prompt(
    own: Turn, latest: Turn, *, intended: bool, ordered_ms: int, queued: bool, headless: bool
) -> Prompt | None:
    """The prompt for the next client, or None if it is to wait for a person.

    `own` is the old launch's last turn, and `latest` the conversation's, whoever wrote it. The move
    was ordered at `ordered_ms`, and `intended` a prompt or not. `queued` is whether a message was
    still waiting to be delivered.
    """
    begun = own.prompt_ms > ordered_ms - _TUNING.last_look_ms and not is_answered(own)
    if not (intended or begun or queued):
        return Prompt.COMPACT if own.failed_to_compact else None
    if latest.phase is Phase.UNANSWERED:
        return Prompt.ANSWER
    # After any turn but a person's unfinished one, the model may have asked a question, and would
    # take `continue_prompt` for the answer.
    by_a_person = headless or latest.human_ms == latest.prompt_ms
    is_cut = (intended or begun) and not is_answered(latest)
    return Prompt.CONTINUE if is_cut and by_a_person else Prompt.AUTOMATIC


def is_answered(turn: Turn) -> bool:
    """True if the model has had its last word. A client that is ending may not write so."""
    last_word = turn.reply is not None and not (turn.reply.tools or turn.reply.agent_tools)
    return turn.phase is Phase.DONE or (last_word and turn.phase is not Phase.FAILED)


def mode(witnesses: Sequence[str | None], *, touched: bool) -> tuple[str | None, bool]:
    """The mode to resume in, if not the launch's own, and whether it is only the safest guess.

    The `witnesses` are the modes that the screen and the transcript show. Where they differ, the
    narrower wins. If neither shows one and the session was `touched`, a key may have changed it.
    """
    seen = list(filter(None, witnesses))
    if not set(seen) <= set(MODES) or (touched and not seen):
        return MODES[0], True
    return min(seen, key=MODES.index, default=None), len(set(seen)) > 1


class Subagent(NamedTuple):
    """What a subagent's own transcript shows."""

    turn: Turn
    written_ms: float


def subagents(
    seen: Mapping[str, Subagent], at_work: Iterable[str], main: Turn, ended_ms: int
) -> list[str]:
    """The ids of the subagents that the resumed model should continue.

    They are those that were `at_work` when the client was ended at `ended_ms`, and those that a
    wall or a refused token has just stopped. `main` is the turn of the main thread.
    """
    # A reply that was already on its way when a subagent failed shows nothing of that failure.
    lately_ms = main.reply_ms - _TUNING.long_reply_ms
    failed = [
        agent
        for agent, (turn, _) in seen.items()
        if turn.error and turn.error.trouble in (Trouble.WALL, Trouble.AUTH)
        if turn.error.row.at_ms >= lately_ms
    ]
    over = {
        agent
        for agent, (turn, written_ms) in seen.items()
        # It finished while its client was ending, or someone had stopped it before that.
        if turn.phase is Phase.DONE or (turn.phase is Phase.INTERRUPTED and written_ms < ended_ms)
    }
    return [*(agent for agent in at_work if agent not in over), *failed]


class Start(NamedTuple):
    """How a client was started, as far as that can rule out a resume."""

    flags: Collection[str]
    # The variable that keeps its conversation off the disk, if that is set.
    no_history: str | None
    # The files that its flags name and that can be read only once, such as pipes.
    read_once: Sequence[str]
    has_tmux: bool


def why_never(launch: Launch, start: Start | None) -> str | None:
    """Why the session can never be moved, if so. `start` is None for any command but the client."""
    return next(_lasting_obstacles(launch, start), None) if start else "it is not Claude Code"


def _lasting_obstacles(launch: Launch, start: Start) -> Iterator[str]:
    yield from (f"it runs with {flag}" for flag in _NOT_RESUMABLE if flag in start.flags)
    if start.no_history:
        yield f"{start.no_history} keeps its conversation off the disk"
    yield from (f"a resume needs {name}, which can be read only once" for name in start.read_once)
    if not launch.kept:
        if launch.headless:
            yield "it is a headless job"
        if launch.pane is None:
            yield "it is not in tmux"
        if not start.has_tmux:
            yield "tmux is not on its PATH"
    if launch.headless:
        yield from (f"{flag} {why}" for flag, why in _NOT_CONTINUED.items() if flag in start.flags)
