"""Plain output. Tables are laid out here because `status` must start faster than rich loads."""

import json
import os
import sys
import unicodedata
from collections.abc import Mapping, Sequence

from ccswitch_io.errors import printable

# Fields may be added within a version. None is removed, renamed or given another meaning.
JSON_VERSION = 1


def print_json(fields: Mapping[str, object]) -> None:
    print(json.dumps({"v": JSON_VERSION, **fields}, indent=2))


def is_coloured() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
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
