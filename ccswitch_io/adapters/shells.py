"""What a shell is doing, by its command line."""

import os
import re
from collections.abc import Sequence

_SHELL = r"(ba|z|da|a|k|mk|c|tc|fi|elvi|xon|pw)?sh[-\d.]*|nu"
_INTERACTIVE = re.compile(r"-[il]+|--(login|interactive|norc|noprofile|no-rcs|no-config)|-f")
# As people give tmux a command: perhaps after a `cd`, and with a shell to keep the pane open.
_ONE_COMMAND = re.compile(
    rf"(cd [^;&|\n]+(&&|;))?[^;&|\n]+(;\s*(exec )?(\"?\$SHELL\"?|(\S*/)?({_SHELL}))( -[il]+)?)?\s*"
)
# Text in single quotes, and a redirection such as `2>&1`.
_INERT = re.compile(r"'[^']*'|>&\d")


def _is_shell(name: str) -> bool:
    return bool(re.fullmatch(_SHELL, os.path.basename(name).lstrip("-")))


def is_a_prompt(command: Sequence[str]) -> bool:
    """True for an interactive shell."""
    name, *words = command or [""]
    return _is_shell(name) and all(map(_INTERACTIVE.fullmatch, words))


def runs_one_command(command: Sequence[str]) -> bool:
    """`sh -c`, with no work to do afterwards."""
    if len(command) < 3 or not re.fullmatch(r"-[il]*c", command[-2]):
        return False
    return _is_shell(command[0]) and bool(_ONE_COMMAND.fullmatch(_INERT.sub("", command[-1])))
