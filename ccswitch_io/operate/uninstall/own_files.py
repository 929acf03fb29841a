"""The files that ccswitch has made, told by name from whatever else shares their folders."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from ccswitch_io.config import tokens
from ccswitch_io.errors import Problem
from ccswitch_io.ipc import mailbox
from ccswitch_io.operate import shim
from ccswitch_io.operate.uninstall.census import LAUNCH_NAME
from ccswitch_io.store import index
from ccswitch_io.store.home import Home

# What a writer leaves if it is killed.
_DRAFT = r"\..+\.\d+\.draft"
_NUMBERED = r"rotation\.log\.\d{12}\.gz|damaged-\d{12}\.log|diagnostics\.log\.1|order-\d+\.json"
_INDEXED = r"\d{12}[\w-]*\.(state|notes)"
_WORKING = (
    mailbox.LATEST,
    mailbox.RUN,
    mailbox.TICKED,
    mailbox.WAKE,
    "pending",
    "config.lock",
    "restore.lock",
)


def was_used(home: Home) -> bool:
    """If not, a file there with a name like `run` or `lock` is someone else's."""
    return any(path.exists() for path in (home.log, home.launches, home.spool))


def files(home: Home) -> Iterator[Path]:
    """All but the launch folders. The lock comes last, since it guards the rest."""
    # A linked config is the user's own file: only a link to the file itself is taken away.
    is_linked = home.config_dir != home.state and home.config_dir.is_symlink()
    if not is_linked:
        yield from _matching(home.config_dir, r"config\.toml|\.config\.toml\.[\d.]+draft")
    if not was_used(home):
        return
    if not home.tokens.is_symlink():
        yield from filter(_holds_a_token, (home.tokens / name for name in tokens.stored(home)))
        yield from _matching(home.tokens, _DRAFT)
    yield from _matching(home.settings, rf"{LAUNCH_NAME}\.json|{_DRAFT}")
    yield from _matching(home.screens, rf"{LAUNCH_NAME}(\.prompt)?\.txt|{_DRAFT}")
    yield from _matching(home.state / mailbox.CONVERSATIONS, rf"[\w-]+|{_DRAFT}")
    yield from _matching(home.state / mailbox.ALIVE, r"[0-9a-f]{8}")
    yield from _matching(home.state / mailbox.WAITING, rf"[0-9a-f]{{8}}\.json|{_DRAFT}")
    yield from _matching(home.spool, rf"\d{{20}}-\d+\.json|{_DRAFT}")
    yield from _matching(index.folder_of(home.log), rf"{_INDEXED}|{_DRAFT}")
    yield from _matching(home.state, f"{_NUMBERED}|{_DRAFT}")
    named = (
        *(home.state / name for name in _WORKING),
        *(home.last_good_config, home.endpoint, home.keyless_endpoint, home.diagnostics),
        *(home.note, home.snapshot, home.log, home.lock),
    )
    yield from filter(_is_file, named)


def _matching(folder: Path, pattern: str) -> list[Path]:
    return [p for p in folder.glob("*") if re.fullmatch(pattern, p.name) and _is_file(p)]


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def _holds_a_token(path: Path) -> bool:
    with contextlib.suppress(OSError, Problem):
        return path.is_file() and bool(tokens.clean(tokens.from_file(path)))
    return False


def remove_empty_folders(home: Home) -> None:
    inner = (home.tokens, home.launches, home.settings, home.screens, home.spool)
    for folder in (
        *inner,
        home.state / mailbox.ALIVE,
        home.state / mailbox.WAITING,
        home.state / mailbox.CONVERSATIONS,
        index.folder_of(home.log),
        shim.own_folder(home),
        home.state,
        home.config_dir,
    ):
        with contextlib.suppress(OSError):
            folder.rmdir()
