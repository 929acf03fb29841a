"""`fleet-e2e --switch`: one session is moved idle, at a prompt, mid-turn and from the wall."""

from collections.abc import Callable
from typing import Any

from ccswitch_io.drill.evidence import Calls, Hop, How, hops
from ccswitch_io.drill.rig import Rig
from ccswitch_io.drill.stage import Failed, Session, Steps, require, staged, verify_log
from ccswitch_io.drill.standin.account import Account
from ccswitch_io.drill.standin.request import Request

# One to start on, and an empty one for each move.
ACCOUNTS = ("alpha", "beta", "gamma", "delta", "epsilon")


def run(*, moves: bool) -> None:
    say = Steps()
    with staged() as rig:
        rig.add_accounts(*ACCOUNTS)
        say(f"Set up {len(ACCOUNTS)} made-up accounts at a stand-in API, in {rig.root}")
        if not moves:
            rig.ccswitch("pause")
            say("Paused all moves, so this drill must fail")
        drill = Drill(rig, say, Session(rig))
        drill.first_turn()
        drill.polite_move()
        drill.prompt_move()
        drill.hard_move()
        drill.wall_heal()
        say(f"ok: replay. {verify_log(rig)}")


class Drill:
    def __init__(self, rig: Rig, say: Callable[[str], None], session: Session) -> None:
        self._rig, self._api, self._say = rig, rig.api, say
        self._session = session
        self._session.wait_started()
        self._conversation = self._session.conversation

    def first_turn(self) -> None:
        self._say(f"Started claude through the gate, in conversation {self._conversation}")
        self._begin("first", "say Hello.")
        self._say(f"It finished a turn with {self._finish('Hello.').account}'s token")

    def polite_move(self) -> None:
        account, client = self._account(), self._session.client()
        self._say(f"Polite move: {account.name} reaches 85% while the session is idle")
        account.use_5h = 0.85
        self._rig.tick("--full")
        restarted = self._session.wait_restarted(client)
        self._say(f"  the client was {'' if restarted else 'not '}restarted; asking for a turn")
        self._begin("polite", "say Still here.")
        self._finish("Still here.")
        hop = self._left(account, How.BETWEEN_TURNS)
        self._say(f"ok: polite move. That turn ran with {hop.first.account}'s token")

    def prompt_move(self) -> None:
        account, pane = self._account(), self._session.pane
        self._say(f"Move at a prompt: {account.name} reaches 85% while the session has a draft")
        draft, _, rest = self._api.script("prompt", "say Answered.").partition(" ")
        pane.type(draft)
        self._rig.wait(lambda: pane.draft() == draft, "the draft to show")
        account.use_5h = 0.85
        self._rig.tick("--full")
        require(pane.draft() == draft, "the client was restarted under a draft")
        pane.submit(f" {rest}")
        answer = self._finish("Answered.")
        self._left(account, How.BETWEEN_TURNS)
        sent = answer.user_texts.count(f"{draft} {rest}")
        require(sent == 1, f"the prompt reached the model {sent} times")
        self._say(f"ok: move at a prompt. It was sent once, with {answer.account}'s token")

    def hard_move(self) -> None:
        account, calls = self._account(), Calls(self._rig.work, "calls", 5)
        self._say(f"Hard move: {account.name} burns past 90% in a turn of {calls.total} tool calls")
        account.use_5h, account.burn_5h = 0.87, 0.02
        self._begin("hard", calls.step(0.7), "say All done.")
        self._finish("All done.")
        hop = self._left(account, How.MID_TURN)
        if fault := calls.fault():
            raise Failed(fault)
        self._say(f"  it left at {hop.last.use_5h:.0%} and went on {hop.gap_s:.1f} s later")
        self._say(
            f"ok: hard move. It finished with {hop.first.account}'s token; each call ran once"
        )

    def wall_heal(self) -> None:
        account = self._account()
        self._say(f"Wall heal: {account.name} jumps to 108% in the middle of a turn")
        self._begin("wall", "gate wall", "sh true", "say Healed.")
        self._rig.wait(lambda: self._api.reached("wall"), "the turn to begin")
        account.use_5h = 1.08
        self._api.release("wall")
        self._rig.wait(lambda: self._requests(status=429), "the session to hit the wall")
        self._say("  the API refused it")
        self._rig.tick()
        self._finish("Healed.")
        hop = self._left(account, How.FROM_THE_WALL)
        self._say(f"  its next request came {hop.gap_s:.1f} s later, with nothing typed")
        self._say(f"ok: wall heal. It finished with {hop.first.account}'s token")

    def _requests(self, **fields: Any) -> list[Request]:
        return self._api.requests(kind="main", conversation=self._conversation, **fields)

    def _account(self) -> Account:
        return self._api[str(self._requests()[-1].account)]

    def _begin(self, name: str, *steps: str) -> None:
        self._session.pane.submit(self._api.script(name, *steps))

    def _finish(self, last_words: str) -> Request:
        """The API has sent the turn's end in full, and the client has shown it and come to rest."""
        sent = self._rig.wait(
            lambda: self._requests(step=f"say {last_words}", delivered=True),
            "the session to finish its turn",
        )
        self._session.pane.wait_for(last_words)
        self._session.pane.wait_status("idle")
        return sent[-1]

    def _left(self, account: Account, how: How) -> Hop:
        name = account.name
        require(self._account() is not account, f"the session still sends {name}'s token")
        hop = hops(self._api, self._conversation)[-1]
        require(hop.last.account == name, f"it left {name}, and then moved again")
        require(hop.how is how, f"it left {name} {hop.how.value}, not {how.value}")
        require(hop.kept_history, f"it left {name} without its history")
        return hop
