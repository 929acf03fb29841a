"""How much of an account a low session may use.

It stops at the polite line, and leaves the rest to the others. What they have not used expires at
the reset, so shortly before that it may go on: to the hard line, and at last a little further.
"""

from ccswitch_core.assess import tiers
from ccswitch_core.assess.tiers import Tier
from ccswitch_core.facts import Priority, used
from ccswitch_core.state import State


def is_left_to_others(state: State, name: str, priority: Priority, found: Tier) -> bool:
    """True if a session of this priority must leave the account's room to the others.

    `found` is the account's tier, counting whatever the session would add.
    """
    if priority is not Priority.LOW or found in (Tier.NONE, Tier.UNKNOWN):
        return False
    from_ms = _leftovers_from(state, name, found)
    return from_ms is None or state.now_ms < from_ms


def frees_at(state: State, name: str, model: str | None, priority: Priority) -> int | None:
    """When the account will have room for a session of this priority, if waiting helps."""
    usual_ms, found = tiers.frees_at(state, name, model), tiers.tier(state, name, model)
    account, policy = state.account(name), state.policy
    closed = account.refused_ms is not None or not policy.of(name).enabled
    if closed or not (account.reading and is_left_to_others(state, name, priority, found)):
        return usual_ms
    if from_ms := _leftovers_from(state, name, found):
        return from_ms
    resets = (
        window.resets_ms or 0
        for window, lines in policy.windows(name, account.reading)
        if used(window, state.now_ms) >= lines.polite
    )
    return max([usual_ms or 0, *resets]) or None


def last_line_bp(state: State, name: str) -> int:
    return state.policy.five_hour_lines(name).refuse - state.tuning.kept_back_bp


def _leftovers_from(state: State, name: str, found: Tier) -> int | None:
    """From when a low session may use what is left of the 5-hour window before it resets.

    It is None unless the account has been watched for some minutes.
    """
    account, tuning = state.account(name), state.tuning
    reading = account.reading
    if found > Tier.HARD or not (account.earlier[1:] and reading and reading.five_hour):
        return None
    resets_ms = reading.five_hour.resets_ms or 0
    week_is_warm = used(reading.week, state.now_ms) >= state.policy.weekly_lines(name).polite
    none_left = reading.five_hour.used_bp >= last_line_bp(state, name)
    if week_is_warm or none_left or resets_ms <= state.now_ms:
        return None
    return resets_ms - (tuning.last_leftovers_ms if found is Tier.HARD else tuning.leftovers_ms)
