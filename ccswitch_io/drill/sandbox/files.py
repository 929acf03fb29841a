"""Reads and changes the files of a rig, which other processes use at the same time."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

Json = dict[str, Any]


def read_lines(path: Path) -> list[Json]:
    """The rows of a JSON Lines file, without a last one that is still being written."""
    return [json.loads(line) for line in _read(path).split(b"\n")[:-1] if line.strip()]


def read_json(path: Path) -> Json:
    """The object in the file, or an empty one if the file is gone or half written."""
    try:
        return dict(json.loads(_read(path)))
    except ValueError:
        return {}


def merge_json(path: Path, changes: Mapping[str, Any]) -> None:
    _replace(path, json.dumps(_merged(read_json(path), changes), indent=2))


def merge_toml(path: Path, changes: Mapping[str, Any]) -> None:
    _replace(path, tomlkit.dumps(_merged(tomllib.loads(_read(path).decode()), changes)))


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


class ClientFiles:
    """The client's config folder: what it needs to reach a prompt, and what it leaves there."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.configure(hasCompletedOnboarding=True)
        # With a default mode in the settings, the client would open by offering another.
        self.configure(hasSeenAutoDefaultNudge=True, hasSeenAutoDefaultNotice=True)
        self.settings(permissions={"allow": ["Bash"], "defaultMode": "default"})
        # The spinner would take much of a waiting client's CPU.
        self.settings(prefersReducedMotion=True)

    def configure(self, **keys: Any) -> None:
        merge_json(self.folder / ".claude.json", keys)

    def settings(self, **keys: Any) -> None:
        """Merges into the user's settings.json."""
        merge_json(self.folder / "settings.json", keys)

    def trust(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        self.configure(projects={str(folder.resolve()): {"hasTrustDialogAccepted": True}})
        return folder

    def registry(self) -> dict[int, Json]:
        """Each client's registry entry, by pid. A client that got SIGKILL leaves its entry."""
        paths = (path for path in self.folder.glob("sessions/*.json") if path.stem.isdigit())
        return {int(path.stem): entry for path in paths if (entry := read_json(path))}

    def transcript(self, conversation: str) -> Path | None:
        """The path of the transcript, or None until the conversation has a message."""
        return next(self.folder.glob(f"projects/*/{conversation}.jsonl"), None)

    def rows(self, conversation: str) -> list[Json]:
        path = self.transcript(conversation)
        return read_lines(path) if path else []
