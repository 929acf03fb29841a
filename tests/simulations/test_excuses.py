"""The twins' judge excuses only what one move's notice has named."""

import pytest

from simulations.twins.excuses import Excuses

UNREAD = "Its permission mode could not be read, so it is now in {} mode."
REWOUND = "Not carried over: your rewind to the first prompt, so the turns are back."
SHELL = "Not carried over: its background work (shell), of which the model is told."


def after(*steps, said="", work=(), excuses=None):
    excuses = excuses or Excuses()
    for step in steps:
        excuses.begin(step)
    excuses.moved(said, prompted=False, work=work, sent=lambda: {"user: old"})
    return excuses


def covers(excuses, aspect, theirs, ours):
    return excuses.cover(aspect, {aspect: theirs}, {aspect: ours})


@pytest.mark.parametrize(
    ("named", "theirs", "ours", "excused"),
    [
        ("plan", "default", "plan", True),
        ("plan", "plan", "bypassPermissions", False),
        ("plan", "acceptEdits", "default", False),
        ("auto", "plan", "auto", False),
    ],
)
def test_a_mode_is_excused_only_if_it_was_named_and_is_narrower(named, theirs, ours, excused):
    assert covers(after("now", said=UNREAD.format(named)), "mode", theirs, ours) == excused


def test_a_later_move_cannot_use_an_earlier_notice():
    excuses = after("background shell", "now", said=UNREAD.format("plan") + SHELL, work=["shell"])
    assert covers(excuses, "background work", ["shell"], [])
    excuses.cleared()
    after("background shell", "now", work=["shell", "shell"], excuses=excuses)
    assert not covers(excuses, "mode", "default", "plan")
    assert not covers(excuses, "background work", ["shell", "shell"], [])


def test_a_rewind_excuses_old_turns_that_are_back_and_no_turn_that_is_gone():
    excuses = after("/rewind then Enter", "now", said=REWOUND)
    assert covers(excuses, "history", ["user: new"], ["user: old", "assistant: a", "user: new"])
    assert not covers(excuses, "history", ["user: old", "user: new"], ["user: new"])
    assert not covers(excuses, "history", ["user: new"], ["user: new", "user: new"])
    assert not covers(after("prompt", "now", said=REWOUND), "history", [], ["user: old"])


def test_a_folder_is_excused_by_name_and_until_it_is_set_again():
    said = "its added folder /tmp/ccs-x/a (use /add-dir again). "
    said += "The model is told that its shell is no longer in /tmp/ccs-x/s."
    excuses = after("now", said=said)
    assert covers(excuses, "added folders", ["ROOT/a"], [])
    assert not covers(excuses, "added folders", ["ROOT/a", "ROOT/b"], [])
    assert not covers(excuses, "added folders", [], ["ROOT/a"])
    assert covers(excuses, "shell's folder", {"1-1": "ROOT/s"}, {"1-1": "ROOT"})
    excuses.begin("cd in a tool")
    assert not covers(excuses, "shell's folder", {"3-1": "ROOT/s"}, {"3-1": "ROOT"})
