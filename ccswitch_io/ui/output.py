"""Plain output. Tables are laid out here because `status` must start faster than rich loads."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence

from ccswitch_core.units import FULL, percent
from ccswitch_io.errors import printable
from ccswitch_io.ui import flow
from ccswitch_io.ui.flow import width_of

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


def columns() -> int:
    """The terminal's width. A pipe has no limit, unless COLUMNS sets one."""
    import shutil

    return shutil.get_terminal_size((80 if sys.stdout.isatty() else flow.ENDLESS, 0)).columns


def wrapped(text: str, first: str = "  ", rest: str = "    ") -> str:
    """To `columns()`. No word is broken, so that a path can be pasted."""
    return "\n".join(map(flow.joined, flow.sentence(text, columns(), first, rest, split=False)))


def table(rows: Sequence[Sequence[str]], indent: str = "  ") -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]
    return [
        indent
        + "  ".join(c + " " * (w - width_of(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]


def short_path(folder: str) -> str:
    home = os.path.expanduser("~").rstrip("/")
    return "~" + folder[len(home) :] if home and f"{folder}/".startswith(f"{home}/") else folder


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def share(fraction: float) -> str:
    """A figure of the JSON, as the core's sentences give it."""
    return percent(round(fraction * FULL))
