"""The client's config folder in a drill: what it needs to reach a prompt, and what it leaves."""

from pathlib import Path
from typing import Any

from ccswitch_io.drill.sandbox import files
from ccswitch_io.drill.sandbox.files import Json


class ClientFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.configure(hasCompletedOnboarding=True)
        # With a default mode in the settings, the client would open by offering another.
        self.configure(hasSeenAutoDefaultNudge=True, hasSeenAutoDefaultNotice=True)
        self.settings(permissions={"allow": ["Bash"], "defaultMode": "default"})

    def configure(self, **keys: Any) -> None:
        files.merge_json(self.folder / ".claude.json", keys)

    def settings(self, **keys: Any) -> None:
        """Merges into the user's settings.json."""
        files.merge_json(self.folder / "settings.json", keys)

    def trust(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        self.configure(projects={str(folder.resolve()): {"hasTrustDialogAccepted": True}})
        return folder

    def registry(self) -> dict[int, Json]:
        """By pid. A client that was killed outright leaves its entry behind."""
        paths = (path for path in self.folder.glob("sessions/*.json") if path.stem.isdigit())
        return {int(path.stem): entry for path in paths if (entry := files.read_json(path))}

    def transcript(self, conversation: str) -> Path | None:
        """None until the conversation has a message."""
        return next(self.folder.glob(f"projects/*/{conversation}.jsonl"), None)

    def rows(self, conversation: str) -> list[Json]:
        path = self.transcript(conversation)
        return files.read_lines(path) if path else []
