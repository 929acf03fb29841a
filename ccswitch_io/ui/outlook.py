"""The forecast, as JSON and in words. `status`, `watch` and `metrics` all show it from here."""

from collections.abc import Sequence

from ccswitch_core.assess import pools
from ccswitch_core.assess.forecast import forecast, usable_of
from ccswitch_core.state import State
from ccswitch_core.units import SECOND
from ccswitch_io.base.clock import from_rfc3339, rfc3339
from ccswitch_io.history import times
from ccswitch_io.ui import output
from ccswitch_io.ui.output import Json

_BRIEFLY = {
    "lasts": "room lasts",
    "dry": "dry",
    "unknown": "outlook unknown",
    "no-account": "no usable account",
}
_BASES = {"history": "the last weeks", "week-so-far": "the week so far"}


def of_pools(state: State) -> list[Json]:
    """One forecast for each pool. The pool is None for the sessions in none, as with no pools."""
    return [
        {"pool": pool} | of_accounts(state, pools.accounts_of(state.policy, pool))
        for pool in pools.every_pool(state.policy)
    ]


def of_accounts(state: State, names: Sequence[str]) -> Json:
    found, now_ms = forecast(state, names), state.now_ms
    if dry := found.first:
        outlook = "runs-dry" if dry.from_ms > now_ms else "dry"
    elif found.dry is not None:
        outlook = "lasts"
    else:
        outlook = "unknown" if usable_of(state, names) else "no-account"
    basis = "history" if found.has_history else "week-so-far"
    return {
        "state": outlook,
        "dry_at": dry and rfc3339(dry.from_ms),
        "dry_until": dry and rfc3339(dry.until_ms),
        "dry_in_s": dry and -((now_ms - dry.from_ms) // SECOND),
        "dry_for_s": dry and (dry.until_ms - dry.from_ms) // SECOND,
        "basis": None if found.dry is None else basis,
    }


def briefly(outlook: Json, *, with_length: bool = True) -> str:
    """A few words, such as `runs dry in 3h10m for 2d4h`."""
    said = _BRIEFLY.get(outlook["state"]) or f"runs dry in {output.seconds(outlook['dry_in_s'])}"
    has_length = with_length and outlook["dry_at"]
    return f"{said} for {output.seconds(outlook['dry_for_s'])}" if has_length else said


def sentence(outlook: Json) -> str:
    match outlook["state"]:
        case "no-account":
            return "No account can be used."
        case "unknown":
            return "Whether room will last is not known, since too little has been read so far."
        case "dry":
            return f"There is no room until {_when(outlook['dry_until'])}."
        case "lasts":
            said = "room is likely to last for the next 7 days"
        case _:
            wait, length = (output.seconds(outlook[key]) for key in ("dry_in_s", "dry_for_s"))
            said = (
                f"room is likely to run out on {_when(outlook['dry_at'])} (in {wait}), "
                f"and to be back on {_when(outlook['dry_until'])} ({length} later)"
            )
    return f"Going by {_BASES[outlook['basis']]}, {said}."


def _when(timestamp: str) -> str:
    return times.local(from_rfc3339(timestamp), "%a at %H:%M")
