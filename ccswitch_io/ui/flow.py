"""Breaks text into lines of a given width, for plain output and for `watch` alike."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ccswitch_io.errors import printable

ENDLESS = 100_000


class Piece(NamedTuple):
    """Printable text. Its `role` says what it is, for a screen that has colours."""

    text: str
    role: str = ""


Line = list[Piece]


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(unicodedata.combining(char) > 0 for char in text)


def joined(line: Line) -> str:
    return "".join(piece.text for piece in line).rstrip()


def length(line: Line) -> int:
    return sum(width_of(piece.text) for piece in line)


def sentence(
    text: str, width: int, first: str = "", rest: str = "", *, role: str = "", split: bool = True
) -> list[Line]:
    """Broken at spaces, and with `split` also within a word that is longer than a line."""
    text, lines, used = printable(text), [first], width_of(first)
    if used + width_of(text) <= width:
        return [[Piece(first + text, role)]]
    room = max(width - max(used, width_of(rest)), 2) if split else ENDLESS
    for n, (space, word) in enumerate(re.findall(r"( *)([^ ]+)", text)):
        for m, part in enumerate(_chopped(word, room)):
            if m or (n and used + len(space) + width_of(part) > width):
                lines.append(rest + part)
            else:
                lines[-1] += space + part
            used = width_of(lines[-1])
    return [[Piece(line, role)] for line in lines]


def _chopped(word: str, room: int) -> Iterator[str]:
    start = used = 0
    for at, char in enumerate(word if width_of(word) > room else ""):
        if (used := used + width_of(char)) > room:
            yield word[start:at]
            start, used = at, width_of(char)
    yield word[start:]


def listed(pieces: Iterable[Piece], width: int, first: str, rest: str, gap: str) -> list[Line]:
    """With `gap` between them. A piece is broken only if it is longer than a line."""
    lines: list[Line] = []
    for piece in pieces:
        if lines and length([*lines[-1], Piece(gap), piece]) <= width:
            lines[-1] += [Piece(gap), piece]
        else:
            lines += sentence(piece.text, width, rest if lines else first, rest, role=piece.role)
    return lines
