"""Which moves are worth their cost. When quota is scarce, what a move spends is work not done.

Each session that spends is taken to burn at the usual pace.
"""

from ccswitch_core.assess import burn
from ccswitch_core.assess.activity import has_stopped
from ccswitch_core.assess.ranking import better, move_cost, must_yield, owed
from ccswitch_core.assess.tiers import Tier, tier
from ccswitch_core.facts import FIVE_HOURS
from ccswitch_core.policy import Line
from ccswitch_core.state import Session, State
from ccswitch_core.units import FULL

# An account that lasts this long is as good as any.
HORIZON_MS = FIVE_HOURS


def lasts(state: State, name: str, *, more: int = 0, extra_bp: int = 0) -> int:
    """The time until a refuse line, with `more` sessions on the account and `extra_bp` spent."""
    rate_bp = burn.at_pace(state, name, more + burn.spending_on(state, name))
    left_ms = burn.time_until(state, name, Line.REFUSE, rate_bp, extra_bp + owed(state, name))
    return min(left_ms, HORIZON_MS)


def worthwhile(state: State, session: Session, own: Tier) -> list[str]:
    """The better accounts to which a move is worth its cost, best first."""
    if must_yield(state, session):
        own = Tier.CAPPED  # it would otherwise park
    found = better(state, session, own)
    if own is Tier.POLITE and session.run.agents:
        found = [name for name in found if _holds_its_subagents(state, session, name)]
    # With no burn measured there is no sign that quota is scarce.
    if not found or own is Tier.OVERAGE or burn.burn(state, session.account) is None:
        return found
    # A swarm burns far above the pace, so no forecast holds for it.
    is_swarm = len(session.run.agents) >= state.tuning.swarm_size
    may_stay = not (own is Tier.CAPPED or has_stopped(state, session) or is_swarm)

    def pays(name: str) -> bool:
        if not burn.spending_on(state, name):
            return True  # nobody else would use that room
        if may_stay and not outlasts(state, session, name):
            return False
        return repays(state, session, name)

    return list(filter(pays, found))


def _holds_its_subagents(state: State, session: Session, name: str) -> bool:
    """True if the account could take the session's subagents without sending them straight back."""
    rate_bp = burn.swarm(state, name, len(session.run.agents))
    spent_bp = move_cost(state, session, name) + owed(state, name)
    return burn.time_until(state, name, Line.HARD, rate_bp, spent_bp) > burn.stopping_ms(state)


def repays(state: State, session: Session, name: str) -> bool:
    """True if the account has room, or would give the session several times the move's cost."""
    cost_bp, owed_bp = move_cost(state, session, name), owed(state, name)
    if tier(state, name, None, cost_bp + owed_bp) is Tier.NONE:
        return True
    least_bp, shares = state.tuning.payback * cost_bp, burn.spending_on(state, name) + 1
    room_bp, _ = min(burn.rooms(state, name, Line.REFUSE), default=(FULL, 0))
    if room_bp - owed_bp >= least_bp * shares:
        return True
    # Or that much would be left over at its reset.
    return lasts(state, name, extra_bp=least_bp) == HORIZON_MS


def outlasts(state: State, session: Session, name: str) -> bool:
    """Whether the account would last much longer with this session than its own does.

    If not, the session would soon move again, and pay once more to come back for what it left.
    Each move changes the forecast for the next session, so only as many leave as need to.
    """
    here_ms = lasts(state, session.account, more=not burn.is_spending(state, session))
    there_ms = lasts(state, name, more=1, extra_bp=move_cost(state, session, name))
    return there_ms >= min(here_ms * state.tuning.outlast_pct // 100, HORIZON_MS)
