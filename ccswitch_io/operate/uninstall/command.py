"""Takes each part away in turn, and says what is left for the user to do."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ccswitch_io.adapters.manager import Manager
from ccswitch_io.errors import Exit, Problem, describe, printable, without_tokens
from ccswitch_io.loop.step import LOCK_S
from ccswitch_io.operate import service, shim
from ccswitch_io.operate.init.dialogue import INDENT, heading, tell
from ccswitch_io.operate.uninstall import census, kept, loops, own_files, package, shell_lines
from ccswitch_io.operate.uninstall.census import Census
from ccswitch_io.store.home import Home
from ccswitch_io.store.lock import locked
from ccswitch_io.ui.output import counted, short_path, wrapped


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


def run(home: Home, *, purge: bool) -> int:
    parts, shims = Parts(), list[Path]()
    print("Service and shim", flush=True)
    _remove_service(home, parts)
    with parts.attempt("remove the shim"):
        shims = shim.installed(home)
        removed = [f"Removed {_shown(path)}." for path in shim.uninstall(home)]
        tell(" ".join(removed) or "There is no shim.")
    heading("Sessions")
    with parts.attempt("go through the sessions"):
        _leave_sessions(home, census.take(home), parts, purge=purge)
    heading("Files")
    if purge:
        with parts.attempt("purge"):
            _purge(home, parts)
    with parts.attempt("list the files"):
        _tell_files(home, purge=purge)
    heading("Left for you")
    with parts.attempt("read your shell's files"):
        _tell_shell_lines(home, shims)
    with parts.attempt("tell how ccswitch was installed"):
        _tell_package()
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
    for pid in loops.running():
        tell(f"`ccswitch-tick --loop` still runs, and goes on writing files. To end it: kill {pid}")


def _remove_job(home: Home, manager: Manager) -> bool:
    old = manager.installed_job()
    if found := service.remove(home, manager):
        tell(f"Removed the {manager.name} job.")
    if old and Home.locate(old.env) != home:
        tell(f"It served another home, whose files stay: {_shown(Home.locate(old.env).state)}")
    return found


def _leave_sessions(home: Home, found: Census, parts: Parts, *, purge: bool) -> None:
    _tell_live(home, found)
    purges = purge and not found.live
    if found.lost:
        tell("Lost, and no longer kept for `restore`. Claude Code keeps the conversations:")
    for session in found.lost:
        _item(session.label)
        way_back = kept.way_back(home, session, settings_stay=not purges)
        _verbatim(way_back or f"conversation {session.conversation}")
    # A step's workers would write to the home as it is being deleted.
    if not purges:
        with parts.attempt("note that in the log"):
            kept.forget(home, found.lost)
    if deleted := _delete_launches(found.ended, parts):
        tell(
            f"Deleted {counted(deleted, 'saved environment')} of lost or ended sessions. "
            "Those may hold secrets, and no tick would remove them now."
        )


def _delete_launches(folders: list[Path], parts: Parts) -> int:
    deleted = 0
    for folder in folders:
        with parts.attempt(f"delete {_shown(folder)}"):
            kept.delete(folder)
            deleted += 1
    return deleted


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
    with locked(home.lock, LOCK_S) if own_files.was_used(home) else contextlib.nullcontext():
        if (found := census.take(home)).live:
            raise Problem("running sessions still use these files. Quit them first.")
        paths, failed = list(own_files.files(home)), parts.failed
        # A session may have ended since the first look.
        _delete_launches(found.ended, parts)
        for path in paths:
            with parts.attempt(f"delete {_shown(path)}"):
                path.unlink(missing_ok=True)
    own_files.remove_empty_folders(home)
    if paths and parts.failed == failed:
        tell("Deleted ccswitch's tokens, config and log. Deleting a token does not revoke it.")
    if target and not home.config.is_symlink():
        tell(f"Kept {_shown(target)}, which the config was a link to.")


def _tell_files(home: Home, *, purge: bool) -> None:
    folders = [folder for folder in dict.fromkeys(home) if folder.exists()]
    places = {"tokens": home.tokens, "config": home.config, "log": home.log}
    there = {what: path for what, path in places.items() if path.exists()}
    if there:
        tell("Kept:")
    for what, path in there.items():
        _verbatim(f"{what:<8}{_shown(path)}")
    if not folders:
        tell("Nothing of ccswitch's is left.")
    elif not there:
        tell(f"Other files stay in {' and '.join(map(_shown, folders))}.")
    if not purge and any(own_files.files(home)):
        tell("To delete all that ccswitch has made:")
        _verbatim("ccswitch uninstall --purge")


def _tell_shell_lines(home: Home, shims: list[Path]) -> None:
    lines = list(shell_lines.find(home, shims))
    if not lines:
        tell("No line in the usual shell files leads to ccswitch.")
    for line in lines:
        unless = ", unless other programs need it" if line.shared else ""
        tell(f"Delete line {line.number} of {_shown(line.file)}{unless}:")
        _verbatim(line.text)
    if lines or shims:
        tell("A shell that is open remembers the old `claude`, so start a new one.")


def _tell_package() -> None:
    if command := package.removal():
        tell("Last, remove the package:")
        _verbatim(command)
    else:
        tell(f"No installer has the package. Its code is in {_shown(package.folder())}.")


def _shown(path: Path) -> str:
    return short_path(str(path))


def _item(text: str) -> None:
    print(wrapped(text, INDENT * 2, INDENT * 3), flush=True)


def _verbatim(line: str) -> None:
    """Never wrapped, so that it can be pasted."""
    print(INDENT * 2 + printable(without_tokens(line)), flush=True)
