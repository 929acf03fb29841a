"""What a resumed client goes on with, and which launches can never be resumed."""

import pytest

from ccswitch_core.facts import Launch, Row, RowKind
from ccswitch_core.rules import resume
from ccswitch_core.rules.resume import Prompt, Start, Subagent
from ccswitch_core.state import Fault, Phase, Trouble, Turn
from ccswitch_core.units import HOUR, MINUTE

ORDERED = 10 * HOUR
IN_A_TOOL = Row(kind=RowKind.REPLY, at_ms=ORDERED - MINUTE, tools=("t1",))
LAST_WORD = Row(kind=RowKind.REPLY, at_ms=ORDERED - MINUTE)


def turn(phase, reply=None, *, began=ORDERED - HOUR, human=True, **fields):
    return Turn(phase=phase, reply=reply, prompt_ms=began, human_ms=began * human, **fields)


def failed(trouble, at_ms, kind=RowKind.ERROR):
    return Turn(phase=Phase.FAILED, error=Fault(trouble=trouble, row=Row(kind=kind, at_ms=at_ms)))


@pytest.mark.parametrize(
    ("last", "given", "expected"),
    [
        (turn(Phase.DONE, LAST_WORD), "", None),
        (turn(Phase.TOOL, IN_A_TOOL), "intended", Prompt.CONTINUE),
        (turn(Phase.TOOL, IN_A_TOOL, human=False), "intended", Prompt.AUTOMATIC),
        (turn(Phase.TOOL, IN_A_TOOL, human=False), "intended headless", Prompt.CONTINUE),
        # The model may have asked a question, to which `continue` would say yes.
        (turn(Phase.STREAMING, LAST_WORD), "intended", Prompt.AUTOMATIC),
        (turn(Phase.DONE, LAST_WORD), "queued", Prompt.AUTOMATIC),
        # A prompt came between the last look and the kill.
        (turn(Phase.STREAMING, began=ORDERED - 1), "", Prompt.CONTINUE),
        (turn(Phase.UNANSWERED), "intended", Prompt.ANSWER),
        (failed(Trouble.WALL, ORDERED, RowKind.COMPACTION), "", Prompt.COMPACT),
    ],
)
def test_the_prompt_fits_what_the_kill_has_really_cut(last, given, expected):
    facts = {name: name in given for name in ("intended", "queued", "headless")}
    assert resume.prompt(last, last, ordered_ms=ORDERED, **facts) is expected


def test_subagents_go_on_if_the_move_or_their_account_has_just_stopped_them():
    seen = {
        "cut": Subagent(turn(Phase.INTERRUPTED), ORDERED + 1),
        "stopped by hand": Subagent(turn(Phase.INTERRUPTED), ORDERED - 1),
        "finished": Subagent(turn(Phase.DONE), ORDERED + 1),
        "walled": Subagent(failed(Trouble.WALL, ORDERED - MINUTE), ORDERED),
        "walled long ago": Subagent(failed(Trouble.WALL, ORDERED - HOUR), ORDERED),
        "broken": Subagent(failed(Trouble.INCURABLE, ORDERED), ORDERED),
    }
    at_work = ["cut", "stopped by hand", "finished", "unwritten"]
    found = resume.subagents(seen, at_work, turn(Phase.TOOL, IN_A_TOOL), ORDERED)
    assert found == ["cut", "unwritten", "walled"]


@pytest.mark.parametrize(
    ("launch", "start", "why"),
    [
        ({}, {"flags": {"--worktree"}}, None),
        ({"headless": True}, {"flags": {"--worktree"}}, "--worktree makes a folder that may go"),
        ({}, {"flags": {"--bg"}}, "it runs with --bg"),
        ({}, {"read_once": ["/dev/fd/63"]}, "a resume needs /dev/fd/63"),
        ({}, {"no_history": "SKIP"}, "SKIP keeps its conversation off the disk"),
        ({"kept": False}, {}, "it is not in tmux"),
        ({"kept": False, "pane": "%1"}, {}, None),
    ],
)
def test_a_launch_that_could_not_be_resumed_says_why(launch, start, why):
    fields = {"session": "s", "number": 1, "pid": 1, "birth": 1, "at_ms": 1, "folder": "/"}
    usual = Start(flags=(), no_history=None, read_once=(), has_tmux=True)
    found = resume.why_never(Launch(**fields, **{"kept": True} | launch), usual._replace(**start))
    assert found is None if why is None else found.startswith(why)


@pytest.mark.parametrize(
    ("witnesses", "touched", "resumed_in"),
    [
        ([None, None], False, (None, False)),
        ([None, None], True, ("plan", True)),
        (["bypassPermissions", "acceptEdits"], True, ("acceptEdits", True)),
        (["auto", "auto"], True, ("auto", False)),
        (["auto", "nextYearsMode"], False, ("plan", True)),
    ],
)
def test_a_mode_that_is_not_known_is_never_taken_for_a_wider_one(witnesses, touched, resumed_in):
    assert resume.mode(witnesses, touched=touched) == resumed_in
