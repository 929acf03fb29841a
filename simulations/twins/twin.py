"""One client in a rig of its own, and the person at its keyboard."""

import contextlib
import json
import re
import shlex
import shutil
import time
from collections.abc import Sequence
from typing import assert_never

import psutil

from ccswitch_io.drill.rig import SHELL_PROMPT, Rig
from ccswitch_io.drill.sandbox.files import Json
from ccswitch_io.drill.sandbox.waiting import poll
from ccswitch_io.terminal import screen
from simulations.twins.catalogue import FILES, Input, Paste, Press, Send, Setup, Type

# Nothing says that the client has dealt with a key, but for a screen that has come to rest.
STILL_S = 0.35
SHOW_S = 5
SETTLE_S = 90
_EDITOR = '#!/bin/sh\necho "in the editor"; read -r line; echo edited >>"$1"\n'
_TICKING = re.compile(r"\d+(\.\d+)?[sm]\b|[·✢✳✶✻✽*●◯◎ ]")
# The list of shortcuts, and the search of earlier prompts.
_OVERLAY = re.compile(r"ctrl\+shift\+_|[Ss]earch prompts")
_TOOLS = ["Bash", "Monitor", "EnterWorktree", "ExitWorktree", "Skill", "mcp__twin__note"]


class Twin:
    """With no ccswitch."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig

    def command(self) -> list[str]:
        # The one setting that ccswitch says that it changes for every session.
        self.rig.client.settings(disableAgentView=True)
        return ["env", f"CLAUDE_CODE_OAUTH_TOKEN={self.rig.api.add('only').token}", "claude"]

    def start(self, setups: Sequence[Setup]) -> None:
        self._furnish()
        env = {"EDITOR": "twin-editor", "BROWSER": "true", "CLAUDE_CODE_MAX_RETRIES": "4"}
        for setup in setups:
            self.rig.client.settings(**json.loads(setup.settings))
            env |= dict(setup.env)
            if setup.wrapper:
                real = shlex.quote(shutil.which("claude") or "")
                self.rig.program("claude", f"#!/bin/sh\n{setup.wrapper.replace('$REAL', real)}\n")
        flags = [word for setup in setups for word in setup.flags]
        self.pane = self.rig.shell(env=env)
        self.pane.run(f"clear; {shlex.join([*self.command(), *flags])}")
        self.pane.wait_ready()
        self.settle()

    def _furnish(self) -> None:
        rig = self.rig
        rig.api.keeps_bodies = True
        rig.client.settings(permissions={"allow": _TOOLS}, spinnerTipsEnabled=False)
        stop, line = (
            {"type": "command", "command": f"cat >{file}.$$ && mv {file}.$$ {file}"}
            for file in (rig.root / "stop.json", rig.root / "line.json")
        )
        # With any SessionStart hook, Esc twice opens the rewind even in an empty conversation.
        start = {"type": "command", "command": "true"}
        hooks = {"SessionStart": [{"hooks": [start]}], "Stop": [{"hooks": [stop]}]}
        rig.client.settings(hooks=hooks, statusLine=line)
        rig.client.trust(rig.home / "trusted")
        for name, text in FILES.items():
            path = rig.home / name.replace(".claude", str(rig.client.folder), 1)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        rig.program("twin-editor", _EDITOR)
        commit = "git -c user.name=n -c user.email=n@example.test commit -qm one"
        rig.run("sh", "-c", f"git init -qb main && git add . && {commit}")

    # What can be seen

    def shown(self) -> screen.Screen:
        place, _, text = self.rig.tmux(
            *("display-message", "-p", "-t", self.pane.id, "#{cursor_x} #{cursor_y}"),
            *(";", "capture-pane", "-p", "-e", "-t", self.pane.id),
        ).partition("\n")
        x, y = map(int, place.split())
        return screen.read(text, untouched=True, cursor=(x, y))

    def _drawn(self) -> str:
        """By this client. The classic screen keeps the last words of the one before it."""
        return self.pane.screen().rpartition("Resume this session with")[2]

    @property
    def entry(self) -> Json:
        """The client's own record. Only a client that is killed leaves one behind."""
        entries = self.rig.client.registry()
        return next((entries[pid] for pid in entries if psutil.pid_exists(pid)), {})

    @property
    def status(self) -> str:
        if not (entry := self.entry):
            return "ended"
        with contextlib.suppress(psutil.NoSuchProcess):
            if psutil.Process(entry["pid"]).status() == psutil.STATUS_STOPPED:
                return "suspended"
        # The client stands still meanwhile, so its entry has whatever it wrote last.
        if entry.get("status") != "waiting" and self.pane.screen().endswith("in the editor"):
            return "editing"
        return str(entry.get("status"))

    def is_at_rest(self) -> bool:
        streaming = any(r.delivered is None for r in self.rig.api.requests(status=200)[-5:])
        if (status := self.status) == "ended":
            return self.pane.screen().endswith(SHELL_PROMPT)
        return status != "busy" and not streaming

    def settle(self, *, in_a_turn: bool = False) -> None:
        def seen() -> object:
            return _TICKING.sub("", self.pane.screen()), len(self.rig.api.requests()), self.status

        def is_still() -> bool:
            before = seen()
            time.sleep(STILL_S)
            return (in_a_turn or self.is_at_rest()) and seen() == before

        self.rig.wait(is_still, "the client to come to rest", SETTLE_S)

    # What can be done

    def give(self, inputs: Sequence[Input], n: int, *, in_a_turn: bool = False) -> None:
        for each in inputs:
            text = each[0].replace("{root}", str(self.rig.root))
            text = text.replace("{n}", str(n))
            before = self.pane.screen()
            match each:
                case Send():
                    self._send(text)
                case Type():
                    self.pane.type(text)
                case Paste():
                    self.rig.tmux(
                        "set-buffer", text, ";", "paste-buffer", "-dp", "-t", self.pane.id
                    )
                case Press():
                    self._press(text)
                case _:
                    assert_never(each)
            self._await_change(before)
            self.settle(in_a_turn=in_a_turn)

    def _press(self, keys: str) -> None:
        for key in keys.split():
            self.pane.keys(key)
            time.sleep(STILL_S / 2)  # or Esc and the next key are read as one

    def _await_change(self, before: str) -> None:
        """Some keys change nothing."""
        poll(lambda: self.pane.screen() != before, 3 * STILL_S)

    def _send(self, text: str) -> None:
        def is_in_the_box() -> bool:
            return "".join(text.split())[-40:] in "".join((self.shown().draft or "").split())

        self.pane.type(text)
        self.rig.wait(is_in_the_box, f"{text!r} to show", SETTLE_S)
        time.sleep(STILL_S / 2)  # an Enter straight after a burst of keys is part of a paste
        for _ in range(3):
            self.pane.keys("Enter")
            if poll(lambda: not is_in_the_box(), SHOW_S):
                return

    def answer(self, keys: str) -> None:
        for key in keys.split():
            if self.status == "waiting":
                self.give([Press(key)], 0)

    def clear_the_way(self) -> bool:
        """Gets back to an empty input box. False if the client has ended, or will not show one."""
        for _ in range(8):
            status, draft, text = self.status, self.shown().draft, self._drawn()
            if status == "ended":
                return False
            if status == "suspended":
                self.give([Type("fg"), Press("Enter")], 0)
            elif "in the editor" in text and draft is None:
                self.give([Press("Enter")], 0)
            elif status == "waiting" or draft is None or _OVERLAY.search(text):
                self.give([Press("Escape")], 0)
            elif draft:
                self.give([Press("BSpace" if draft == "!" else "C-c")], 0)
            else:
                # This hint covers the mode.
                self.rig.wait(lambda: "again to exit" not in self._drawn(), "the footer")
                return True
        return False
