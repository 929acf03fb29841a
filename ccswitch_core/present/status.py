"""One word for an account's or a session's status. Scripts read these, so they never change."""

from enum import StrEnum

from ccswitch_core.actions import Reason
from ccswitch_core.assess.activity import activity, is_unanswered, stoppage
from ccswitch_core.assess.conditions import stands_parked
from ccswitch_core.assess.tiers import Tier, on_overage, tier
from ccswitch_core.state import Session, State, Trouble
from ccswitch_core.units import MINUTE

TICK_STOPPED_MS = 5 * MINUTE


class AccountStatus(StrEnum):
    READY = "ready"
    WARM = "warm"
    HOT = "hot"
    CAPPED = "capped"
    OVERAGE = "overage"
    UNKNOWN = "unknown"
    DISABLED = "disabled"
    AUTH_FAILED = "auth-failed"
    NO_TOKEN = "no-token"


class SessionStatus(StrEnum):
    STARTING = "starting"
    RUNNING = "running"
    IDLE = "idle"
    BUSY = "busy"
    BACKGROUND = "background"
    DIALOG = "dialog"
    MOVING = "moving"
    PARKED = "parked"
    WALLED = "walled"
    WEDGED = "wedged"
    AUTH_FAILED = "auth-failed"
    HELD = "held"  # stopped at a limit on restarts. It does not mean held at a boundary.
    NEEDS_YOU = "needs-you"


_BY_TIER = {
    Tier.NONE: AccountStatus.READY,
    Tier.POLITE: AccountStatus.WARM,
    Tier.UNKNOWN: AccountStatus.UNKNOWN,
    Tier.HARD: AccountStatus.HOT,
    Tier.OVERAGE: AccountStatus.HOT,
    Tier.CAPPED: AccountStatus.CAPPED,
}
_BY_TROUBLE = {
    Trouble.WALL: SessionStatus.WALLED,
    Trouble.GRACE: SessionStatus.WALLED,
    Trouble.NEAR_LIMIT: SessionStatus.WALLED,
    Trouble.WEDGE: SessionStatus.WEDGED,
    Trouble.AUTH: SessionStatus.AUTH_FAILED,
    Trouble.INCURABLE: SessionStatus.NEEDS_YOU,
    Trouble.UNKNOWN: SessionStatus.NEEDS_YOU,
}


def account_status(state: State, name: str) -> AccountStatus:
    account = state.account(name)
    if not state.policy.of(name).enabled:
        return AccountStatus.DISABLED
    if account.refused_ms is not None:
        return AccountStatus.AUTH_FAILED
    if account.token_problem:
        return AccountStatus.NO_TOKEN
    return AccountStatus.OVERAGE if on_overage(state, name) else _BY_TIER[tier(state, name)]


def session_status(state: State, session: Session) -> SessionStatus:
    if session.move:
        return SessionStatus.MOVING
    if session.reason is Reason.NEEDS_YOU:
        return SessionStatus.NEEDS_YOU
    if fault := stoppage(state, session):
        limited = session.reason in (Reason.HEAL_CAP, Reason.HOURLY_LIMIT)
        return SessionStatus.HELD if limited else _BY_TROUBLE[fault.trouble]
    if is_unanswered(state, session.run):
        return SessionStatus.NEEDS_YOU
    if stands_parked(state, session):
        return SessionStatus.PARKED
    if not session.run.started:
        return SessionStatus.RUNNING if session.launch.fixed else SessionStatus.STARTING
    return SessionStatus(activity(state, session).value)


def tick_has_stopped(state: State, asleep_ms: int = 0) -> bool:
    return state.tick_ms > 0 and state.now_ms - state.tick_ms - asleep_ms > TICK_STOPPED_MS
