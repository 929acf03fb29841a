"""Copies of the state with one part changed."""

from typing import Any

from attrs import evolve

from ccswitch_core.state import Account, Session, State


def with_account(state: State, name: str, account: Account) -> State:
    return evolve(state, accounts={**state.accounts, name: account})


def with_session(state: State, session: Session) -> State:
    return evolve(state, sessions={**state.sessions, session.id: session})


def without_session(state: State, session: Session) -> State:
    return evolve(state, sessions={k: v for k, v in state.sessions.items() if k != session.id})


def with_run(session: Session, **changes: Any) -> Session:
    return evolve(session, run=evolve(session.run, **changes))
