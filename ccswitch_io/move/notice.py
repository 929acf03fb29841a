"""What the person is told after a move of all that it could not carry over."""

import re
from collections.abc import Iterator
from pathlib import Path

from ccswitch_core.actions import Respawn
from ccswitch_core.rules import kill_proof
from ccswitch_core.state import State
from ccswitch_io.base import files
from ccswitch_io.errors import without_tokens
from ccswitch_io.ipc import mailbox, screen
from ccswitch_io.move.look import Look
from ccswitch_io.store.home import Home

SCREENS_KEPT = 100
# The client keeps these in memory, and shows only their number.
_ATTACHED = re.compile(r"\[(Pasted text|Image|\.\.\.Truncated text) #\d+")


def losses(home: Home, old: Path, state: State, intent: Respawn, seen: Look) -> list[str]:
    """`state` has the last look in it."""
    doubts = kill_proof.doubts(state, state.sessions[intent.session])
    said = [*about_the_draft(home, old, seen, prompted=intent.prompt)]
    if lost := [doubt.loss for doubt in doubts if doubt.loss]:
        said.append(f"Not carried over: {'; '.join(lost)}.")
    return said


def about_the_draft(home: Home, old: Path, seen: Look, *, prompted: bool) -> Iterator[str]:
    shown, draft = seen.screen, seen.draft
    if draft is None and (earlier := files.read_object(old / mailbox.SCREEN).get("screen")):
        shown, draft = earlier, screen.read(earlier, untouched=not seen.keys.last_ms).draft
    if shown and (prompted or draft):
        home.screens.mkdir(mode=0o700, exist_ok=True)
        saved = home.screens / f"{old.name}.txt"
        files.replace(saved, without_tokens(screen.plain(shown)).encode())
        files.prune(home.screens, SCREENS_KEPT)
        if draft:
            pasted = ", without what you had pasted" if _ATTACHED.search(draft) else ""
            yield f"What you had typed is in {saved} (a copy of the screen{pasted})."
    if seen.keys.last_ms and not seen.screen:
        yield "Outside tmux, any text that was in the input box cannot be saved."
    elif seen.keys.last_ms:
        yield (
            "You had pressed keys since your last prompt. What that left off the screen, such as "
            "a stashed draft or a /rewind, is lost."
        )


def about_the_queue(messages: list[str]) -> str:
    if not messages:
        return ""
    lost = ", without any image" if any("[Image #" in text for text in messages) else ""
    return f"What you had queued is given to the model as text{lost}."
