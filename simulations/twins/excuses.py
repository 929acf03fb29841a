"""The differences that ccswitch owned up to, each by the words that it must have used."""

import re
from collections import Counter
from pathlib import Path

from simulations.twins.catalogue import REWINDS

_BACKGROUND = re.compile(r"its background work \((.*?)\)")
_SAVED = re.compile(r"What you had typed is in (/\S+\.txt)")
_MEMORY = re.compile(r"projects/[\w-]+/memory")
# What the words excuse, and the steps without which there was nothing of the kind to lose.
_OWNED_UP = (
    ("its shell is no longer in", ("shell's folder",), ("cd in a tool",)),
    ("a stashed draft", ("input box",), ("ctrl+s", "during stash")),
    ("a /rewind", ("history", "messages"), REWINDS),
    ("rewind to the first prompt", ("history", "messages"), REWINDS),
    ("back to its worktree", ("folder", "shell's folder", "added folders"), ("/cd",)),
    ("use /add-dir again", ("added folders",), ("/add-dir", "--add-dir")),
    ("for this session only", ("client", "mode", "input box"), ("read outside",)),
    ("mode could not be read", ("mode",), ("",)),
    # A view such as the help or the transcript closes, and is no loss.
    ("You had pressed keys", ("input box",), ("?", "ctrl+o", "ctrl+r", "alt+p")),
)


def is_owned_up(aspect: str, theirs: object, ours: object, told: str, steps: list[str]) -> bool:
    """`theirs` is what the twin with no ccswitch has."""
    if (aspect, ours, steps[-1].split()[0]) == ("input box", "continue", "↑"):
        return True
    if aspect == "mode" and theirs is None:
        return True  # something covers it, and it is compared once that has gone
    if aspect == "system prompt" and re.search("/clear.*/cd", " ".join(steps)):
        return _MEMORY.sub("", str(theirs)) == _MEMORY.sub("", str(ours))
    if aspect == "input box" and isinstance(theirs, str):
        saved = "".join(Path(name).read_text() for name in _SAVED.findall(told))
        if theirs and _squeezed(theirs) in _squeezed(saved):
            return True
    if isinstance(theirs, list) and isinstance(ours, list):
        named = " ".join(_BACKGROUND.findall(told))
        lost, gained = Counter(theirs) - Counter(ours), Counter(ours) - Counter(theirs)
        if aspect == "background work":
            return not gained and all(kind in named for kind in lost)
        if "shell" in named and not gained and _is_a_stopped_shell(aspect, lost, ours):
            return any(step.endswith(("message", "messages")) for step in steps)
    return any(
        words in told and aspect in aspects and any(c in step for c in causes for step in steps)
        for words, aspects, causes in _OWNED_UP
    )


def _is_a_stopped_shell(aspect: str, lost: Counter[str], kept: list[str]) -> bool:
    """A message sends a turn's first tool to the background, and the stand-in restarts none."""
    if aspect == "tool calls":
        return all(call.endswith("-a") for call in lost)
    return aspect == "shell's folder" and set(lost) <= set(kept)


def _squeezed(text: str) -> str:
    """The box wraps, numbers its pastes, and names the twin's own folder."""
    return re.sub(r"\s|#\d*|ROOT|/tmp/ccs-\w+", "", text)
