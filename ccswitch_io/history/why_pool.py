"""Says how a session came to be in its pool. Which pool that is, the core alone decides."""

from pathlib import PurePath

from attrs import evolve as replace

from ccswitch_core.assess.pools import pool_of
from ccswitch_core.facts import Launch
from ccswitch_core.policy import Policy


def cause(policy: Policy, launch: Launch) -> str | None:
    """A clause. None where there are no pools to speak of."""
    if launch.pool:
        asked = f"it, its conversation or a session that started it was given --pool {launch.pool}"
        return asked if launch.pool in policy.pools else f"{asked}, which has been removed"
    if not policy.pools:
        return None
    if (pool := pool_of(policy, launch)) is None:
        return f"no pool's folder holds {launch.folder}"
    origins = launch.origins or (launch.folder,)
    origin = next(o for o in origins if pool_of(policy, replace(launch, origins=(o,))))
    holders = filter(PurePath(origin).is_relative_to, policy.pools[pool].folders)
    where = f"the pool's folder {max(holders, key=len, default=origin)}"
    if origin == launch.folder:
        return f"it started in {where}"
    if launch.folder not in origins:
        return f"its conversation began in {origin}, in {where}"
    if origins.index(origin) < origins.index(launch.folder):
        return f"it started in a git worktree of a repository in {where}"
    # The log does not say which of these a later origin is.
    return f"it has entered {where}, came from there by a link, or was started by a session there"
