"""`decide`: from the state before a batch, and the batch, to the actions that it calls for."""

from collections.abc import Iterable, Sequence

from ccswitch_core.actions import Action, Hold, MoveProved, Probe, Release, WakeAt
from ccswitch_core.events import Event, OutOfSight, PlaceRequested, Tick
from ccswitch_core.evolve import evolve, fold
from ccswitch_core.rules import alerts, heal, messages, open_move, order, placement, probes, restore
from ccswitch_core.rules.plan import Plan
from ccswitch_core.state import FirstReply, Phase, Session, State

# Logged with each batch. Raise it when the same events would give other actions, wording aside.
RULES_VERSION = 13


def decide(state: State, events: Sequence[Event]) -> list[Action]:
    decision = _Decision(fold(state, events))
    tick = next((event for event in events if isinstance(event, Tick)), None)
    decision.take(Probe(account=name) for name in probes.due(decision.state, tick))
    unseen = {event.session for event in events if isinstance(event, OutOfSight)}
    for session in sorted(decision.state.sessions.values(), key=_urgency):
        if session.id not in unseen:
            _attend(decision, session.id)
    for event in events:
        if isinstance(event, PlaceRequested):
            decision.take(placement.place(decision.state, event))
    for name in restore.in_order(decision.state):
        decision.follow(restore.plan(decision.state, decision.state.ended[name]))
    every_ms = decision.state.tuning.forecast_every_ms
    looks_ahead = decision.state.tick_ms // every_ms != state.tick_ms // every_ms
    decision.take(alerts.tell(decision.state, looks_ahead=looks_ahead))
    decision.take(messages.digest(decision.state))
    decision.take(messages.send(decision.state))
    decision.follow(messages.await_next(decision.state))
    decision.take(_next_step(decision.state, decision.reviews))
    return decision.actions


class _Decision:
    """The actions so far. Each is folded in before the next is chosen."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.actions: list[Action] = []
        self.reviews: list[int] = []

    def take(self, actions: Iterable[Action]) -> None:
        for action in list(actions):
            self.actions.append(action)
            self.state = evolve(self.state, action)

    def follow(self, plan: Plan) -> None:
        self.take(plan.actions)
        if plan.review_ms is not None and plan.review_ms > self.state.now_ms:
            self.reviews.append(plan.review_ms)


def _urgency(session: Session) -> tuple[int, bool, int, str]:
    """The order in which sessions get room: by priority, then stopped ones, then the cheapest to
    move.
    """
    working = session.run.turn.phase is not Phase.FAILED
    return session.priority.rank, working, session.context_tokens, session.id


def _attend(decision: _Decision, name: str) -> None:
    """Take all the actions for one session."""
    _follow_move(decision, name)
    session = decision.state.sessions.get(name)
    if session is None or session.move:
        return
    if session.first_reply is not FirstReply.NOT_DUE and session.run.turn.reply:
        decision.take([MoveProved(session=name, account=session.account)])
        session = decision.state.sessions[name]
    decision.follow(open_move.refusal(decision.state, session))
    if (session := decision.state.sessions.get(name)) is None:
        return
    decision.follow(heal.await_error_row(decision.state, session))
    decision.follow(alerts.await_findings(decision.state, session))
    decision.follow(alerts.await_answer(decision.state, session))
    plan = order.plan(decision.state, session)
    hold = Hold(session=name, parking=plan.parking, early=plan.early) if plan.hold else None
    if hold != session.run.hold:
        decision.take([hold or Release(session=name)])
    decision.follow(plan)
    decision.take(order.stay(decision.state.sessions[name], plan))
    _follow_move(decision, name)


def _follow_move(decision: _Decision, name: str) -> None:
    session = decision.state.sessions[name]
    if session.move:
        decision.follow(open_move.follow(decision.state, session, session.move))
    else:
        decision.take(open_move.late_start(session))


def _next_step(state: State, reviews: Sequence[int]) -> list[Action]:
    """Asks for a step at the first review, unless one is already due by then."""
    if not reviews or state.now_ms < state.wake_ms <= min(reviews):
        return []
    return [WakeAt(at_ms=min(reviews))]
