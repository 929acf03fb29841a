"""The demo's plot: an evening on which one account burns hot and another hits the wall."""

from collections.abc import Callable
from dataclasses import dataclass

from ccswitch_io.drill.evidence import Calls, Hop, How, hops
from ccswitch_io.drill.rig import Rig
from ccswitch_io.drill.stage import Session, require

HOT, WALLED = "alpha", "beta"
EMPTY = {"gamma": 0.03, "delta": 0.05, "omega": 0.08}
USE_AT_FIRST = {HOT: 0.66, WALLED: 0.48, **EMPTY}
# The hard line is 48 requests away, which the long tasks reach with a third of their calls to go.
BURN = 0.005
CALL_S = 1.4
SETTLED = 3
HARD = 0.90
BURST = 1.08
GATE = "burst"
LAST_WORDS = "All done."
PATIENCE_S = 120


@dataclass(frozen=True)
class Part:
    name: str
    account: str
    calls: int
    leaves: How


CAST = (
    Part("api", HOT, 22, How.MID_TURN),
    Part("web", HOT, 22, How.MID_TURN),
    Part("infra", HOT, 22, How.MID_TURN),
    Part("docs", HOT, 4, How.BETWEEN_TURNS),
    Part("tests", WALLED, 14, How.FROM_THE_WALL),
)


class Actor:
    def __init__(self, rig: Rig, part: Part) -> None:
        self.part, self._api = part, rig.api
        self.calls = calls_of(rig, part)
        self.session = Session(rig, part.account, self.calls.folder)

    def begin(self) -> None:
        ending = {
            How.MID_TURN: [f"say {LAST_WORDS}"],
            How.BETWEEN_TURNS: ["say Ready for more."],
            How.FROM_THE_WALL: [f"gate {GATE}", "sh true", f"say {LAST_WORDS}"],
        }[self.part.leaves]
        self.session.pane.submit(self._api.script(self.part.name, self.calls.step(CALL_S), *ending))

    def hops(self) -> list[Hop]:
        return hops(self._api, self.session.conversation)

    def settled(self) -> bool:
        """True once the session has worked on a new account for long enough to be seen there."""
        requests = self._api.requests(kind="main", conversation=self.session.conversation)
        return sum(request.account != self.part.account for request in requests) >= SETTLED

    def finished(self) -> bool:
        ends = self._api.finished(conversation=self.session.conversation, step=f"say {LAST_WORDS}")
        return bool(ends)


def calls_of(rig: Rig, part: Part) -> Calls:
    return Calls(rig.home / part.name, "calls", part.calls)


def set_scene(rig: Rig) -> None:
    for account in rig.add_accounts(*USE_AT_FIRST, burn_5h=BURN):
        account.use_5h = USE_AT_FIRST[account.name]
        account.use_7d = round(USE_AT_FIRST[account.name] / 3, 2)
    for part in CAST:
        rig.client.trust(calls_of(rig, part).folder)
    rig.tick("--full")


class Story:
    """The story only prompts sessions and spends quota. Every move is ccswitch's own doing."""

    def __init__(self, rig: Rig, tell: Callable[[str], None]) -> None:
        self._rig, self._tell = rig, tell
        self.actors: list[Actor] = []

    def play(self) -> None:
        self._tell(f"Starting {len(CAST)} real Claude Code sessions, all but one on {HOT}.")
        self.actors = [Actor(self._rig, part) for part in CAST]
        for actor in self.actors:
            actor.session.wait_started()
        self._polite_line()
        self._hard_line()
        self._wall()
        self._tell("Everyone is on an account with room, and finishes the task.")
        self._wait(lambda: all(actor.finished() for actor in self.actors), "every task to end")
        for actor in self.actors:
            actor.session.pane.wait_status("idle")

    def _polite_line(self) -> None:
        [idler] = self._who_leave(How.BETWEEN_TURNS)
        client = idler.session.client()
        self._tell(f"They get to work, and {HOT} burns towards its polite line at 80%.")
        for actor in self.actors:
            actor.begin()
        self._wait_for_use(0.80)
        self._tell(f"{HOT} is past 80%. The idle session leaves; the busy ones work on.")
        require(idler.session.wait_restarted(client), f"the idle session stayed on {HOT}")
        idler.session.pane.submit(f"drill say {LAST_WORDS}")

    def _hard_line(self) -> None:
        busy, hot = self._who_leave(How.MID_TURN), self._rig.api[HOT]
        # Once the readings have shown the burst, they leave short of the line.
        self._wait(lambda: hot.peak_5h >= HARD or any(a.hops() for a in busy), f"{HOT} to burn on")
        self._tell(f"{HOT} burns to 90%. Busy sessions leave between two tool calls, and spread.")
        self._wait(lambda: all(a.settled() or a.finished() for a in busy), f"them to leave {HOT}")

    def _wall(self) -> None:
        api = self._rig.api
        self._wait(lambda: api.reached(GATE), f"the session on {WALLED} to get on with its task")
        self._tell(f"Use from outside the fleet takes {WALLED} to {BURST:.0%}: a wall, unforeseen.")
        api[WALLED].use_5h = BURST
        api.release(GATE)
        [walled] = self._who_leave(How.FROM_THE_WALL)
        self._wait(walled.hops, f"the session on {WALLED} to be healed")

    def _who_leave(self, how: How) -> list[Actor]:
        return [actor for actor in self.actors if actor.part.leaves is how]

    def _wait_for_use(self, use: float) -> None:
        self._wait(lambda: self._rig.api[HOT].peak_5h >= use, f"{HOT} to reach {use:.0%}")

    def _wait(self, condition: Callable[[], object], what: str) -> None:
        self._rig.wait(condition, what, PATIENCE_S)
