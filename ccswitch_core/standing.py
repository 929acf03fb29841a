"""One word for how an account or a session stands. Scripts read these, so they never change."""

from enum import StrEnum

from ccswitch_core.actions import Reason
from ccswitch_core.activity import activity, is_parked, stoppage
from ccswitch_core.state import Session, State
from ccswitch_core.tiers import Tier, on_overage, tier
from ccswitch_core.walls import Trouble


class AccountStanding(StrEnum):
    READY = "ready"
    WARM = "warm"
    HOT = "hot"
    CAPPED = "capped"
    OVERAGE = "overage"
    UNKNOWN = "unknown"
    DISABLED = "disabled"
    AUTH_FAILED = "auth-failed"
    NO_TOKEN = "no-token"


class SessionStanding(StrEnum):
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
    HELD = "held"
    NEEDS_YOU = "needs-you"


_BY_TIER = {
    Tier.NONE: AccountStanding.READY,
    Tier.POLITE: AccountStanding.WARM,
    Tier.UNKNOWN: AccountStanding.UNKNOWN,
    Tier.HARD: AccountStanding.HOT,
    Tier.OVERAGE: AccountStanding.HOT,
    Tier.REFUSED: AccountStanding.CAPPED,
}
_BY_TROUBLE = {
    Trouble.WALL: SessionStanding.WALLED,
    Trouble.GRACE: SessionStanding.WALLED,
    Trouble.CHECKPOINT: SessionStanding.WALLED,
    Trouble.WEDGE: SessionStanding.WEDGED,
    Trouble.AUTH: SessionStanding.AUTH_FAILED,
    Trouble.INCURABLE: SessionStanding.NEEDS_YOU,
    Trouble.UNKNOWN: SessionStanding.NEEDS_YOU,
}


def account_standing(state: State, name: str) -> AccountStanding:
    account = state.account(name)
    if not state.policy.of(name).enabled:
        return AccountStanding.DISABLED
    if account.refused_ms is not None:
        return AccountStanding.AUTH_FAILED
    if account.token_problem:
        return AccountStanding.NO_TOKEN
    return AccountStanding.OVERAGE if on_overage(state, name) else _BY_TIER[tier(state, name)]


def session_standing(state: State, session: Session) -> SessionStanding:
    if session.move:
        return SessionStanding.MOVING
    if session.reason is Reason.NEEDS_YOU:
        return SessionStanding.NEEDS_YOU
    if fault := stoppage(state, session):
        held = session.reason in (Reason.HEAL_CAP, Reason.HOURLY_LIMIT)
        return SessionStanding.HELD if held else _BY_TROUBLE[fault.trouble]
    if is_parked(session.run):
        return SessionStanding.PARKED
    if not session.run.started:
        return SessionStanding.RUNNING if session.launch.fixed else SessionStanding.STARTING
    return SessionStanding(activity(state, session).value)
