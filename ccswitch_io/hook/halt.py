"""Turns prompts away from a client that has fewer guards than it should, until a person knows.

Every turn begins with a prompt, so such a client runs no tool. A prompt that is turned away stays
in the input box.
"""

from __future__ import annotations

import os

from ccswitch_core import hook_rules
from ccswitch_io.hook import owner, resumed
from ccswitch_io.ipc import mailbox
from ccswitch_io.ipc.objects import as_count, as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.ipc.objects import Object

BYPASS = "--dangerously-skip-permissions"
# Set, to the launch's folder, by settings that take in those of a wrapper.
MERGED = "CCSWITCH_MERGED"
_TYPED_MS = 3000


def begin(launch: str, why: str) -> None:
    mailbox.write(f"{launch}/{mailbox.HALT}", {"why": why})


def cause(launch: str) -> str | None:
    return as_text(mailbox.read(f"{launch}/{mailbox.HALT}").get("why"))


def at_start(launch: str) -> None:
    """Notes the real client's command line. Of two `--settings` there, it reads only the last.

    A later start, as after /clear, ends the rules of the skills that were used before it.
    """
    if known := mailbox.read(path := f"{launch}/{mailbox.COMMAND}"):
        mailbox.write(path, {**known, "since_ms": mailbox.now_ms()})
        if os.path.exists(unarmed := f"{launch}/{mailbox.UNARMED}"):
            os.unlink(unarmed)
        return
    mailbox.write(path, {"words": (words := _command_line())})
    ours = mailbox.read(f"{launch}/{mailbox.WATCH}").get("settings")
    ahead = " ".join(words).partition(f" --settings {ours}")
    if ours and ahead[1] and " --settings" in ahead[0] and os.environ.get(MERGED) != launch:
        begin(launch, "the --settings of its wrapper are not in force; start it again")


def _command_line() -> list[str]:
    """Outside Linux, a word with a space in it comes as two."""
    pid = owner.caller()
    if os.path.exists(path := f"/proc/{pid}/cmdline"):
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).removesuffix("\0").split("\0")
    import subprocess

    ps = ["/bin/ps", "-ww", "-o", "args=", "-p", str(pid)]
    return os.fsdecode(subprocess.run(ps, capture_output=True, check=False).stdout).split()


def at_prompt(launch: str, payload: Object, *, keyed: bool) -> str | None:
    """Why the prompt is turned away. `keyed` is whether a key has come since the last one."""
    watch, path = mailbox.read(f"{launch}/{mailbox.WATCH}"), f"{launch}/{mailbox.HALT}"
    is_first = not os.path.exists(f"{launch}/{mailbox.FIRST_PROMPT}")
    if not (os.path.exists(path) or (is_first and watch.get("mode"))):
        return None
    typed = not (is_first and watch.get("prompt_given")) and _was_typed(watch, keyed=keyed)
    mode, was = as_text(payload.get("permission_mode")), watch.get("mode")
    # Whoever typed the prompt may have chosen the mode too, unless the command line did.
    if is_first and mode and was and hook_rules.is_wider(mode, was):  # noqa: SIM102 (see above)
        if not typed or _is_on_command_line(launch, mode):
            begin(launch, f"it was in {was} mode, and has come back in {mode} mode")
    if not (known := mailbox.read(path)):
        return None
    if typed and known.get("shown"):
        os.unlink(path)
        return None
    mailbox.write(path, {**known, "shown": typed or known.get("shown", False)})
    return f"{known['why']}. To go on all the same, send it again" if typed else str(known["why"])


def if_unarmed(launch: str, payload: Object, *, keyed: bool) -> str | None:
    """For a prompt that no restart will answer: why it is turned away, if hooks are missing."""
    unarmed = f"{launch}/{mailbox.UNARMED}"
    if not os.path.exists(unarmed) or str(payload.get("prompt")).startswith(resumed.SKILL):
        return None
    begin(launch, mailbox.read(unarmed)["why"])
    os.unlink(unarmed)
    return at_prompt(launch, payload, keyed=keyed)


def _was_typed(watch: Object, *, keyed: bool) -> bool:
    if not watch.get("terminal"):
        return False
    entry = mailbox.read(f"{watch['config_dir']}/sessions/{owner.caller()}.json")
    sent_s = as_count(entry["promptedAt"] / 1000) if "promptedAt" in entry else 0
    return keyed or mailbox.now_ms() - sent_s * 1000 < _TYPED_MS


def _is_on_command_line(launch: str, mode: str) -> bool:
    given = mailbox.read(f"{launch}/{mailbox.COMMAND}").get("words", [])
    words = [word.rpartition("=")[2] for word in given]
    return mode in words or (mode == hook_rules.MODES[-1] and BYPASS in words)


def refusal(launch: str, why: str) -> Object:
    """The answer that turns a prompt away. A headless job's keeper finds the reason too."""
    mailbox.write(f"{launch}/{mailbox.REFUSED}", {"why": why})
    return {"decision": "block", "reason": f"ccswitch: nothing was sent, since {why}."}
