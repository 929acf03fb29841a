"""The command line that brings a session back as it was."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from ccswitch_io.base.files import as_object, as_text, read_object
from ccswitch_io.client import arguments, transcript
from ccswitch_io.client.arguments import Arguments
from ccswitch_io.hook import lifecycle
from ccswitch_io.ipc import mailbox
from ccswitch_io.store.launches import Record

# Narrowest first.
MODES = ("plan", "dontAsk", "default", "acceptEdits", "auto", "bypassPermissions")
_FILE_FLAGS = (
    "--mcp-config",
    "--add-dir",
    "--plugin-dir",
    "--system-prompt-file",
    "--append-system-prompt-file",
)
_BYPASS = "--dangerously-skip-permissions"


def flags(old: Record, old_launch: Path, path: Path | None, screen_mode: str | None) -> Arguments:
    """The old flags, without the first prompt, and with what was changed in the session."""
    kept = _without_prompt(arguments.parse(old.command[1:]), old_launch)
    # With no transcript the conversation starts anew, and its name with it.
    once = arguments.FIRST_LAUNCH_ONLY - (set() if path else {"-n", "--name"})
    kept = kept.without(once | {"--settings"})
    if not old.headless:
        kept = _with_choices(kept, old_launch, path)
    return _with_mode(kept, [screen_mode, transcript.permission_mode(path) if path else None])


def _without_prompt(given: Arguments, old_launch: Path) -> Arguments:
    if (flag := given.doubtful) and _was_the_prompt(flag.values[0], old_launch):
        bare = arguments.Flag.of(flag.name)
        given = given._replace(flags=tuple(bare if f is flag else f for f in given.flags))
    return given._replace(plain=())


def _was_the_prompt(word: str, old_launch: Path) -> bool:
    if not (old_launch / mailbox.CLIENT).exists():
        return " " in word  # no hook ran to tell us
    first = read_object(old_launch / mailbox.FIRST_PROMPT).get("start")
    return bool(first == word.strip()[: lifecycle.PROMPT_KEPT])


def _with_choices(kept: Arguments, old_launch: Path, path: Path | None) -> Arguments:
    """The old `--model` would undo a `/model`. An alias that still holds is left as typed."""
    meter = read_object(old_launch / mailbox.METER)
    if "first" not in meter:
        # A resume takes the model of the last reply, which is all that there is to go by.
        return kept.without(["--model"]) if path and transcript.has_reply(path) else kept
    for choice in ("model", "effort"):
        now = as_text(meter.get(choice))
        if now and now != as_object(meter["first"]).get(choice):
            kept = kept.without([f"--{choice}"]).plus(f"--{choice}", now)
    return kept


def _with_mode(kept: Arguments, witnesses: Sequence[str | None]) -> Arguments:
    """Where the screen and the transcript differ, the narrower mode wins."""
    seen = [mode if mode in MODES else "default" for mode in witnesses if mode]
    if not seen:
        return kept
    could_bypass = kept.has(_BYPASS) or kept.last("--permission-mode") == "bypassPermissions"
    kept = kept.without([_BYPASS, "--permission-mode"])
    if could_bypass and not kept.has("--allow-dangerously-skip-permissions"):
        kept = kept.plus("--allow-dangerously-skip-permissions")
    return kept.plus("--permission-mode", min(seen, key=MODES.index))


def by_hand(record: Record, conversation: str | None, settings: Path | None) -> str:
    """With the session's flags and settings, since a bare `--resume` drops its restrictions."""
    kept = arguments.parse(record.command[1:]).without(arguments.FIRST_LAUNCH_ONLY | {"--settings"})
    words = ["ccswitch", "exec", "--", record.command[0], "--resume", *filter(None, [conversation])]
    words += [*(["--settings", str(settings)] if settings else []), *kept._replace(plain=()).words]
    return f"cd {shlex.quote(record.folder)} && {shlex.join(words)}"


def needed_files(words: Sequence[str]) -> list[str]:
    """The files that flags name, without which the client would not start again."""
    return [
        name for name in arguments.parse(words).values(*_FILE_FLAGS) if name.lstrip()[:1] != "{"
    ]


def is_read_once(name: str) -> bool:
    """Such as the pipe of `<(...)`."""
    return name.startswith(("/dev/", "/proc/"))


def makes_a_worktree(words: Sequence[str]) -> bool:
    """Such a session works in a folder that the client made, and must be resumed there."""
    return arguments.parse(words).has("-w", "--worktree")
