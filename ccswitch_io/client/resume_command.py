"""The command line that brings a session back as it was."""

import os
import shlex
from pathlib import Path

from attrs import evolve as replace

from ccswitch_core.state import Session
from ccswitch_io.client import arguments, choices, hooks, locate, transcript
from ccswitch_io.client.arguments import BYPASS, Arguments, Flag
from ccswitch_io.client.transcript import Worktree
from ccswitch_io.ipc import mailbox
from ccswitch_io.store.launches import Record

_PATH_FLAGS = (*arguments.FILE_FLAGS, "--debug-file")


def flags(old: Record, old_launch: Path, path: Path | None, in_mode: str | None) -> Arguments:
    """The old flags, without the first prompt, and with what was changed in the session."""
    kept = _without_prompt(arguments.parse(old.command[1:]), old_launch)
    # With no transcript the conversation starts anew, and its name with it.
    once = arguments.FIRST_LAUNCH_ONLY - (set() if path else {"-n", "--name"})
    kept = kept.without(once | {"--settings"})
    kept = choices.flags(kept, old_launch, old, path)
    return _with_mode(kept, in_mode) if in_mode else kept


def _without_prompt(given: Arguments, old_launch: Path) -> Arguments:
    if (flag := given.ambiguous) and _was_the_prompt(flag.values[0], old_launch):
        bare = arguments.Flag.of(flag.name)
        given = given._replace(flags=tuple(bare if f is flag else f for f in given.flags))
    return given._replace(plain=())


def _was_the_prompt(word: str, old_launch: Path) -> bool:
    if not mailbox.CLIENT.exists(old_launch):
        return " " in word  # no hook ran to tell us
    first = mailbox.FIRST_PROMPT.read(old_launch).get("start")
    return first == hooks.start_of(word)


def _with_mode(kept: Arguments, wanted: str) -> Arguments:
    could_bypass = kept.mode == "bypassPermissions"
    kept = kept.without([BYPASS, "--permission-mode"])
    if could_bypass and not kept.has("--allow-dangerously-skip-permissions"):
        kept = kept.plus("--allow-dangerously-skip-permissions")
    return kept.plus("--permission-mode", wanted)


def in_folder(record: Record, folder: str) -> Record:
    """The record for a start in another folder. Relative names keep their meaning."""
    if folder == record.folder:
        return record

    def anchored(name: str) -> str:
        return name if name.lstrip()[:1] in "{~" else os.path.join(record.folder, name)

    given = arguments.parse(record.command[1:])
    flags = (
        Flag.of(flag.name, *map(anchored, flag.values)) if flag.name in _PATH_FLAGS else flag
        for flag in given.flags
    )
    program = anchored(record.command[0]) if "/" in record.command[0] else record.command[0]
    env = {**record.env, "PWD": folder}
    if env.get("CLAUDE_CONFIG_DIR"):
        env["CLAUDE_CONFIG_DIR"] = anchored(env["CLAUDE_CONFIG_DIR"])
    words = given._replace(flags=tuple(flags)).words
    return replace(record, folder=folder, command=[program, *words], env=env)


def where_it_works(record: Record, worktree: Worktree | None, reported: str | None) -> str:
    """Where a resumed client's tools would work. The `reported` folder follows only `/cd`."""
    return (worktree.folder if worktree else reported) or record.folder


def folder_now(record: Record, worktree: Worktree | None, reported: str | None) -> str:
    """The folder to start a resumed client in."""
    works_in = where_it_works(record, worktree, reported)
    if works_in == os.path.realpath(record.folder):
        return record.folder
    # The client goes back into a worktree that it had entered, with the settings of where it was.
    entered = not arguments.parse(record.command[1:]).has("-w", "--worktree")
    return worktree.origin if worktree and entered else works_in


def start_again(session: Session, folder: Path, record: Record) -> tuple[Record, str]:
    """The record in the folder where a resume would start, and where its tools would work."""
    entry = locate.registry_entry(session, folder, record)
    path = locate.transcript_of(folder, record, session.conversation or "")
    worktree, reported = transcript.worktree(path) if path else None, entry and entry.folder
    start_in = folder_now(record, worktree, reported)
    works_in = where_it_works(record, worktree, reported)
    return in_folder(record, start_in), works_in


def by_hand(
    record: Record, conversation: str | None, settings: Path | None, *, gated: bool = True
) -> str:
    """A command to resume with. It has the flags, since a bare `--resume` drops restrictions."""
    kept = arguments.parse(record.command[1:]).without(arguments.FIRST_LAUNCH_ONLY | {"--settings"})
    pool = ["--pool", record.pool] if record.pool else []
    words = ["ccswitch", "exec", *pool, "--"] if gated else []
    words += [record.command[0], "--resume", *filter(None, [conversation])]
    words += [*(["--settings", str(settings)] if settings else []), *kept._replace(plain=()).words]
    return f"cd {shlex.quote(record.folder)} && {shlex.join(words)}"
