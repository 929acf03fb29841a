"""Which accounts a session may use. Every choice of an account starts from `accounts_for`.

The sessions that are in no pool count as one more, called None.
"""

from ccswitch_core.facts import Launch
from ccswitch_core.policy import Policy, Pool
from ccswitch_core.state import Session, State


def pool_of(policy: Policy, launch: Launch) -> str | None:
    """By the policy as it is now, so a new pool binds the sessions that already run."""
    if launch.pool or not policy.pools:
        return launch.pool
    for origin in launch.origins or (launch.folder,):
        holders = [
            (len(folder), name)
            for name, pool in policy.pools.items()
            for folder in pool.folders
            if f"{origin}/".startswith(f"{folder.rstrip('/')}/")
        ]
        if holders:
            return max(holders)[1]
    return None


def owner(policy: Policy, account: str) -> str | None:
    """The exclusive pool that has the account."""
    owners = (n for n, pool in policy.pools.items() if pool.exclusive and account in pool.accounts)
    return next(owners, None)


def accounts_of(policy: Policy, pool: str | None) -> list[str]:
    """A pool that has been removed has none, so its sessions wait and go nowhere else."""
    if pool is None and not policy.pools:
        return list(policy.accounts)
    named = policy.accounts if pool is None else policy.pools.get(pool, _REMOVED).accounts
    return [n for n in policy.accounts if n in named and owner(policy, n) in (None, pool)]


def accounts_for(state: State, launch: Launch) -> list[str]:
    return accounts_of(state.policy, pool_of(state.policy, launch))


def every_pool(policy: Policy) -> list[str | None]:
    """None is among them unless the exclusive pools have every account."""
    return [*policy.pools, *([None] if accounts_of(policy, None) or not policy.pools else [])]


def breach(state: State, launch: Launch, account: str) -> str | None:
    """Why the launch may not use the account, as a clause. A removed one is only drained."""
    policy = state.policy
    if account not in policy.accounts or account in accounts_for(state, launch):
        return None
    if (pool := pool_of(policy, launch)) is None:
        return f"{account} serves only pool {owner(policy, account)}, and the session is in no pool"
    return f"{account} is not in the session's pool, {pool}"


def is_outside(state: State, session: Session) -> bool:
    """The config has changed under it."""
    return breach(state, session.launch, session.account) is not None


def is_pinned(state: State, session: Session) -> bool:
    """A pin does not keep a session outside its pool."""
    return session.pinned and not is_outside(state, session)


def of_pool(pool: str | None) -> str:
    """To follow "account" in a sentence."""
    return f" of pool {pool}" if pool else ""


_REMOVED = Pool()
