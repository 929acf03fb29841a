"""The alerts for a lack of room. In each pool, one stands for all the sessions that wait."""

from collections.abc import Iterator

from ccswitch_core.actions import Notify, Reason
from ccswitch_core.assess import conditions
from ccswitch_core.assess.activity import is_dormant
from ccswitch_core.assess.phrases import figures, when_one_frees
from ccswitch_core.assess.pools import accounts_of, every_pool, of_pool, pool_of
from ccswitch_core.assess.ranking import ranking
from ccswitch_core.assess.tiers import Tier, tier
from ccswitch_core.facts import Priority
from ccswitch_core.rules.plan import Plan, Wait
from ccswitch_core.state import Session, State

ALL_SPENT = "all-spent"


def alerts(state: State, troubled: list[tuple[Session, Plan]]) -> Iterator[tuple[str, str]]:
    # A low session that waits does what it was told to.
    troubled = [each for each in troubled if each[0].priority is not Priority.LOW]
    for pool in every_pool(state.policy):
        own = [each for each in troubled if pool_of(state.policy, each[0].launch) == pool]
        yield from _of_pool(state, pool, own)


def room_again(state: State, key: str) -> Notify | None:
    """The news to send when the alert with this key ends, if that alert was for a lack of room."""
    kind, _, pool = key.partition(":")
    ranks = ranking(state, accounts_of(state.policy, pool or None)) if kind == ALL_SPENT else []
    if (best := next((rank for rank in ranks if rank.tier is not Tier.CAPPED), None)) is None:
        return None
    message = f"there is room again on {figures(state, best.account)}{of_pool(pool)}"
    return Notify(key=_key("room-again", pool), message=message, lasts=False)


def _key(kind: str, pool: str | None) -> str:
    return f"{kind}:{pool}" if pool else kind


def _of_pool(
    state: State, pool: str | None, troubled: list[tuple[Session, Plan]]
) -> Iterator[tuple[str, str]]:
    spent, hot_key = _key(ALL_SPENT, pool), _key(Reason.NOWHERE.value, pool)
    names = [name for name in accounts_of(state.policy, pool) if state.policy.of(name).enabled]
    told, account = spent in state.alerts, f"account{of_pool(pool)}"
    if pool is None and len(accounts_of(state.policy, None)) < len(state.policy.accounts):
        account = "account outside the exclusive pools"
    waiting = [session for session, plan in troubled if plan.wait is Wait.FOR_ROOM]
    # The alert ends only once a stopped session has been sent to the room that seems to be there.
    leaving = [session for session, plan in troubled if told and plan.reason is None]
    stopped = any(
        conditions.is_stopped(state, session) and not conditions.is_resuming(session)
        for session in (*waiting, *leaving)
    )
    # A person who tries again at the wall has not found room either.
    retrying = any(tier(state, each.account, each.model) is Tier.CAPPED for each in waiting)
    best = min((tier(state, name) for name in names), default=Tier.NONE)
    awake = (each for each in state.sessions.values() if not is_dormant(state, each))
    in_use = any(pool_of(state.policy, each.launch) == pool for each in awake)
    if stopped or (told and retrying) or (best is Tier.CAPPED and (in_use or told)):
        lack = "has room" if best >= Tier.HARD else "has room enough to be worth a move"
        yield spent, f"no {account} {lack}; {when_one_frees(state, names)[1]}"
    elif hot := [each for each in waiting if conditions.is_past_hard_line(state, each)]:
        accounts = " and ".join(dict.fromkeys(figures(state, each.account) for each in hot))
        yield (
            hot_key,
            f"sessions stay on {accounts}, past the hard line, since no {account} is worth a move; "
            f"{when_one_frees(state, names)[1]}",
        )
    elif hot_key in state.alerts and best >= Tier.HARD:
        # It stays while no account has room, or each short session would raise it anew.
        yield hot_key, f"every {account} is past its hard line; {when_one_frees(state, names)[1]}"
