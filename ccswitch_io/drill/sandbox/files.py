"""Reading and changing files that other processes use at the same time."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

Json = dict[str, Any]


def read_lines(path: Path) -> list[Json]:
    """The rows of a JSON Lines file, without a last one that is still being written."""
    return [json.loads(line) for line in _read(path).split(b"\n")[:-1] if line.strip()]


def read_json(path: Path) -> Json:
    """Empty if the file is gone or half written."""
    try:
        return dict(json.loads(_read(path)))
    except ValueError:
        return {}


def merge_json(path: Path, changes: Mapping[str, Any]) -> None:
    _replace(path, json.dumps(_merged(read_json(path), changes), indent=2))


def merge_toml(path: Path, changes: Mapping[str, Any]) -> None:
    _replace(path, tomli_w.dumps(_merged(tomllib.loads(_read(path).decode()), changes)))


def tail(path: Path, lines: int) -> list[str]:
    return _read(path).decode(errors="replace").splitlines()[-lines:]


def _merged(old: Mapping[str, Any], changes: Mapping[str, Any]) -> Json:
    """Tables merge at every depth, and None removes a key."""
    new = dict(old)
    for key, value in changes.items():
        if value is None:
            new.pop(key, None)
        else:
            new[key] = _merged(old.get(key, {}), value) if isinstance(value, Mapping) else value
    return new


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.drill")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
