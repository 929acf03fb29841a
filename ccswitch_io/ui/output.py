"""What commands print with no colour: JSON, paragraphs and tables."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ccswitch_core.units import FULL, SECOND, percent, span
from ccswitch_io.errors import printable

# Fields may be added within a version. None is removed, renamed or given another meaning.
JSON_VERSION = 1
# The width of a pipe, and the height of a screen that scrolls.
ENDLESS = 100_000

Json = dict[str, Any]


def print_json(fields: Mapping[str, object]) -> None:
    print(json.dumps({"v": JSON_VERSION, **fields}, indent=2))


def stream_json(key: str, items: Iterable[object], **fields: object) -> None:
    """Prints one JSON object with `items` as its list under `key`, one item at a time."""
    print(json.dumps({"v": JSON_VERSION, **fields, key: []}).removesuffix("]}"), end="")
    for n, item in enumerate(items):
        print(",\n" if n else "\n", json.dumps(item), end="")
    print("\n]}")


def columns() -> int:
    """The terminal's width. A pipe has no limit, unless COLUMNS sets one."""
    import shutil

    return shutil.get_terminal_size((80 if sys.stdout.isatty() else ENDLESS, 0)).columns


def wrapped(text: str, first: str = "  ", rest: str = "    ") -> str:
    """A paragraph that fits `columns()`. No word is broken, so that a path can be pasted.

    Its first line starts with `first`, and its other lines with `rest`.
    """
    if (width := columns()) == ENDLESS:
        return f"{first}{printable(text)}".rstrip()
    from ccswitch_io.ui import layout

    return layout.finished(*layout.wrapped(layout.plain(text), width, first, rest, fold=False))


def table(
    rows: Sequence[Sequence[str]], indent: str = "  ", titles: Sequence[str] = ()
) -> list[str]:
    """The lines of a table. If it would not fit `columns()`, each row is a paragraph instead."""
    from ccswitch_io.ui import layout

    heading, *cells = ([layout.plain(cell) for cell in row] for row in (titles, *rows))
    return list(map(layout.finished, layout.fitted_table(cells, heading, columns(), indent)))


def short_path(folder: str) -> str:
    home = os.path.expanduser("~").rstrip("/")
    return "~" + folder[len(home) :] if home and f"{folder}/".startswith(f"{home}/") else folder


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def share(fraction: float) -> str:
    """A fraction as a percentage, rounded as in the core's sentences."""
    return percent(round(fraction * FULL))


def seconds(length_s: int) -> str:
    return span(length_s * SECOND)
