"""Ranks accounts, for a new session and for one that must leave its own."""

from collections import Counter
from typing import NamedTuple

from ccswitch_core import probes
from ccswitch_core.actions import Action, Place, Probe, Reason, Refuse
from ccswitch_core.events import PlaceRequested
from ccswitch_core.facts import Request
from ccswitch_core.meter import used
from ccswitch_core.state import Session, State
from ccswitch_core.tiers import Tier, figures, first_to_free, is_open, is_stale, tier
from ccswitch_core.units import moment, span
from ccswitch_core.walls import family

# A destination must stay better with this much more spent, or the session would soon be back.
MARGIN_BP = 300
# What caching 200k tokens of context again takes from a size-1 account's 5-hour window.
RECACHE_BP = 300
RECACHE_TOKENS = 200_000


class Rank(NamedTuple):
    """Sorts best first."""

    tier: Tier
    score_bp: int
    account: str
    live: int


def ranking(state: State, model: str | None = None) -> list[Rank]:
    """Every account that is open to sessions. Each placement already made counts."""
    live = Counter(session.counted_on for session in state.sessions.values())
    ranks = []
    for name, own in state.policy.accounts.items():
        if is_open(state, name):
            reading = state.account(name).reading
            figure = used(reading.five_hour or reading.week, state.now_ms) if reading else 0
            score = figure + live[name] * state.policy.reserve_bp * 100 // own.size_pct
            ranks.append(Rank(tier(state, name, model), score, name, live[name]))
    return sorted(ranks)


def live_on(state: State, name: str) -> int:
    """The account's sessions, with each move counted as made."""
    return sum(session.counted_on == name for session in state.sessions.values())


def move_cost(state: State, session: Session, to: str) -> int:
    size_pct = state.policy.of(to).size_pct
    return session.context_tokens * RECACHE_BP * 100 // (RECACHE_TOKENS * size_pct)


def owed(state: State, name: str) -> int:
    """The cost of moves to this account that its reading does not show yet."""
    return sum(
        move_cost(state, session, name)
        for session in state.sessions.values()
        if (session.owes or session.move) and session.counted_on == name
    )


def better(state: State, session: Session, than: Tier) -> list[str]:
    """Other accounts, best first, that are in a lower tier and stay there after the move."""
    if session.pinned:
        return []
    found = [name for name in state.policy.accounts if _is_better(state, session, name, than)]
    if len(found) < 2:
        return found
    return [rank.account for rank in ranking(state, session.model) if rank.account in found]


def _is_better(state: State, session: Session, name: str, than: Tier) -> bool:
    extra_bp = MARGIN_BP + move_cost(state, session, name)
    # What is owed takes a pass over every session, so it is counted last.
    return (
        name != session.account
        and tier(state, name, session.model, extra_bp) < than
        and is_open(state, name)
        and tier(state, name, session.model, extra_bp + owed(state, name)) < than
    )


def unknown(state: State, model: str | None) -> list[str]:
    """The open accounts that have no reading to go by."""
    stale = (name for name in state.policy.accounts if is_stale(state, name))
    return [n for n in stale if is_open(state, n) and tier(state, n, model) is Tier.UNKNOWN]


def as_requested(state: State, session: Session, request: Request) -> list[str]:
    """The operator may choose any account that is not refused, better or not."""
    usable = [r.account for r in ranking(state, session.model) if r.tier is not Tier.REFUSED]
    if request.to:
        return [request.to] if request.to in usable else []
    return [name for name in usable if name != session.account]


def when_one_frees(state: State, model: str | None = None) -> tuple[int | None, str]:
    first = first_to_free(state, model)
    if first is None:
        return None, "no reset is in sight"
    at_ms, name = first
    return at_ms, f"{name} frees first, at {moment(at_ms)} (in {span(at_ms - state.now_ms)})"


def place(state: State, request: PlaceRequested) -> list[Action]:
    """A `Place`, a `Refuse`, or neither while the readings that it needs are on their way."""
    model = family(request.launch.model)
    if request.account:
        return _place_as_asked(state, request, request.account)
    ranks = ranking(state, model)
    usable = [rank for rank in ranks if rank.tier is not Tier.REFUSED]
    if not request.final:
        # Unknown accounts are all read at once. Otherwise the first one read would get every
        # session, since known accounts come first.
        unknown = [rank for rank in usable if rank.tier is Tier.UNKNOWN]
        names = dict.fromkeys(rank.account for rank in (usable[:1] + unknown or ranks))
        reread: list[Action] = [
            Probe(account=name)
            for name in names
            if probes.needs_rereading(state, name) and not probes.known_spent(state, name)
        ]
        if reread or any(probes.in_flight(state, name) for name in names):
            return reread
    if not usable:
        return [_refuse(state, request, model)]
    best = usable[0]
    why = f"{figures(state, best.account)} ranks first, with {best.live} live"
    warning = None
    if best.tier >= Tier.HARD:
        warning = f"the best account is {figures(state, best.account)}"
    return [
        Place(
            launch=request.launch,
            account=best.account,
            reason=Reason.BEST_RANKED,
            why=why,
            warning=warning,
        )
    ]


def _place_as_asked(state: State, request: PlaceRequested, name: str) -> list[Action]:
    if not request.final and probes.needs_rereading(state, name):
        return [Probe(account=name)]
    spent = tier(state, name, family(request.launch.model)) > Tier.HARD
    return [
        Place(
            launch=request.launch,
            account=name,
            reason=Reason.REQUESTED,
            why=f"{figures(state, name)} was asked for",
            warning=f"{figures(state, name)} has no room" if spent else None,
        )
    ]


def _refuse(state: State, request: PlaceRequested, model: str | None) -> Refuse:
    until_ms, when = when_one_frees(state, model)
    notes = [when] if until_ms else []
    for name, own in state.policy.accounts.items():
        account = state.account(name)
        if not own.enabled:
            notes.append(f"{name} is disabled (ccswitch account enable {name})")
        elif account.refused_ms is not None:
            notes.append(f"{name}'s token was refused (ccswitch account add {name} --replace)")
        elif not is_open(state, name):
            notes.append(f"{name}'s token cannot be read: {account.token_problem}")
    return Refuse(
        session=request.launch.session,
        reason=Reason.NO_ACCOUNT,
        why="no account has room: " + "; ".join(notes or [when]),
        until_ms=until_ms,
    )
