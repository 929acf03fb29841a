"""What the person is told after a move of all that it could not carry over."""

from pathlib import Path

from ccswitch_core.actions import Respawn
from ccswitch_core.rules import kill_proof
from ccswitch_core.state import State
from ccswitch_io.base import files
from ccswitch_io.errors import without_tokens
from ccswitch_io.ipc import mailbox
from ccswitch_io.move.look import Look
from ccswitch_io.store.home import Home
from ccswitch_io.terminal import screen

SCREENS_KEPT = 100


def losses(home: Home, old: Path, state: State, intent: Respawn, seen: Look) -> dict[str, str]:
    """A sentence for each kind of loss, by the log's word for it. `state` has the last look."""
    said = about_the_draft(home, old, seen, prompted=intent.prompt)
    for obstacle in kill_proof.obstacles(state, state.sessions[intent.session]):
        if obstacle.loss:
            said[obstacle.kind] = (
                f"{said.get(obstacle.kind, '')} Not carried over: {obstacle.loss}.".strip()
            )
    return said


def about_the_draft(home: Home, old: Path, seen: Look, *, prompted: bool) -> dict[str, str]:
    shown, draft, said = seen.screen, seen.draft, {}
    if draft is None and (earlier := mailbox.SCREEN.read(old).get("screen")):
        shown, draft = earlier, screen.read(earlier, untouched=not seen.keys.last_ms).draft
    if shown and (prompted or draft):
        home.screens.mkdir(mode=0o700, exist_ok=True)
        saved = home.screens / f"{old.name}.txt"
        files.replace(saved, without_tokens(screen.plain(shown)).encode())
        files.prune(home.screens, SCREENS_KEPT)
        if draft:
            pasted = ", without what you had pasted" if screen.has_attachments(draft) else ""
            said["draft"] = f"What you had typed is in {saved} (a copy of the screen{pasted})."
    if seen.keys.last_ms and not seen.screen:
        said["keys"] = "Outside tmux, any text that was in the input box cannot be saved."
    elif seen.keys.last_ms or screen.has_a_stash(seen.screen):
        said["keys"] = (
            "You had pressed keys since your last prompt. What that left off the screen, such as "
            "a stashed draft or a /rewind, is lost."
        )
    return said
