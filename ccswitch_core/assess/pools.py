"""Which accounts a session may use. Every choice of an account starts from `accounts_for`.

The sessions that are in no pool count as one more, called None.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypedDict

from ccswitch_core import hook_rules
from ccswitch_core.facts import Launch
from ccswitch_core.policy import Policy, Pool
from ccswitch_core.state import Session, State


class Binding(NamedTuple):
    """What decides a conversation's pool. The fields are as in `Launch`."""

    pool: str | None = None
    origins: tuple[str, ...] = ()

    @classmethod
    def of(cls, launch: Launch) -> "Binding":
        return cls(launch.pool, launch.origins or (launch.folder,))


class Folder(TypedDict):
    folder: str
    pool: str
    loose: bool


def pool_of(policy: Policy, launch: Launch) -> str | None:
    """The launch's pool under today's policy, so that a new pool binds running sessions too."""
    return pool_by(policy, Binding.of(launch)) if policy.pools else launch.pool


def pool_by(policy: Policy, binding: Binding) -> str | None:
    return binding.pool or pool_at(policy, binding.origins)


def pool_at(policy: Policy, names: Iterable[str]) -> str | None:
    found = hook_rules.holder(list(_folders(policy)), names)
    return found["pool"] if found else None


def _folders(policy: Policy) -> Iterator[Folder]:
    for name, pool in policy.pools.items():
        yield from (Folder(folder=each, pool=name, loose=pool.loose) for each in pool.folders)


def started(policy: Policy, asked: str | None, here: Iterable[str], above: Binding) -> Binding:
    """The binding of a new session.

    The pool that was `asked` for comes first, then that of its folder, and then that of the session
    `above`, which started it.
    """
    here = tuple(here)
    pool = asked or (None if pool_at(policy, here) else above.pool)
    return Binding(pool, tuple(dict.fromkeys((*here, *above.origins))))


def bound(
    policy: Policy, session: Binding, conversation: Binding, visits: Iterable[tuple[str, ...]]
) -> Binding:
    """The binding of a session that takes up a conversation.

    A conversation keeps its pool. One with no pool takes the session's, or else the first pool
    whose folder it enters. A pool that has been removed gives way only to one that the session was
    given by name.
    """
    pool = pool_by(policy, conversation)
    if pool in policy.pools or (pool and not session.pool):
        return conversation
    entered = (names for names in visits if pool_at(policy, names))
    if pool_by(policy, session) is None and (names := next(entered, None)):
        return Binding(None, (*session.origins, *names))
    return session


def _is_closed(policy: Policy, launch: Launch, other: str) -> bool:
    """True if the launch could take that pool's files to an account that the pool lacks.

    A pool that was given by name also covers the folder where the conversation began.
    """
    own = set(accounts_of(policy, pool_of(policy, launch)))
    at_home = other == pool_at(policy, Binding.of(launch).origins)
    return not (at_home or own <= set(accounts_of(policy, other)))


def trespass(policy: Policy, launch: Launch) -> str | None:
    """Why the launch may send nothing from the folders that it works in, as a clause."""
    for names in launch.visits:
        if (other := pool_at(policy, names)) and _is_closed(policy, launch, other):
            return (
                f"its conversation belongs to pool {pool_of(policy, launch)}, "
                f"but it works in {names[-1]}, which belongs to pool {other}"
            )
    return None


def closed_to_tools(policy: Policy, launch: Launch) -> tuple[list[Folder], list[str]]:
    """The pools' folders, and those of them whose files the launch's tools may not open.

    A folder that holds the launch's own stays open, since a pool may have all of the home folder.
    """
    folders, origins = list(_folders(policy)), Binding.of(launch).origins
    others = (each for each in folders if not hook_rules.holder([each], origins))
    return folders, [each["folder"] for each in others if _is_closed(policy, launch, each["pool"])]


def barred(state: State, session: Session) -> str | None:
    """Why the session must send no request at all just now, as a clause."""
    launch = session.launch
    return trespass(state.policy, launch) or breach(state, launch, session.account)


def owner(policy: Policy, account: str) -> str | None:
    """The exclusive pool that has the account."""
    owners = (n for n, pool in policy.pools.items() if pool.exclusive and account in pool.accounts)
    return next(owners, None)


def accounts_of(policy: Policy, pool: str | None) -> list[str]:
    """The accounts that a pool may use.

    A pool that has been removed has none, so its sessions wait.
    """
    if pool is None and not policy.pools:
        return list(policy.accounts)
    named = policy.accounts if pool is None else policy.pools.get(pool, _REMOVED).accounts
    return [n for n in policy.accounts if n in named and owner(policy, n) in (None, pool)]


def accounts_for(state: State, launch: Launch) -> list[str]:
    return accounts_of(state.policy, pool_of(state.policy, launch))


def every_pool(policy: Policy) -> list[str | None]:
    """Every pool's name, and None too unless the exclusive pools have every account."""
    return [*policy.pools, *([None] if accounts_of(policy, None) or not policy.pools else [])]


def breach(state: State, launch: Launch, account: str) -> str | None:
    """Why the launch may not use the account, as a clause. A removed account is drained instead."""
    policy = state.policy
    if account not in policy.accounts or account in accounts_for(state, launch):
        return None
    if (pool := pool_of(policy, launch)) is None:
        return f"{account} serves only pool {owner(policy, account)}, and the session is in no pool"
    return f"{account} is not in the session's pool, {pool}"


def is_outside(state: State, session: Session) -> bool:
    """True if the session's account is not in its pool, as after a change of config or
    conversation.
    """
    return breach(state, session.launch, session.account) is not None


def is_pinned(state: State, session: Session) -> bool:
    """True if the session is pinned. A pin does not count while the session is outside its pool."""
    return session.pinned and not is_outside(state, session)


def of_pool(pool: str | None) -> str:
    """The words that name the pool after "account" in a sentence."""
    return f" of pool {pool}" if pool else ""


_REMOVED = Pool()
