"""Hands the operator's requests to the core, and says what came of them."""

import os
from collections.abc import Sequence

from ccswitch_core.assess import pools
from ccswitch_core.assess.phrases import figures
from ccswitch_core.assess.ranking import as_requested
from ccswitch_core.assess.tiers import Tier, tier
from ccswitch_core.events import (
    Dismissed,
    Event,
    Launched,
    MoveRequested,
    Paused,
    Pinned,
    Prioritised,
)
from ccswitch_core.facts import UNMANAGED, Priority, Request
from ccswitch_core.present import explain
from ccswitch_core.rules import alerts
from ccswitch_core.state import Session, State
from ccswitch_io.client import environment
from ccswitch_io.errors import Exit, Problem, printable
from ccswitch_io.history import naming
from ccswitch_io.launch import adoption
from ccswitch_io.launch.strays import Stray
from ccswitch_io.loop import effects
from ccswitch_io.loop.step import peek, step
from ccswitch_io.operate import awaited_move
from ccswitch_io.store.home import Home
from ccswitch_io.ui import output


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
    """Those alerts whose key, kind or subject is among the words. With no word, all of them."""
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
        outcome = awaited_move.outcome(home, session)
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
    """Looks at the pane and probes here, so that the answer can say if the move must wait."""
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
