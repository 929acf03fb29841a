"""Changes `config.toml` and keeps the operator's comments and layout."""

import contextlib
import copy
import tomllib
from collections.abc import Callable, Sequence
from typing import Any

import tomli_w

from ccswitch_io.errors import say
from ccswitch_io.store import config, files
from ccswitch_io.store.home import Home
from ccswitch_io.store.lock import locked


def put(home: Home, path: Sequence[str], value: object) -> None:
    """Set a key, given as `["reserve"]` or `["accounts", "work", "size"]`. None removes it."""
    home.make()
    with locked(home.state / "config.lock", wait_s=10):
        text = config.read_text(home.config)
        try:
            old = tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            config.parse(home, text)  # raises, in better words
            raise
        wanted = _with(old, path, value)
        if wanted == old:
            return
        edited = _edited(text, path, value)
        in_place = _means(edited, wanted)
        edited = edited if in_place else tomli_w.dumps(wanted)
        config.parse(home, edited)
        home.config_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not in_place and "#" in text:
            backup = home.config.with_suffix(".toml.bak")
            files.replace(backup, text.encode(), durable=True)
            say(f"the config had to be written anew; the old one, with comments, is {backup}")
        # Through a link, since people keep their config in a repository of dotfiles.
        files.replace(home.config.resolve(), edited.encode(), durable=True)


def _with(table: dict[str, Any], path: Sequence[str], value: object) -> dict[str, Any]:
    changed = inner = copy.deepcopy(table)
    for name in path[:-1]:
        if not isinstance(inner.get(name), dict):
            if value is None:
                return table
            inner[name] = {}
        inner = inner[name]
    if value is None:
        inner.pop(path[-1], None)
    else:
        inner[path[-1]] = value
    return changed


def _means(text: str, wanted: dict[str, Any]) -> bool:
    try:
        return {"accounts": {}, **tomllib.loads(text)} == {"accounts": {}, **wanted}
    except tomllib.TOMLDecodeError:
        return False


def _edited(text: str, path: Sequence[str], value: object) -> str:
    """A guess for the usual layout, one key to a line. The caller checks it."""
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
    if value is None and (whole := _section(lines, path)):
        del lines[whole.start - 1 : _find(lines, whole, _is_content, last=True) + 1 or whole.start]
    else:
        entry = [] if value is None else [tomli_w.dumps({path[-1]: value}).rstrip()]
        _set(lines, path, entry)
    return "".join(line + newline for line in lines)


def _set(lines: list[str], path: Sequence[str], entry: list[str]) -> None:
    section = _section(lines, path[:-1])
    if section is None:
        header = tomli_w.dumps(_with({}, path[:-1], {})).strip()
        lines += [*([""] if lines else []), header, *entry]
        return
    at = _find(lines, section, lambda line: line.partition("=")[0].strip() == path[-1])
    if at < 0:
        at = _find(lines, section, _is_content, last=True) + 1 or section.start
        lines[at:at] = entry
        return
    comment = _comment(lines[at])
    kept = entry[0] + comment if entry else comment.lstrip()
    lines[at : at + 1] = [kept] if kept else []


def _comment(line: str) -> str:
    """With the space before it. A `#` inside a string leaves no valid TOML to its left."""
    for code in (line[:at].rstrip() for at, char in enumerate(line) if char == "#"):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            tomllib.loads(code)
            return line[len(code) :]
    return ""


def _section(lines: list[str], path: Sequence[str]) -> slice | None:
    """The lines under the table's header. The top of the file has none."""
    headers = [n for n, line in enumerate(lines) if line.lstrip().startswith("[")]
    empty = _with({}, path, {}) if path else {}
    starts = [n + 1 for n in headers if _means(lines[n], empty)] if path else [0]
    if not starts:
        return None
    return slice(starts[0], next((n for n in headers if n >= starts[0]), len(lines)))


def _is_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _find(lines: list[str], within: slice, fits: Callable[[str], bool], last: bool = False) -> int:
    found = [n for n in range(within.start, within.stop) if fits(lines[n])]
    return (found[-1] if last else found[0]) if found else -1
