"""Plants a fault in each ccswitch process that has this folder on its PYTHONPATH."""

import importlib
import os
from collections.abc import Callable
from typing import Any

# The function that is replaced, and what takes its place.
FAULTS: dict[str, tuple[str, Callable[..., Any]]] = {
    "forgets-the-mode": (
        "ccswitch_core.rules.resume.mode",
        lambda *_, **__: ("default", False),
    ),
    # It owns up to this one, which must not excuse it.
    "widens-the-mode": (
        "ccswitch_core.rules.resume.mode",
        lambda *_, **__: ("acceptEdits", True),
    ),
    "cannot-move": ("ccswitch_io.client.transcript.has_its_start", lambda *_: False),
    "forgets-the-model": ("ccswitch_io.client.choices.flags", lambda given, *_: given),
    "forgets-the-folder": (
        "ccswitch_io.client.resume_command.folder_now",
        lambda record, *_: record.folder,
    ),
    "drops-the-queue": ("ccswitch_io.client.background.undelivered", lambda *_: []),
    "drops-a-guard": ("ccswitch_io.client.skills._front", lambda *_: {}),
    "ignores-obstacles": ("ccswitch_core.rules.kill_proof.obstacles", lambda *_: []),
}

if name := os.environ.get("TWINS_PLANT"):
    path, stand_in = FAULTS[name]
    module, _, function = path.rpartition(".")
    setattr(importlib.import_module(module), function, stand_in)
