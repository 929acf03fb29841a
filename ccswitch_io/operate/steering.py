"""Hands the operator's requests to the core, and says what came of them."""

import os
import time
from collections.abc import Sequence

from ccswitch_core.actions import Force, Reason
from ccswitch_core.assess import pools
from ccswitch_core.assess.phrases import figures
from ccswitch_core.assess.ranking import as_requested
from ccswitch_core.assess.tiers import Tier, tier
from ccswitch_core.events import (
    Dismissed,
    Event,
    Launched,
    MoveRequested,
    MoveWithdrawn,
    Paused,
    Pinned,
    Prioritised,
)
from ccswitch_core.facts import UNMANAGED, Priority, Request
from ccswitch_core.present import explain
from ccswitch_core.rules import alerts, kill_proof, order
from ccswitch_core.rules.plan import Wait
from ccswitch_core.state import Fate, Session, State
from ccswitch_core.units import SECOND
from ccswitch_io.base.clock import steady_ms
from ccswitch_io.client import environment
from ccswitch_io.errors import Exit, Problem, printable, say
from ccswitch_io.history import naming
from ccswitch_io.launch import adoption
from ccswitch_io.launch.strays import Stray
from ccswitch_io.loop import effects
from ccswitch_io.loop.step import peek, step
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output

_POLL_S = 0.1
# How long a person may stand in the way before the command gives up.
PERSON_S = 10
_PERSON = (Reason.DIALOG, Reason.IN_USE, Reason.TYPED_INPUT)


def set_paused(home: Home, paused: bool) -> None:
    effects.submit(home, [Paused(paused=paused)])


def set_pinned(home: Home, word: str, pinned: bool) -> Session:
    state = peek(home).state
    session = naming.one(state.sessions.values(), word)
    if pinned and (outside := pools.breach(state, session.launch, session.account)):
        raise Problem(f"{session.label} cannot be pinned: {outside}")
    effects.submit(home, [Pinned(session=session.id, pinned=pinned)])
    return session


def set_priority(home: Home, word: str, priority: Priority) -> Session:
    session = naming.one(peek(home).state.sessions.values(), word)
    effects.submit(home, [Prioritised(session=session.id, priority=priority)])
    return session


def alert_lines(home: Home) -> list[str]:
    listed = alerts.current(peek(home).state).items()
    return [f"{printable(key)}\n{output.wrapped(text, rest='  ')}" for key, text in listed]


def dismiss(home: Home, words: Sequence[str]) -> list[str]:
    """Dismiss each alert whose key, kind or subject is among the words, or all with no words."""
    keys = list(alerts.current(peek(home).state))
    names = {key: {key, *key.split(":", 1)} for key in keys}
    for word in words:
        if not any(word in own for own in names.values()):
            raise Problem(f"no alert is called {word}; `ccswitch dismiss` lists them")
    if chosen := [key for key in keys if not words or names[key].intersection(words)]:
        effects.submit(home, [Dismissed(key=key) for key in chosen])
    return chosen


def move(home: Home, word: str, request: Request) -> str:
    config, state, _ = peek(home)
    session = naming.one(state.sessions.values(), word)
    if request.to:
        config.check_account(request.to)
    if why := explain.why_unmovable(state, session):
        raise Problem(f"{session.label} {why.removeprefix('it ')}", Exit.FAILED)
    if session.move:
        raise Problem(f"{session.label} is already moving to {session.counted_on}", Exit.FAILED)
    _check_room(state, session, request)
    outcome = _ask(home, session.id, [MoveRequested(session=session.id, request=request)])
    # From inside the session, this command is itself the work that the move must wait for.
    if request.at_once and os.environ.get(environment.SESSION) != session.id:
        outcome = _await_move(home, session)
    if request.to and tier(state, request.to, session.model) in (Tier.POLITE, Tier.HARD):
        outcome += f". To keep it on a hot account: ccswitch pin {session.id}"
    return f"{session.label}: {outcome}"


def adopt(home: Home, stray: Stray, request: Request) -> str:
    config, state, _ = peek(home)
    if request.to:
        config.check_account(request.to)
    launch = adoption.enrol(home, config, stray)
    session = Session(launch=launch, account=UNMANAGED)
    _check_room(state, session, request)
    events: list[Event] = [Launched(launch=launch, account=UNMANAGED)]
    events.append(MoveRequested(session=session.id, request=request))
    # The first step adds it to the state, and the next looks at it.
    effects.submit(home, events)
    return f"{session.label}: {_ask(home, session.id, [])}"


def _check_room(state: State, session: Session, request: Request) -> None:
    if request.to and (outside := pools.breach(state, session.launch, request.to)):
        raise Problem(f"{session.label} cannot go there: {outside}")
    if not as_requested(state, session, request):
        pool = pools.of_pool(pools.pool_of(state.policy, session.launch))
        why = f"{figures(state, request.to)} takes no session" if request.to else None
        raise Problem(why or f"no other account{pool} has room", Exit.NO_ROOM)


def _ask(home: Home, name: str, events: Sequence[Event]) -> str:
    """Give the events to the core, and say what the session will do.

    This process makes the probes and looks at the pane, so that it can say if a move must wait.
    """
    outcome = step(home, events)
    for _ in range(effects.ROUNDS):
        reads = effects.reads(outcome.actions)
        effects.hand_over(home, [action for action in outcome.actions if action not in reads])
        if not (news := effects.carry_out(home, outcome._replace(actions=reads))):
            break
        outcome = step(home, news)
    session = outcome.state.sessions.get(name)
    if session is None:
        return "it has ended"
    return session.move.intent.why if session.move else explain.session(outcome.state, session)


def _await_move(home: Home, asked: Session) -> str:
    """Follow a `move --now` to its end. `asked` is the session as it was before the request.

    If the command gives up, it withdraws the request, so that the move does not come later.
    """
    try:
        return _follow(home, asked)
    except (Problem, KeyboardInterrupt):
        effects.submit(home, [MoveWithdrawn(session=asked.id)])
        raise


def _follow(home: Home, asked: Session) -> str:
    told: set[Reason] = set()
    clear_ms = steady_ms()
    while True:
        state = peek(home, only=asked.id).state
        session = _still_going(state, asked)
        if session.launch.number > asked.launch.number:
            if session.run.started and not session.move:
                return f"it has moved to {session.account}"
        elif not session.move and (plan := order.plan(state, session)).reason:
            if plan.reason not in _PERSON:
                clear_ms = steady_ms()
            if plan.wait is not Wait.BRIEF or steady_ms() - clear_ms > PERSON_S * SECOND:
                raise _refusal(state, session, plan.why)
            if plan.reason not in told:
                told.add(plan.reason)
                say(f"waiting: {plan.why}")
        time.sleep(_POLL_S)


def _still_going(state: State, asked: Session) -> Session:
    if stranded := state.ended_as(Fate.STRANDED).get(asked.id):
        raise Problem(stranded.problem or asked.label, Exit.FAILED)
    if (session := state.sessions.get(asked.id)) is None:
        raise Problem(f"{asked.label} has ended", Exit.FAILED)
    if session.failed_ms > asked.failed_ms and _is_final(session, asked):
        raise Problem(f"{asked.label}: {session.failure}", Exit.FAILED)
    if session.launch.number == asked.launch.number and not session.move:
        if session.request is None:
            raise Problem(f"{asked.label}: the request was withdrawn", Exit.FAILED)
        if not as_requested(state, session, session.request):
            raise Problem(f"{asked.label} was not moved: there is no room any more", Exit.NO_ROOM)
    return session


def _is_final(session: Session, asked: Session) -> bool:
    """True if the move has failed for good. One failed try may mean only that work went on."""
    return session.launch.number > asked.launch.number or session.failures > asked.failures + 1


def _refusal(state: State, session: Session, why: str) -> Problem:
    stopped = kill_proof.known_against(state, session, Force.NOW)
    forceable = stopped and stopped[0].stops is not Force.FORCED
    hint = "; to move it all the same, add --force" if forceable else ""
    return Problem(f"{session.label} was not moved: {why}{hint}", Exit.FAILED)
