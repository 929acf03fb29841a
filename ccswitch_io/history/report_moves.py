"""Moves by kind and outcome, what each cost, and the sessions that were healed more than once."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ccswitch_core.actions import MoveConfirmed, MoveFailed, MoveKind, MoveProved
from ccswitch_core.assess.ranking import move_cost
from ccswitch_core.state import FirstReply, Move, Session, State
from ccswitch_io.history.steps import Step

HEALS = (MoveKind.WALLED_HEAL, MoveKind.WEDGE_HEAL, MoveKind.AUTH_HEAL)
REPEATERS_KEPT = 20


class Made(NamedTuple):
    session: str
    launch: int
    label: str
    name: str | None
    folder: str
    kind: MoveKind
    account: str
    to: str
    chosen_ms: int
    # This and `reply_ms` count from `chosen_ms`.
    start_ms: int
    context_tokens: int
    # Of a size-1 account's 5-hour window, by the core's own estimate.
    recache_bp: int
    reply_ms: int | None = None


class Failed(NamedTuple):
    kind: MoveKind


class Replied(NamedTuple):
    """To the continue prompt. Any other first reply has waited for a person, and is no cost."""

    session: str
    launch: int
    at_ms: int


Outcome = Made | Failed | Replied


def outcomes(step: Step) -> Iterator[Outcome]:
    for action in step.batch.actions:
        if not isinstance(action, MoveConfirmed | MoveFailed | MoveProved):
            continue
        if (session := step.seen.sessions.get(action.session)) is None:
            continue
        if isinstance(action, MoveProved):
            if session.first_reply is FirstReply.DUE:
                yield Replied(session.id, session.launch.number, session.run.turn.reply_ms)
        elif move := session.move:
            made = isinstance(action, MoveConfirmed)
            yield _made(step.seen, session, move) if made else Failed(move.intent.kind)


def _made(state: State, session: Session, move: Move) -> Made:
    intent = move.intent
    cost_bp = move_cost(state, session, intent.to) * state.policy.of(intent.to).size_pct // 100
    return Made(
        session=session.id,
        launch=session.launch.number,
        label=session.label,
        name=session.name,
        folder=session.launch.folder,
        kind=intent.kind,
        account=intent.account,
        to=intent.to,
        chosen_ms=move.at_ms,
        start_ms=state.now_ms - move.at_ms,
        context_tokens=session.context_tokens,
        recache_bp=cost_bp if intent.to != intent.account else 0,
    )


class Healed(NamedTuple):
    session: str
    name: str | None
    folder: str
    heals: Counter[MoveKind]
    label: str


class Moves:
    def __init__(self) -> None:
        self.failed: Counter[MoveKind] = Counter()
        self._made: dict[tuple[str, int], Made] = {}

    def take(self, outcome: Outcome) -> None:
        if isinstance(outcome, Failed):
            self.failed[outcome.kind] += 1
            return
        key = outcome.session, outcome.launch
        if isinstance(outcome, Made):
            self._made[key] = outcome
        elif made := self._made.get(key):
            self._made[key] = made._replace(reply_ms=max(outcome.at_ms - made.chosen_ms, 0))

    @property
    def each(self) -> list[Made]:
        """Oldest first."""
        return list(self._made.values())

    @property
    def made(self) -> Counter[MoveKind]:
        return Counter(made.kind for made in self._made.values())

    @property
    def repeaters(self) -> list[Healed]:
        """The worst first."""
        healed: dict[str, Healed] = {}
        for made in self._made.values():
            if made.kind in HEALS:
                first = Healed(made.session, made.name, made.folder, Counter(), made.label)
                healed[made.session] = healed.get(made.session, first)._replace(label=made.label)
                healed[made.session].heals[made.kind] += 1
        found = [each for each in healed.values() if each.heals.total() > 1]
        return sorted(found, key=lambda each: -each.heals.total())
