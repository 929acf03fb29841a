"""The worlds: what a scenario is played under, where nobody knows how the real service behaves."""

from random import Random

from attrs import evolve as replace
from attrs import frozen

from simulations.world.script import Script, SessionScript
from simulations.world.timeline import SECOND


@frozen(kw_only=True)
class Conditions:
    text: str
    meter_step: float = 0
    meter_lag_ms: tuple[int, int] = (0, 0)
    recache_factor: float = 1
    restart_ms: tuple[int, int] | None = None


BASE = "base"
_LATE_MS, _SLOW_MS = (30 * SECOND, 60 * SECOND), (5 * SECOND, 15 * SECOND)

WORLDS = {
    BASE: Conditions(text="The assumptions as they stand."),
    "coarse": Conditions(text="The meter shows whole percents, rounded down.", meter_step=0.01),
    "late": Conditions(text="Each charge shows 30 to 60 s late.", meter_lag_ms=_LATE_MS),
    "dear": Conditions(text="Re-caching costs three times as much.", recache_factor=3),
    "slow": Conditions(text="A restart takes 5 to 15 s.", restart_ms=_SLOW_MS),
    "harsh": Conditions(
        text="Coarse, late, dear and slow together.",
        meter_step=0.01,
        meter_lag_ms=_LATE_MS,
        recache_factor=3,
        restart_ms=_SLOW_MS,
    ),
    "cheap": Conditions(text="Re-caching costs a third as much.", recache_factor=1 / 3),
}


def under(script: Script, conditions: Conditions) -> Script:
    """The same demand, under other conditions."""
    accounts = (
        replace(each, meter_step=conditions.meter_step, meter_lag_ms=conditions.meter_lag_ms)
        for each in script.accounts
    )
    sessions = (_session(each, conditions) for each in script.sessions)
    return replace(script, accounts=tuple(accounts), sessions=tuple(sessions))


def _session(session: SessionScript, conditions: Conditions) -> SessionScript:
    restart_ms = session.restart_ms
    if conditions.restart_ms:
        rng = Random(f"{session.name}/{session.opens_ms}")
        restart_ms = round(rng.uniform(*conditions.restart_ms))
    per_token = session.recache_points_per_token * conditions.recache_factor
    return replace(session, restart_ms=restart_ms, recache_points_per_token=per_token)
