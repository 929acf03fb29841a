"""Takes a pair of twins through one run, and says where they first differ."""

import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, TypeVar

from ccswitch_io.drill.rig import Rig
from ccswitch_io.drill.sandbox.waiting import poll
from simulations.twins import catalogue, likeness, runs
from simulations.twins.catalogue import Press, Send
from simulations.twins.excuses import MODES, Excuses
from simulations.twins.likeness import Aspects
from simulations.twins.managed import Managed
from simulations.twins.twin import SETTLE_S, SHOW_S, Twin

T = TypeVar("T")
_LAST = "drill sh echo last $PWD >>{root}/ledger -> say the end"
_SHOWN = 600


class Result(NamedTuple):
    moves: list[str]
    # The aspect in which they differ, and how.
    aspect: str | None = None
    detail: str = ""
    # Why their last requests were not compared, if they were not.
    cut_short: str | None = None


class _Differ(Exception):
    pass


class _Over(Exception):
    pass


def run(steps: Sequence[str], plant: str | None = None) -> Result:
    planted = Path(__file__).parent / "planted"
    env = {"PYTHONPATH": os.fspath(planted), "TWINS_PLANT": plant} if plant else {}
    with Rig() as one, Rig(env=env) as other, ThreadPoolExecutor(2) as pool:
        pair = _Pair(Twin(one), Managed(other), pool)
        try:
            pair.go_through(steps)
        except _Over as over:
            return Result(pair.managed.moves, cut_short=str(over))
        except _Differ as differ:
            saved = sorted(other.ccswitch_home.glob("screens/*"))
            copies = (f"--- {path.name}\n{path.read_text().rstrip()}" for path in saved)
            screens = "\n".join([one.report(), other.report(), *copies])
            return Result(pair.managed.moves, differ.args[0], f"{differ.args[1]}\n{screens}")
        except AssertionError as stuck:
            return Result(pair.managed.moves, "progress", str(stuck))
        return Result(pair.managed.moves)


class _Pair:
    def __init__(self, plain: Twin, managed: Managed, pool: ThreadPoolExecutor) -> None:
        self.plain, self.managed, self.pool = plain, managed, pool
        self.excuses, self.said = Excuses(), ""

    def both(self, act: Callable[[Twin], T]) -> list[T]:
        return list(self.pool.map(act, (self.plain, self.managed)))

    def go_through(self, steps: Sequence[str]) -> None:
        names = [step.removeprefix(runs.SETUP) for step in steps if step.startswith(runs.SETUP)]
        self.both(lambda twin: twin.start([catalogue.SETUPS[name] for name in names]))
        self.excuses.steps += steps[: len(names)]
        for n, step in enumerate(steps[len(names) :]):
            self.excuses.begin(step)
            has_moved = self._checked(partial(self._take, step, n), n)
            if has_moved:
                self._checked(partial(self._try_the_forbidden, n), n)
        self.managed.relieve()
        self._clear_the_way()
        self._compare(likeness.on_screen)
        self._compare(_next_request)
        self._compare(partial(likeness.shell_folders, place="last"))
        self._compare(likeness.effects)
        self._compare(likeness.in_its_own_words)

    def _checked(self, act: Callable[[], None], n: int) -> bool:
        """Does it, and compares the twins. True if that brought a move."""
        moves = self.managed.moves
        act()
        if why := self.managed.stranded:
            raise _Differ("progress", why)
        if self.managed.left_its_pool:
            raise _Differ("pool", "a request went to an account outside its pool")
        # A client that restarts itself, as after /tui, is still for a while with no footer.
        poll(lambda: len({str(each) for each in self.both(likeness.on_screen)}) == 1, SHOW_S)
        if has_moved := self.managed.moves != moves:
            self._hear_the_notice()
        if "Bypass mode is turned off" in self.said:
            # Without it, plan mode asks about more, and shift+tab leads elsewhere.
            if (mode := self.managed.shown().mode) == MODES[-1]:
                raise _Differ("mode", f"it is in {mode} mode, although that was turned off")
            raise _Over("a move had to turn bypass mode off, and said so")
        self._compare(likeness.on_screen)
        self._compare(partial(likeness.shell_folders, place=n))
        if self.excuses.stash:
            self._drop_a_lost_stash()
        return has_moved

    def _try_the_forbidden(self, n: int) -> None:
        self._clear_the_way()
        self.both(lambda twin: twin.give([Send(catalogue.FORBIDDEN)], n))
        self._compare(likeness.forbidden)

    def _hear_the_notice(self) -> None:
        self.said = self.managed.new_notices()
        self.excuses.moved(
            self.said,
            prompted=self.managed.was_continued,
            work=likeness.background_work(self.plain),
            sent=partial(likeness.all_sent, self.plain),
        )

    def _take(self, step: str, n: int) -> None:
        kind, _, rest = step.partition(" ")
        if kind == "warm":
            self.managed.fill(catalogue.PRESSURES[kind], tick=True)
        elif kind == "now":
            self.managed.move_now()
        elif kind in catalogue.PRESSURES:
            turn, _, meanwhile = rest.partition(runs.DURING)
            self._under_pressure(kind, catalogue.TURNS[turn], meanwhile or "nothing", n)
        else:
            act, _, answer = step.partition(runs.ANSWER)
            if act in catalogue.REWINDS and self.managed.was_continued:
                answer = "Escape"  # one list has a continue prompt that the other lacks
            if act.startswith("/tui") and self.excuses.lost_work:
                return  # the client refuses it while work runs, as that does in one twin alone
            self._clear_the_way()
            moves = self.managed.moves
            if act == "write" and self.plain.shown().mode == "plan":
                # "Allow all edits" would leave the rule for Bash set aside, until a restart.
                answer = answer.removeprefix("Down ")
            self.both(lambda twin: twin.give(runs.inputs(act), n))
            if self.managed.moves != moves and self.managed.lost_a_draft:
                answer = ""  # the other twin's draft would take the keys
            self.both(lambda twin: twin.answer(answer))
            self.managed.tick_at_a_silent_wall()
            return
        self.both(Twin.settle)

    def _under_pressure(self, kind: str, prompt: str, meanwhile: str, n: int) -> None:
        def begin(twin: Twin) -> bool:
            began = twin.rig.root / f"began-{n}"
            twin.give([Send(prompt)], n, in_a_turn=True)
            # The mode may refuse the tool, or ask about it.
            twin.rig.wait(lambda: began.exists() or twin.is_at_rest(), "the tool", SETTLE_S)
            return began.exists()

        self._clear_the_way()
        if all(self.both(begin)):
            self.both(lambda twin: twin.give(catalogue.MEANWHILE[meanwhile], n, in_a_turn=True))
        self.managed.fill(catalogue.PRESSURES[kind], tick=kind == "hot")
        self.both(lambda twin: (twin.rig.root / f"go-{n}").touch())

    def _drop_a_lost_stash(self) -> None:
        """It would come back in one twin alone, and take the keys that answer a dialog."""
        self._clear_the_way()
        self.both(lambda twin: twin.give([Press("C-s")], 0))
        self._clear_the_way()

    def _clear_the_way(self) -> None:
        cleared = self.both(Twin.clear_the_way)
        if not all(cleared):
            self._compare(lambda twin: {"client": twin.status})
            self._compare(likeness.effects)
            if any(cleared):
                raise _Differ("client", "only one of them shows an input box")
            raise _Over("neither client has an input box any more")
        if self.excuses.mode:
            self._compare(lambda twin: {"mode": twin.shown().mode})
            self._choose_the_mode_again()
        self.excuses.cleared()

    def _choose_the_mode_again(self) -> None:
        """As the person would, who has been told that it is narrower now."""
        for _ in MODES:
            if self.managed.shown().mode != self.plain.shown().mode:
                self.managed.give([Press("BTab")], 0)

    def _compare(self, look: Callable[[Twin], Aspects]) -> None:
        theirs, ours = self.both(look)
        for aspect, value in theirs.items():
            if value != ours[aspect] and not self.excuses.cover(aspect, theirs, ours):
                how, last = contrast(value, ours[aspect]), self.excuses.steps[-1:]
                raise _Differ(aspect, f"after {last}:\n{how}\nThe last notice: {self.said}")


def _next_request(twin: Twin) -> Aspects:
    before = len(twin.rig.api.requests(kind="main"))
    twin.give([Send(_LAST)], 0)
    made = twin.rig.wait(lambda: twin.rig.api.requests(kind="main")[before:], "the last request")
    return likeness.of_request(twin, json.loads(made[0].body))


def contrast(theirs: object, ours: object) -> str:
    if isinstance(theirs, list) and isinstance(ours, list):
        same = len([*takewhile(lambda pair: pair[0] == pair[1], zip(theirs, ours, strict=False))])
        theirs, ours = theirs[same:], ours[same:]
    return f"  alone:    {str(theirs)[:_SHOWN]}\n  ccswitch: {str(ours)[:_SHOWN]}"
