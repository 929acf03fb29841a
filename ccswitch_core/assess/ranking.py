"""Ranks accounts, for a new session and for one that must leave its own."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ccswitch_core.assess.pools import accounts_for, is_outside, is_pinned
from ccswitch_core.assess.priority import is_left_to_others
from ccswitch_core.assess.tiers import Tier, is_open, is_stale, tier
from ccswitch_core.facts import Request, used
from ccswitch_core.fold.learning import recache_bp
from ccswitch_core.state import Session, State


class Rank(NamedTuple):
    """An account's place in a ranking. The best sorts first."""

    tier: Tier
    score_bp: int
    account: str
    live: int


def ranking(state: State, names: Iterable[str], model: str | None = None) -> list[Rank]:
    """The open accounts among these, best first. Each placement that has been chosen counts."""
    live = Counter(session.counted_on for session in state.sessions.values())
    ranks = []
    for name in names:
        if is_open(state, name):
            reading = state.account(name).reading
            figure = used(reading.five_hour or reading.week, state.now_ms) if reading else 0
            score = figure + reserved(state, name, live[name])
            ranks.append(Rank(tier(state, name, model), score, name, live[name]))
    return sorted(ranks)


def reserved(state: State, name: str, live: int) -> int:
    """The share set aside for the account's sessions. It is less near a reset."""
    reading, tuning = state.account(name).reading, state.tuning
    resets_ms = reading.five_hour.resets_ms if reading and reading.five_hour else None
    left_ms, share_pct = (resets_ms or 0) - state.now_ms, 100
    if 0 < left_ms < tuning.full_reserve_ms:
        share_pct = max(100 * left_ms // tuning.full_reserve_ms, tuning.least_reserve_pct)
    return live * state.policy.reserve_bp * share_pct // state.policy.of(name).size_pct


def move_cost(state: State, session: Session, to: str) -> int:
    """What caching its context and its subagents' again takes from that account's window."""
    size_pct, tuning, run = state.policy.of(to).size_pct, state.tuning, session.run
    tokens = session.context_tokens + (len(run.agents) + len(run.awaited)) * tuning.subagent_tokens
    return tokens * recache_bp(state) * 100 // (tuning.recache_tokens * size_pct)


def owed(state: State, name: str) -> int:
    """The cost of moves to this account that its reading does not show yet."""
    return sum(
        move_cost(state, session, name)
        for session in state.sessions.values()
        if (session.owes or session.move) and session.counted_on == name
    )


def better(state: State, session: Session, than: Tier) -> list[str]:
    """Other accounts, best first, that are in a lower tier and stay there after the move."""
    if is_pinned(state, session):
        return []
    names = accounts_for(state, session.launch)
    found = [name for name in names if _is_better(state, session, name, than)]
    if len(found) < 2:
        return found
    return [rank.account for rank in ranking(state, found, session.model)]


def _suits(state: State, session: Session, name: str, under: Tier, extra_bp: int = 0) -> bool:
    found = tier(state, name, session.model, extra_bp)
    return found < under and not is_left_to_others(state, name, session.priority, found)


def _is_better(state: State, session: Session, name: str, than: Tier) -> bool:
    extra_bp = state.tuning.margin_bp + move_cost(state, session, name)
    # What is owed takes a pass over every session, so it is counted last.
    return (
        name != session.account
        and _suits(state, session, name, than, extra_bp)
        and is_open(state, name)
        and _suits(state, session, name, than, extra_bp + owed(state, name))
    )


def can_stay(state: State, session: Session, under: Tier = Tier.CAPPED) -> bool:
    """Whether its own account would take the session back."""
    allowed = is_open(state, session.account) and not is_outside(state, session)
    return allowed and _suits(state, session, session.account, under)


def must_yield(state: State, session: Session) -> bool:
    """True if the session has low priority, and the room on its account is kept for the others."""
    own = tier(state, session.account, session.model)
    return is_left_to_others(state, session.account, session.priority, own)


def unknown(state: State, session: Session) -> list[str]:
    """The open accounts of its pool that have no reading to go by."""
    stale = (name for name in accounts_for(state, session.launch) if is_stale(state, name))
    return [n for n in stale if is_open(state, n) and tier(state, n, session.model) is Tier.UNKNOWN]


def as_requested(state: State, session: Session, request: Request) -> list[str]:
    """The accounts that meet the operator's request: any in the pool that is not capped."""
    ranks = ranking(state, accounts_for(state, session.launch), session.model)
    usable = [rank.account for rank in ranks if rank.tier is not Tier.CAPPED]
    if request.to:
        return [request.to] if request.to in usable else []
    return [name for name in usable if name != session.account]
