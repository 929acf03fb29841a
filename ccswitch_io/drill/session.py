"""A session under drill, known only by its pane, its process and its conversation."""

import re
import shlex
from pathlib import Path

import psutil

from ccswitch_io.drill.rig import Rig, gate
from ccswitch_io.drill.sandbox.pane import Pane
from ccswitch_io.drill.sandbox.reaper import running
from ccswitch_io.drill.sandbox.waiting import poll
from ccswitch_io.drill.stage import require

# A tick returns once its moves are dispatched, so this is only slack for a busy machine.
RESTART_S = 15
DIALOG_FOOTER = "enter to confirm"
EXITED = "The client exited with status"


class Session:
    """Started from a shell's prompt, as a person would, unless it is given the `pane` of one."""

    def __init__(
        self,
        rig: Rig,
        account: str | None = None,
        folder: Path | None = None,
        pane: Pane | None = None,
    ) -> None:
        self.rig, self.conversation = rig, ""
        self.pane = pane or rig.shell(cwd=folder)
        if pane is None:
            self.pane.run(f'{shlex.join(gate(account=account))}; echo "{EXITED} $?"')

    def wait_started(self) -> None:
        self._wait_for_input_box("the client")
        self.conversation = self.pane.conversation

    def client(self) -> psutil.Process:
        return psutil.Process(self.pane.wait_ready()["pid"])

    def wait_restarted(self, old: psutil.Process) -> bool:
        """False if the old client still runs. The next turn then shows what that comes to."""
        if not poll(lambda: not running(old), RESTART_S):
            return False
        self._wait_for_input_box("the resume")
        now = self.pane.conversation
        require(now == self.conversation, f"it came back in another conversation, {now}")
        return True

    def _wait_for_input_box(self, who: str) -> None:
        def ready() -> bool:
            screen, entry = self.pane.screen(), self.pane.registry()
            asks = DIALOG_FOOTER in screen.lower() or entry.get("status") == "waiting"
            require(not asks, f"{who} stopped at a dialog")
            require(not re.search(rf"{EXITED} \d", screen), f"{who} ended at once")
            return bool(entry) and self.pane.draft() is not None

        self.rig.wait(ready, f"{who} to take input; a dialog may be in its way")
