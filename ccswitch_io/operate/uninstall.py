"""`ccswitch uninstall`: takes each part away in turn, and says what is left for the user to do."""

import contextlib
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ccswitch_core.events import Forgotten
from ccswitch_core.state import Session
from ccswitch_io.adapters import processes
from ccswitch_io.adapters.manager import Manager
from ccswitch_io.base import files
from ccswitch_io.client import resume_command
from ccswitch_io.config import tokens
from ccswitch_io.errors import Exit, Problem, describe
from ccswitch_io.ipc import mailbox
from ccswitch_io.loop import effects
from ccswitch_io.loop.step import LOCK_S, best_known
from ccswitch_io.operate import service, shim
from ccswitch_io.operate.dialogue import INDENT, heading, tell, verbatim
from ccswitch_io.store import launches
from ccswitch_io.store.home import Home
from ccswitch_io.store.lock import locked
from ccswitch_io.ui.output import counted, short_path, wrapped

_LAUNCH = r"[0-9a-f]{8}\.\d+"
# What a writer leaves if it is killed.
_DRAFT = r"\..+\.\d+\.draft"
# The names of ccswitch's own files in each folder of the state. Any other file is the user's.
_OWN = {
    "settings": rf"{_LAUNCH}\.json",
    "screens": rf"{_LAUNCH}(\.prompt)?\.txt",
    "conversations": r"[\w-]+",
    "alive": r"[0-9a-f]{8}",
    "waiting": r"[0-9a-f]{8}\.json",
    "spool": r"\d{20}-\d+\.json",
    "index": r"\d{12}[\w-]*\.(state|notes)",
    ".": r"rotation\.log(\.\d{12}\.gz)?|damaged-\d{12}\.log|diagnostics\.log(\.1)?|snapshot"
    r"|(order-\d+|home|wake)\.json|last-good\.toml|(keyless-)?endpoint|(config|restore)\.lock"
    r"|run|latest|ticked|pending",
}


class Parts:
    """A part that fails is reported, and the next goes ahead."""

    def __init__(self) -> None:
        self.failed = 0

    @contextlib.contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except Exception as error:  # noqa: BLE001 (whatever is broken, the way out must stay open)
            self.failed += 1
            tell(f"Could not {what}: {describe(error)}")


class Census(NamedTuple):
    # The label of each session that runs, by its id.
    live: dict[str, str]
    lost: list[Session]
    # The launch folders of all that do not run.
    ended: list[Path]


def run(home: Home, *, purge: bool) -> int:
    parts = Parts()
    print("Service and shim", flush=True)
    _remove_service(home, parts)
    with parts.attempt("remove the shim"):
        removed = [f"Removed {_shown(path)}." for path in shim.uninstall(home)]
        tell(" ".join(removed) or "There is no shim.")
    heading("Sessions")
    with parts.attempt("go through the sessions"):
        _leave_sessions(home, _census(home), parts, purge=purge)
    heading("Files")
    if purge:
        with parts.attempt("purge"):
            _purge(home, parts)
    with parts.attempt("list the files"):
        _tell_files(home, purge=purge)
    heading("Left for you")
    tell("End any `ccswitch-tick --loop` that you keep running.")
    tell(
        "Delete any line for ccswitch in your shell's files: a `claude` alias, the shim's folder "
        "on PATH, or completion. Then start a new shell."
    )
    tell("Last, remove the package with the tool that installed it:")
    for tool in ("pipx", "uv tool", "pip"):
        verbatim(f"{tool} uninstall ccswitch")
    if parts.failed:
        again = "Run this again before you remove the package."
        raise Problem(f"{counted(parts.failed, 'part')} failed. {again}", Exit.FAILED)
    return Exit.OK


def _remove_service(home: Home, parts: Parts) -> None:
    absent = 0
    for manager in service.MANAGERS.values():
        with parts.attempt(f"remove the {manager.name} job"):
            absent += not _remove_job(home, manager)
    if absent == len(service.MANAGERS):
        tell("No service is installed.")


def _remove_job(home: Home, manager: Manager) -> bool:
    old = manager.installed_job()
    if found := service.remove(home, manager):
        tell(f"Removed the {manager.name} job.")
    if old and Home.locate(old.env) != home:
        tell(f"It served another home, whose files stay: {_shown(Home.locate(old.env).state)}")
    return found


def _census(home: Home) -> Census:
    """Which sessions run and which are over, even if the config or the log is broken."""
    # The folders are listed first, or a session that starts meanwhile would seem to have ended.
    folders = sorted(p for p in home.launches.glob("*") if re.fullmatch(_LAUNCH, p.name))
    state = best_known(home)
    live = {
        session.id: session.label
        for session in state.sessions.values()
        if _may_run(session.launch.pid, session.launch.birth)
    }
    # A log that is damaged or gone does not have them all.
    for folder in folders:
        record, name = launches.record(folder), _session_of(folder)
        if record and record.child and _may_run(record.child.pid, record.child.birth):
            live.setdefault(name, f"{name} (pid {record.child.pid}, in {Path(record.folder).name})")
    lost = [known.session for name, known in state.lost.items() if name not in live]
    return Census(live, lost, [folder for folder in folders if _session_of(folder) not in live])


def _session_of(folder: Path) -> str:
    return str(mailbox.ids_of(str(folder))["session"])


def _may_run(pid: int, birth: int) -> bool:
    try:
        return processes.is_running(pid, birth)
    except processes.Unreadable:
        return True


def _leave_sessions(home: Home, found: Census, parts: Parts, *, purge: bool) -> None:
    _tell_live(home, found)
    purges = purge and not found.live
    if found.lost:
        tell("Lost, and no longer kept for `restore`. Claude Code keeps the conversations:")
    for session in found.lost:
        _item(session.label)
        way_back = _way_back(home, session, settings_stay=not purges)
        verbatim(way_back or f"conversation {session.conversation}")
    # A step's workers would write to the home as it is being deleted.
    if found.lost and not purges:
        with parts.attempt("note that in the log"):
            effects.submit(home, [Forgotten(session=each.id) for each in found.lost])
    if deleted := _delete_launches(found.ended, parts):
        tell(
            f"Deleted {counted(deleted, 'saved environment')} of lost or ended sessions. "
            "Those may hold secrets, and no tick would remove them now."
        )


def _way_back(home: Home, lost: Session, *, settings_stay: bool) -> str | None:
    """A command that resumes the session without ccswitch. None if it would lack its settings."""
    folder = launches.folder_of(home, lost.launch)
    if (record := launches.record(folder)) is None:
        return None
    settings = launches.own_settings(folder, record)
    if settings and not settings_stay:
        return None
    return resume_command.by_hand(record, lost.conversation, settings, gated=False)


def _delete_launches(folders: list[Path], parts: Parts) -> int:
    deleted = 0
    for folder in folders:
        with parts.attempt(f"delete {_shown(folder)}"):
            _delete_launch(folder)
            deleted += 1
    return deleted


def _delete_launch(folder: Path) -> None:
    """Delete a launch's folder, and take ccswitch's hooks out of its settings file.

    That file stays, since the client's own "resume with" line names it.
    """
    record, settings = launches.record(folder), launches.settings_of(folder)
    try:
        if record and settings.exists():
            files.replace(settings, record.settings.encode())
    finally:
        # A step may be removing it too.
        shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():
            shutil.rmtree(folder)


def _tell_live(home: Home, found: Census) -> None:
    if not found.live:
        tell("None is running.")
        return
    tell("Still running:")
    for label in found.live.values():
        _item(label)
    tell(
        "Each goes on. Once the package is gone it keeps its account, shows your own status line, "
        "and is not moved at a limit or woken if parked."
    )
    tell(
        "Their saved environments may hold secrets. When they have ended, run this again, "
        f"or delete {_shown(home.launches)}."
    )


def _purge(home: Home, parts: Parts) -> None:
    target = home.config.resolve() if home.config.is_symlink() else None
    # Under the lock no session can start.
    with locked(home.lock, LOCK_S) if _was_used(home) else contextlib.nullcontext():
        if (found := _census(home)).live:
            raise Problem("running sessions still use these files. Quit them first.")
        paths, failed = list(_own_files(home)), parts.failed
        # A session may have ended since the first look.
        _delete_launches(found.ended, parts)
        for path in paths:
            with parts.attempt(f"delete {_shown(path)}"):
                path.unlink(missing_ok=True)
    inner = (home.tokens, home.launches, shim.own_folder(home), *(home.state / n for n in _OWN))
    for folder in (*inner, home.config_dir):
        with contextlib.suppress(OSError):  # it holds files of the user's
            folder.rmdir()
    if paths and parts.failed == failed:
        tell("Deleted ccswitch's tokens, config and log. Deleting a token does not revoke it.")
    if target and not home.config.is_symlink():
        tell(f"Kept {_shown(target)}, which the config was a link to.")


def _was_used(home: Home) -> bool:
    """True if ccswitch has run in this folder. If not, a `run` or `lock` there is the user's."""
    return any(path.exists() for path in (home.log, home.launches, home.spool))


def _own_files(home: Home) -> Iterator[Path]:
    """Every file that ccswitch has made, apart from the launches."""
    # What a link leads to is the user's own.
    if home.config_dir == home.state or not home.config_dir.is_symlink():
        yield from _matching(home.config_dir, r"config\.toml|\.config\.toml\.[\d.]+draft")
    if not _was_used(home):
        return
    if not home.tokens.is_symlink():
        yield from filter(_holds_a_token, (home.tokens / name for name in tokens.stored(home)))
        yield from _matching(home.tokens, _DRAFT)
    for folder, names in _OWN.items():
        yield from _matching(home.state / folder, f"{names}|{_DRAFT}")
    # The lock comes last, since it guards the rest.
    yield from _matching(home.state, home.lock.name)


def _matching(folder: Path, pattern: str) -> list[Path]:
    named = (path for path in folder.glob("*") if re.fullmatch(pattern, path.name))
    return [path for path in named if path.is_symlink() or path.is_file()]


def _holds_a_token(path: Path) -> bool:
    with contextlib.suppress(OSError, Problem):
        return path.is_file() and bool(tokens.clean(tokens.from_file(path)))
    return False


def _tell_files(home: Home, *, purge: bool) -> None:
    folders = [folder for folder in dict.fromkeys(home) if folder.exists()]
    places = {"tokens": home.tokens, "config": home.config, "log": home.log}
    there = {what: path for what, path in places.items() if path.exists()}
    if there:
        tell("Kept:")
    for what, path in there.items():
        verbatim(f"{what:<8}{_shown(path)}")
    if not folders:
        tell("Nothing of ccswitch's is left.")
    elif not there:
        tell(f"Other files stay in {' and '.join(map(_shown, folders))}.")
    if not purge and any(_own_files(home)):
        tell("To delete all that ccswitch has made:")
        verbatim("ccswitch uninstall --purge")


def _shown(path: Path) -> str:
    return short_path(str(path))


def _item(text: str) -> None:
    print(wrapped(text, INDENT * 2, INDENT * 3), flush=True)
