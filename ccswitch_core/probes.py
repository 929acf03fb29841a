"""Which accounts to read, and when."""

from ccswitch_core.events import Tick
from ccswitch_core.state import WHOLE, State
from ccswitch_core.units import SECOND

# A probe that has not answered by now died with the process that ran it.
PROBE_LOST_MS = 20 * SECOND


def in_flight(state: State, name: str) -> bool:
    account = state.account(name)
    return account.probe_open and state.now_ms - account.probe_asked_ms < PROBE_LOST_MS


def older_than(state: State, name: str, age_ms: int) -> bool:
    """Whether to probe for a reading this young. A probe that failed is not repeated sooner."""
    account = state.account(name)
    if not state.policy.probe or not state.policy.of(name).enabled or in_flight(state, name):
        return False
    read_ms = account.reading.at_ms if account.reading else 0
    tried_ms = 0 if account.probe_open else account.probe_asked_ms
    return state.now_ms - max(read_ms, tried_ms) >= age_ms


def needs_rereading(state: State, name: str) -> bool:
    """Asked of an account before a session is sent to it."""
    every_ms = state.policy.probe_every_ms
    # A probe that is slower than the interval would otherwise be due again as it came back.
    just_tried = state.now_ms - state.account(name).probe_answered_ms < min(every_ms, PROBE_LOST_MS)
    return not just_tried and older_than(state, name, every_ms)


def due(state: State, tick: Tick | None) -> list[str]:
    policy = state.policy
    if not policy.probe:
        return []
    names = [name for name in policy.accounts if _in_doubt(state, name)]
    if tick:
        live = {session.counted_on for session in state.sessions.values()}
        for name, own in policy.accounts.items():
            every_ms = policy.probe_every_ms if name in live else policy.full_probe_every_ms
            # Ticks do not come on the dot, and one that is a second early must not skip a probe.
            early_ms = min(policy.probe_every_ms, every_ms) // 10
            if (tick.full and own.enabled) or older_than(state, name, every_ms - early_ms):
                names.append(name)
    return list(dict.fromkeys(names))


def _in_doubt(state: State, name: str) -> bool:
    """A wall, or figures that do not fit, and no probe since to say how things stand."""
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
