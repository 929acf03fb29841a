"""Turns prompts away from a client that has fewer guards than it should, until a person knows.

Every turn begins with a prompt, so such a client runs no tool. A prompt that is turned away stays
in the input box.
"""

from __future__ import annotations

import os

from ccswitch_core import hook_rules
from ccswitch_io.base.objects import as_count, as_text
from ccswitch_io.hook import owner, resumed
from ccswitch_io.ipc import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccswitch_io.base.objects import Object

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
        for name in (mailbox.UNARMED, mailbox.WAIVED):
            if os.path.exists(f"{launch}/{name}"):
                os.unlink(f"{launch}/{name}")
        return
    mailbox.write(path, {"words": (words := _command_line())})
    watch = mailbox.read(f"{launch}/{mailbox.WATCH}")
    ahead, found, _ = " ".join(words).partition(f" --settings {watch.get('settings')}")
    if found and " --settings" in ahead and os.environ.get(MERGED) != launch:
        begin(launch, "the --settings of its wrapper are not in force; start it again")
    _check_mode(launch, watch, _mode_in(words, bypass=not watch.get("without_bypass")))


def _mode_in(words: list[str], *, bypass: bool) -> str | None:
    """The mode that a command line asks for. No hook reports one before the first prompt."""
    if bypass and BYPASS in words:
        return hook_rules.MODES[-1]
    words = [part for word in words for part in word.split("=")]
    named = [words[n + 1] for n, word in enumerate(words[:-1]) if word == "--permission-mode"]
    return named[-1] if named else None


def _check_mode(launch: str, watch: Object, mode: str | None) -> None:
    if mode and (was := watch.get("mode")) and hook_rules.is_wider(mode, was):
        begin(launch, f"it was in {was} mode, and has come back in {mode} mode")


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
    # Whoever typed the prompt may have chosen the mode too, and a program says if it has.
    if is_first and not (typed or mailbox.read(f"{launch}/{mailbox.STREAM}").get("chose_a_mode")):
        _check_mode(launch, watch, as_text(payload.get("permission_mode")))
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
    os.replace(unarmed, f"{launch}/{mailbox.WAIVED}")
    return at_prompt(launch, payload, keyed=keyed)


def _was_typed(watch: Object, *, keyed: bool) -> bool:
    if not watch.get("terminal"):
        return False
    entry = mailbox.read(f"{watch['config_dir']}/sessions/{owner.caller()}.json")
    sent_s = as_count(entry["promptedAt"] / 1000) if "promptedAt" in entry else 0
    return keyed or mailbox.now_ms() - sent_s * 1000 < _TYPED_MS


def refusal(launch: str, why: str) -> Object:
    """The answer that turns a prompt away. A headless job's keeper finds the reason too."""
    mailbox.write(f"{launch}/{mailbox.REFUSED}", {"why": why})
    return {"decision": "block", "reason": f"ccswitch: nothing was sent, since {why}."}
