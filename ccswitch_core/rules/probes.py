"""Which accounts to read, and when."""

from ccswitch_core.assess import burn
from ccswitch_core.assess.activity import activity
from ccswitch_core.assess.tiers import Tier, api_rejects, frees_at, on_overage, tier
from ccswitch_core.events import Tick
from ccswitch_core.facts import Activity, is_full
from ccswitch_core.state import WHOLE, Session, State
from ccswitch_core.units import HOUR


def in_flight(state: State, name: str) -> bool:
    account = state.account(name)
    return (
        account.probe_open and state.now_ms - account.probe_asked_ms < state.tuning.probe_limit_ms
    )


def awaited_until(state: State, name: str) -> int | None:
    """How long a move to this account waits for the probe that is out."""
    account = state.account(name)
    waits = in_flight(state, name) and not account.probe_missed
    return account.probe_asked_ms + state.tuning.probe_limit_ms if waits else None


def older_than(state: State, name: str, age_ms: int) -> bool:
    """True if the account may be probed, and its last reading or try is at least this old."""
    account = state.account(name)
    if not state.policy.probe or not state.policy.of(name).enabled or in_flight(state, name):
        return False
    read_ms = account.reading.at_ms if account.reading else 0
    tried_ms = 0 if account.probe_open else account.probe_asked_ms
    return state.now_ms - max(read_ms, tried_ms) >= age_ms


def needs_rereading(state: State, name: str) -> bool:
    """True if the account must be probed before a session is sent to it."""
    account, every_ms = state.account(name), state.policy.probe_every_ms
    # A probe with no answer counts as one that failed when it was given up.
    ended_ms = account.probe_asked_ms + state.tuning.probe_limit_ms if account.probe_open else 0
    ended_ms = max(ended_ms, account.probe_answered_ms)
    # A probe that is slower than the interval would otherwise be due again as it came back.
    just_tried = state.now_ms - ended_ms < min(every_ms, state.tuning.probe_limit_ms)
    return not just_tried and older_than(state, name, every_ms)


def known_capped(state: State, name: str) -> bool:
    """True if the account has been capped and unchanged for minutes, so no gate need probe it."""
    if not _unchanged_for(state, name, state.tuning.settled_ms):
        return False
    capped = tier(state, name) is Tier.CAPPED and frees_at(state, name) is not None
    return capped and not older_than(state, name, state.policy.full_probe_every_ms)


def due(state: State, tick: Tick | None) -> list[str]:
    """The accounts to probe now: any that needs a check and, at a tick, any that is due."""
    policy = state.policy
    if not policy.probe:
        return []
    names = [name for name in policy.accounts if _needs_a_check(state, name)]
    if tick:
        for name, own in policy.accounts.items():
            every_ms = interval_ms(state, name)
            early_ms = min(policy.probe_every_ms, every_ms) * state.tuning.probe_early_pct // 100
            wanted = own.enabled and (tick.full or _only_a_probe_can_tell(state, name))
            if wanted or older_than(state, name, every_ms - early_ms):
                names.append(name)
    return list(dict.fromkeys(names))


def _only_a_probe_can_tell(state: State, name: str) -> bool:
    """True if a probe must show whether probes work again, or whether a full window costs money."""
    account = state.account(name)
    if account.probe_problem:
        return state.now_ms - account.probe_asked_ms >= state.policy.full_probe_every_ms
    replied = account.reading is not None and account.reading.at_ms > account.probe_answered_ms
    unexplained = not (api_rejects(state, name, None) or on_overage(state, name))
    return replied and unexplained and is_full(account.reading, state.now_ms)


def interval_ms(state: State, name: str) -> int:
    policy = state.policy
    sessions = [session for session in state.sessions.values() if session.counted_on == name]
    if sessions:
        slow_ms = max(policy.probe_every_ms, policy.full_probe_every_ms)
        return slow_ms if can_wait(state, name, sessions) else policy.probe_every_ms
    if _unchanged_for(state, name, state.tuning.dormant_ms):
        return policy.full_probe_every_ms * state.tuning.dormant_interval_pct // 100
    return policy.full_probe_every_ms


def _unchanged_for(state: State, name: str, span_ms: int) -> bool:
    account = state.account(name)
    return account.reading is not None and account.reading.at_ms - account.changed_ms >= span_ms


def can_wait(state: State, name: str, sessions: list[Session]) -> bool:
    """True if the last minutes show that the next full probe will be soon enough."""
    if not all(_shows_its_use(state, session) for session in sessions):
        return False
    if (rate := burn.burn(state, name)) is None:
        return False
    wait_ms = state.policy.full_probe_every_ms
    if (now := tier(state, name)) is Tier.CAPPED:
        return frees_at(state, name) is not None
    ahead = tier(state, name, None, state.tuning.burn_factor * rate * wait_ms // HOUR)
    return now is not Tier.UNKNOWN and ahead is now


def _shows_its_use(state: State, session: Session) -> bool:
    """True if the session spends nothing, or its status line reports what it spends."""
    run = session.run
    if session.move or run.misfit or state.now_ms - session.launch.at_ms < state.tuning.settled_ms:
        return False
    return run.reading is not None or (run.started and activity(state, session) is Activity.IDLE)


def _needs_a_check(state: State, name: str) -> bool:
    """True if a wall or figures that do not fit have been seen, and no probe has followed."""
    account = state.account(name)
    cap = account.caps.get(WHOLE)
    since_ms = cap.since_ms if cap and not cap.probed and cap.until_ms > state.now_ms else 0
    for session in state.sessions.values():
        run = session.run
        if run.misfit and run.reading and session.account == name:
            settled = state.now_ms - account.probe_asked_ms < state.policy.probe_every_ms
            since_ms = max(since_ms, run.misfit_ms, 0 if settled else run.reading.at_ms)
    wanted = since_ms > account.probe_asked_ms and state.policy.of(name).enabled
    return wanted and not in_flight(state, name)
