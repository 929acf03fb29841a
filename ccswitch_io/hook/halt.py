"""Turns prompts away from a client that has fewer guards than it should, until a person knows.

Every turn begins with a prompt, so such a client runs no tool. A prompt that is turned away stays
in the input box.
"""

from __future__ import annotations

import os

from ccswitch_core import hook_rules
from ccswitch_io.base import clock, files
from ccswitch_io.base.objects import as_count, as_text
from ccswitch_io.client import hooks
from ccswitch_io.ipc import mailbox
from ccswitch_io.ipc.mailbox import HALT, UNARMED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ccswitch_io.base.objects import Object

_TYPED_MS = 3000
_PS_S = 5


def begin(launch: str | Path, why: str) -> None:
    HALT.write(launch, {"why": why})


def cause(launch: str | Path) -> str | None:
    return HALT.read(launch, strict=True).get("why")


def unless_armed(launch: Path, why: str) -> None:
    """Halts the launch at any prompt that comes before the skill which sets its hooks again."""
    UNARMED.write(launch, {"why": why})


def at_start(launch: str) -> None:
    """Notes the real client's command line, and halts a client that it leaves with fewer guards.

    A later start, as after /clear, ends the rules of the skills that were used before it.
    """
    if known := mailbox.COMMAND.read(launch):
        mailbox.COMMAND.write(launch, {**known, "since_ms": clock.now_ms()})
        UNARMED.remove(launch)
        return
    mailbox.COMMAND.write(launch, {"words": (words := _command_line())})
    watch = mailbox.WATCH.read(launch)
    # Of two `--settings`, the client reads only the last.
    ahead, found, _ = " ".join(words).partition(f" --settings {watch.get('settings')}")
    if found and " --settings" in ahead and os.environ.get(hooks.MERGED) != launch:
        begin(launch, "the --settings of its wrapper are not in force; start it again")
    if watch.get("mode"):
        from ccswitch_io.client import arguments  # slow to import, and only a resume needs it

        given = arguments.parse(words[1:])
        given = given.without([arguments.BYPASS]) if watch.get("without_bypass") else given
        _check_mode(launch, watch, given.mode)


def _check_mode(launch: str, watch: mailbox.Watch, mode: str | None) -> None:
    if mode and (was := watch.get("mode")) and hook_rules.is_wider(mode, was):
        begin(launch, f"it was in {was} mode, and has come back in {mode} mode")


def _command_line() -> list[str]:
    """The calling client's words. Outside Linux, a word with a space in it comes as two."""
    pid = hooks.caller()
    if os.path.exists(path := f"/proc/{pid}/cmdline"):
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).removesuffix("\0").split("\0")
    from ccswitch_io.base import commands

    ps = ["/bin/ps", "-ww", "-o", "args=", "-p", str(pid)]
    return os.fsdecode(commands.run(ps, timeout_s=_PS_S).stdout).split()


def at_prompt(launch: str, payload: Object, *, keyed: bool) -> str | None:
    """Why the prompt is turned away, if it is. `keyed`: a key came since the last prompt."""
    watch, is_first = mailbox.WATCH.read(launch), not mailbox.FIRST_PROMPT.exists(launch)
    if not (HALT.exists(launch) or (is_first and watch.get("mode"))):
        return None
    typed = not (is_first and watch.get("prompt_given")) and _was_typed(watch, keyed=keyed)
    # Whoever typed the prompt may have chosen the mode too, and a program says if it has.
    if is_first and not (typed or mailbox.STREAM.read(launch).get("chose_a_mode")):
        _check_mode(launch, watch, as_text(payload.get("permission_mode")))
    if not (known := HALT.read(launch, strict=True)):
        return None
    if typed and known.get("shown"):
        HALT.remove(launch)
        return None
    HALT.write(launch, {**known, "shown": typed or known.get("shown", False)})
    return f"{known['why']}. To go on all the same, send it again" if typed else known["why"]


def if_unarmed(launch: str, payload: Object, *, keyed: bool) -> str | None:
    """Like `at_prompt`, for a prompt that is about to be sent without a skill's hooks."""
    if not UNARMED.exists(launch) or str(payload.get("prompt")).startswith(hooks.SKILL):
        return None
    begin(launch, UNARMED.read(launch)["why"])
    UNARMED.remove(launch)
    return at_prompt(launch, payload, keyed=keyed)


def _was_typed(watch: mailbox.Watch, *, keyed: bool) -> bool:
    if not watch.get("terminal"):
        return False
    entry = files.read_object(hooks.registry_file(watch["config_dir"]))
    sent_s = as_count(entry["promptedAt"] / 1000) if "promptedAt" in entry else 0
    return keyed or clock.now_ms() - sent_s * 1000 < _TYPED_MS


def note_turned_away(launch: str, why: str) -> None:
    """Tells a job's keeper why its prompt was turned away, since the client reports success."""
    mailbox.TURNED_AWAY.write(launch, {"why": why})


def turn_away(launch: str, why: str) -> Object:
    note_turned_away(launch, why)
    return hooks.block(f"ccswitch: nothing was sent, since {why}.")
