"""Changes `config.toml` and keeps the operator's comments and layout."""

import tomllib
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import takewhile
from operator import getitem
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import AbstractTable, InlineTable, Item, Key, Table

from ccswitch_io.base import files
from ccswitch_io.config import config_file
from ccswitch_io.errors import Problem
from ccswitch_io.store.home import Home
from ccswitch_io.store.lock import locked

# A table's entries in the order of the file. Comments and blank lines have no key.
Body = list[tuple[Key | None, Item]]


def put(home: Home, path: Sequence[str], value: object) -> None:
    """Set a key, given as `["reserve"]` or `["accounts", "work", "size"]`. None removes it."""
    home.make()
    with locked(home.state / "config.lock", wait_s=10):
        text = config_file.text_of(home)
        if (edited := _edited(home, text, path, value)) == text:
            return
        config_file.parse(home, edited)
        home.config_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Through a link, since people keep their config in a repository of dotfiles.
        files.replace(home.config.resolve(), edited.encode(), durable=True)


def _edited(home: Home, text: str, path: Sequence[str], value: object) -> str:
    try:
        old = tomllib.loads(text)
        # tomlkit ends the lines that it adds with LF, whatever the file has.
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        if value is None:
            _remove(document, path)
        else:
            _set(document, path, value)
        edited = document.as_string()
        new = tomllib.loads(edited)
    except (ValueError, TypeError, AttributeError):
        config_file.parse(home, text)  # raises, and names what is wrong with the file
        raise
    wanted = {own: leaf for own, leaf in _values(old) if own[: len(path)] != tuple(path)}
    if dict(_values(new)) != wanted | ({} if value is None else {tuple(path): repr(value)}):
        raise Problem(f"{home.config}: its layout cannot be edited safely; change it by hand")
    return text if new == old else edited.replace("\n", "\r\n") if "\r\n" in text else edited


def _set(document: Container, path: Sequence[str], value: object) -> None:
    is_new = not any(_places(document, path))
    table: Any = document
    for depth, name in enumerate(path[:-1]):
        # A header among dotted keys would take the keys below it for its own.
        keys = (body[n][0] for body, n in _places(document, path[:depth]))
        dotted = any(key and key.is_dotted() for key in keys)
        table.setdefault(name, tomlkit.inline_table() if dotted else {})
        # For a table that stands in several places, only a new lookup leads into the document.
        table = _table(document, path[: depth + 1])
    indents = [(item, item.trivia.indent) for key, item in document.body if key]
    table[path[-1]] = value
    # tomlkit would put a blank line between the first table and the comment above it.
    for item, indent in indents:
        item.trivia.indent = indent
    if is_new and not isinstance(table, InlineTable):
        # tomlkit adds it below the comments at the table's end, which are about what follows.
        for body, n in list(_places(document, path)):
            body.insert(n - len(_closing_comments(body[:n])), body.pop(n))


def _remove(document: Container, path: Sequence[str]) -> None:
    """A key leaves the comment on its line behind, and a table the comments below its last key."""
    places = [(body, n, _comments_of(body[n])) for body, n in _places(document, path, lines=True)]
    if not places:
        return
    del _table(document, path[:-1])[path[-1]]
    for body, n, comments in places:
        if comments:
            body[n] = None, tomlkit.ws(comments)


def _table(document: Container, path: Sequence[str]) -> Any:
    return reduce(getitem, path, document)


def _places(
    container: Container, path: Sequence[str], *, lines: bool = False
) -> Iterator[tuple[Body, int]]:
    """Where a key stands; a table may do so twice. With `lines`, a dotted key counts as a whole."""
    for n, (key, item) in enumerate(container.body):
        if path and key and key.key == path[0]:
            if len(path) == 1:
                yield container.body, n
            elif isinstance(item, AbstractTable):
                inner = list(_places(item.value, path[1:], lines=lines))
                yield from [(container.body, n)] if inner and lines and key.is_dotted() else inner


def _comments_of(entry: tuple[Key | None, Item]) -> str:
    key, item = entry
    if isinstance(item, Table) and key and key.is_dotted():
        return "".join(_comments_of(inner) for inner in item.value.body if inner[0])
    if isinstance(item, Table):
        return "".join(each.as_string() for each in _closing_comments(item.value.body))
    return item.trivia.comment and f"{item.trivia.comment}\n"


def _closing_comments(body: Body) -> list[Item]:
    return [item for _, item in takewhile(lambda entry: entry[0] is None, reversed(body))][::-1]


def _values(table: dict[str, Any], *above: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each value by its path. As text, since NaN is not equal to itself."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _values(value, *above, name)
        else:
            yield (*above, name), repr(value)
