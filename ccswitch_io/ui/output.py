"""Plain output. Tables are laid out here because `status` must start faster than rich loads."""

import json
import os
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from ccswitch_io.errors import printable

# Fields may be added within a version. None is removed, renamed or given another meaning.
JSON_VERSION = 1


def print_json(fields: Mapping[str, object]) -> None:
    print(json.dumps({"v": JSON_VERSION, **fields}, indent=2))


def stream_json(key: str, items: Iterable[object], **fields: object) -> None:
    """One object, whose list under `key` is never held in memory."""
    print(json.dumps({"v": JSON_VERSION, **fields, key: []}).removesuffix("]}"), end="")
    for n, item in enumerate(items):
        print(",\n" if n else "\n", json.dumps(item), end="")
    print("\n]}")


def wrapped(text: str, first: str = "  ", rest: str = "    ") -> str:
    """To the terminal's width. In a pipe a line stays one line."""
    import shutil
    import textwrap

    if not sys.stdout.isatty():
        return first + printable(text)
    return textwrap.fill(
        printable(text),
        shutil.get_terminal_size().columns,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(rows: Sequence[Sequence[str]], indent: str = "  ") -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    return [
        indent
        + "  ".join(c + " " * (w - _width(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(unicodedata.combining(char) > 0 for char in text)


def short_path(folder: str) -> str:
    home = os.path.expanduser("~").rstrip("/")
    return "~" + folder[len(home) :] if home and f"{folder}/".startswith(f"{home}/") else folder


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
