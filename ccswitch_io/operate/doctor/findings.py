"""What a check found, and how that is shown."""

import os
import sys
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from ccswitch_io.errors import Exit, printable, without_tokens
from ccswitch_io.ui.output import counted, wrapped


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"
    WARNING = "warning"
    PROBLEM = "problem"


class Finding(NamedTuple):
    level: Level
    message: str
    fix: str | None = None


Report = Sequence[tuple[str, Finding]]

_COLOURS = {Level.OK: 32, Level.NOTE: 36, Level.WARNING: 33, Level.PROBLEM: 31}


def ok(message: str) -> Finding:
    return Finding(Level.OK, message)


def note(message: str, fix: str) -> Finding:
    return Finding(Level.NOTE, message, fix)


def warning(message: str, fix: str) -> Finding:
    return Finding(Level.WARNING, message, fix)


def problem(message: str, fix: str) -> Finding:
    return Finding(Level.PROBLEM, message, fix)


def count(report: Report, level: Level) -> int:
    return sum(finding.level is level for _, finding in report)


def exit_code(report: Report) -> Exit:
    return Exit.FAILED if count(report, Level.PROBLEM) else Exit.OK


def as_json(report: Report) -> dict[str, object]:
    listed = [
        {
            "check": check,
            "level": level.value,
            "message": without_tokens(message),
            "fix": fix and without_tokens(fix),
        }
        for check, (level, message, fix) in report
    ]
    return {"ok": exit_code(report) is Exit.OK, "findings": listed}


def as_text(report: Report) -> str:
    width = max(len(check) for check, _ in report)
    lines = []
    for check, (level, message, fix) in report:
        first = f"{level:7}  {check:{width}}  "
        rest = " " * len(first)
        shown = wrapped(without_tokens(message), first, rest)
        lines.append(_painted(level) + shown.removeprefix(level))
        if fix:
            # Not wrapped, so that a command can be pasted.
            lines.append(f"{' ' * 9}{'fix:':>{width}}  {printable(without_tokens(fix))}")
    return "\n".join(lines)


def _painted(level: Level) -> str:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return level if plain or not sys.stdout.isatty() else f"\033[{_COLOURS[level]}m{level}\033[0m"


def summary(report: Report) -> str:
    problems, warnings = count(report, Level.PROBLEM), count(report, Level.WARNING)
    first = counted(problems, "problem") if problems else "No problems"
    return f"{first}, {counted(warnings, 'warning')}." if warnings else f"{first}."
