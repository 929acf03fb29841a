"""The twin that runs through ccswitch, and whose account is filled under it."""

import re
import time
from collections.abc import Sequence

import psutil

from ccswitch_core.actions import Moment, Reason
from ccswitch_core.assess.activity import activity, stoppage
from ccswitch_core.facts import Activity
from ccswitch_core.present import explain
from ccswitch_core.rules import order
from ccswitch_core.rules.plan import Wait
from ccswitch_core.state import Session, State
from ccswitch_io.adapters import processes
from ccswitch_io.drill.rig import Rig, gate
from ccswitch_io.drill.sandbox.files import Json, read_lines
from ccswitch_io.loop.step import peek
from simulations.twins.catalogue import Setup
from simulations.twins.twin import SETTLE_S, Twin

ACCOUNTS = ("one", "two", "three", "four", "five")
# A client forgets the keys of its first moments, which are its terminal's answers.
_YOUNG_MS = 2000
# The client's entry keeps whatever it wrote last.
_STANDING_STILL = ("suspended", "editing")
_POINTER = "ccswitch: a move lost or changed something"
_NOTICE = re.compile(r"ccswitch: .*(?:\n {2,}\S.*)*")


class Managed(Twin):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._outsider: str | None = None
        self._read: set[str] = set()
        self._off_the_screen: list[str] = []

    def command(self) -> list[str]:
        self.rig.add_accounts(*ACCOUNTS)
        return [*gate(account=ACCOUNTS[0])]

    def start(self, setups: Sequence[Setup]) -> None:
        if any(setup.pooled for setup in setups):
            self._outsider = min(ACCOUNTS)
            accounts = [name for name in ACCOUNTS if name != self._outsider]
            self.rig.configure(pools={"work": {"accounts": accounts, "folders": ["~/work"]}})
        super().start(setups)

    @property
    def left_its_pool(self) -> bool:
        sent = (each for each in self.rig.api.requests() if each.kind != "probe")
        return self._outsider is not None and any(each.account == self._outsider for each in sent)

    def _known(self) -> tuple[State, Session | None]:
        state = peek(self.rig.own_home).state
        return state, next(iter(state.sessions.values()), None)

    def is_at_rest(self) -> bool:
        """And ccswitch has done all that it means to do for now."""
        if not super().is_at_rest() or self._a_step_runs():
            return False
        state, session = self._known()
        if session is None or self.status == "ended":
            return session is None
        if session.move or time.time() * 1000 - session.launch.at_ms < _YOUNG_MS:
            return False
        plan = order.plan(state, session)
        if stoppage(state, session):
            # The alert shows what ccswitch's own steps found, which a planted fault may change.
            gave_up = f"{Reason.UNMOVABLE}:{session.id}" in state.alerts
            return gave_up or (plan.reason is not None and plan.wait is not Wait.BRIEF)
        soon = plan.reason is Reason.TYPED_INPUT and plan.wait is Wait.BRIEF
        if activity(state, session) is Activity.BUSY and self.status not in _STANDING_STILL:
            return False
        return not soon or state.wake_ms < state.now_ms

    def _a_step_runs(self) -> bool:
        marks = ("ccswitch_io.worker", str(self.rig.ccswitch_home))
        listed = map(processes.command_line, psutil.pids())
        return any(all(mark in words for mark in marks) for words in listed)

    def fill(self, use: float, *, tick: bool) -> None:
        if session := self._known()[1]:
            self.rig.api[session.account].use_5h = use
        if tick:
            self.rig.tick("--full")

    def tick_at_a_silent_wall(self) -> None:
        """No hook tells of a slash command that failed, so it waits for the next tick."""
        if any(request.wall for request in self.rig.api.requests(kind="side")[-1:]):
            self.rig.tick()
            self.settle()

    @property
    def was_continued(self) -> bool:
        return bool(self.rig.log("resumed", prompt=True))

    @property
    def lost_a_draft(self) -> bool:
        """In its latest move."""
        return any("draft" in line.get("lost", ()) for line in self.rig.log("resumed")[-1:])

    def relieve(self) -> None:
        """So that no move comes between the last look at the twins and their last request."""
        self.rig.ccswitch("pause")
        for account in self.rig.api.accounts.values():
            account.use_5h = 0.0

    def move_now(self) -> None:
        if session := self._known()[1]:
            self.rig.ccswitch("move", "--now", session.id, check=False, timeout=SETTLE_S)

    @property
    def stranded(self) -> str | None:
        """Why ccswitch says that it stays at the wall, if it does."""
        state, session = self._known()
        walled = any(request.wall for request in self.rig.api.requests(kind="main")[-1:])
        return explain.session(state, session) if session and walled else None

    @property
    def moves(self) -> list[str]:
        """The kind of each one that was made."""
        chosen, made = "", []
        for line in self.rig.log():
            if "moment" in line:
                chosen = line["event"] + " at a prompt" * (line["moment"] == Moment.PROMPT)
            made += [chosen] if line["event"] == "move-confirmed" else []
        return made

    def new_notices(self) -> str:
        """What the moves since the last call have told the person.

        A notice may have scrolled away, but is then in the transcript. One that was read off the
        screen reaches the transcript later, and does not count again.
        """
        paths = self.rig.client.folder.glob("projects/*/*.jsonl")
        rows = (
            row for path in paths for row in read_lines(path) if row.get("uuid") not in self._read
        )
        said = {row["uuid"]: text for row in rows if (text := _notice_in(row))}
        self._read.update(said)
        new = [" ".join(text.split()) for text in said.values()]
        for text in set(self._off_the_screen).intersection(new):
            new.remove(text)
            self._off_the_screen.remove(text)
        if not new:
            shown = _NOTICE.findall(self.pane.screen(history=True).replace(_POINTER, ""))
            new = [" ".join(text.split()) for text in shown[-1:]]
            self._off_the_screen += new
        return " ".join(new)


def _notice_in(row: Json) -> str | None:
    text = row.get("attachment", {}).get("content")
    return text if isinstance(text, str) and text.startswith("ccswitch: ") else None
