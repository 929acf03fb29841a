"""Errors that a person can act on, and how they reach the terminal."""

import os
import re
import signal
import sys
from collections.abc import Callable
from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    NO_ROOM = 75
    CANNOT_RUN = 126
    NOT_FOUND = 127


class Problem(Exception):
    """One line that names the cause. It is shown with no traceback."""

    def __init__(self, message: str, code: Exit = Exit.USAGE) -> None:
        super().__init__(message)
        self.code = code


def without_tokens(text: str) -> str:
    return re.sub(r"sk-ant-[a-z]+\d+-[\w-]+", "[token]", text)


def printable(text: str) -> str:
    """The text with control characters escaped, so that a terminal shows it and cannot obey it."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return without_tokens(str(error) or type(error).__name__)


def say(message: str) -> None:
    print(f"ccswitch: {printable(without_tokens(message))}", file=sys.stderr, flush=True)


def reported(command: Callable[[], int]) -> int:
    """Run a command, and turn the ways it can fail into a line and an exit code."""
    try:
        code = command()
        sys.stdout.flush()
    except Problem as problem:
        say(str(problem))
        return problem.code
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        say(describe(error))
        return Exit.FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return code
