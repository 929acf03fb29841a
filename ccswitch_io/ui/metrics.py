"""The state in the Prometheus text format. All are gauges, in seconds and ratios."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ccswitch_core.assess import burn, pools
from ccswitch_core.facts import Priority, used
from ccswitch_core.present.status import (
    AccountStatus,
    SessionStatus,
    account_status,
    session_status,
)
from ccswitch_core.rules import alerts
from ccswitch_core.state import State
from ccswitch_core.units import FULL, HOUR, SECOND
from ccswitch_io import __version__
from ccswitch_io.errors import printable
from ccswitch_io.ui import outlook
from ccswitch_io.ui.status import live, live_in, lost, pools_in_use

PREFIX = "ccswitch_"
HELP = {
    "build_info": "Always 1, labelled with the version.",
    "last_tick_timestamp_seconds": "When the tick last ran, or 0 if it never has.",
    "paused": "1 while moves are paused.",
    "fleet_dry_in_seconds": "Time until all room is likely to be used, if that is within 7 days.",
    "fleet_dry_for_seconds": "How long there would then be no room.",
    "fleet_forecast_known": "1 if enough has been read to say whether room will last.",
    "sessions": "Live sessions in each state.",
    "priority_sessions": "Live sessions of each priority.",
    "lost_sessions": "Sessions that went with tmux or the machine, and are not restored.",
    "alerts": "Conditions that need a person, by kind.",
    "account_state": "1 for the state that the account is in, and 0 for the others.",
    "account_sessions": "Live sessions on the account.",
    "account_usage_ratio": "Share of the window that is used. It may pass 1.",
    "account_reset_timestamp_seconds": "When the window resets.",
    "account_reading_timestamp_seconds": "When the account was last read.",
    "account_burn_ratio_per_second": "Recent rise in use of the 5-hour window, else of the week.",
    "account_line_in_seconds": "Time until the present burn reaches the next line, if it will.",
}
POOL_HELP = {
    "pool_account": "1 for each account that the pool's sessions may use.",
    "pool_sessions": "Live sessions in the pool.",
    "pool_dry_in_seconds": "Time until the pool's room is likely to be used, if within 7 days.",
    "pool_dry_for_seconds": "How long the pool would then have no room.",
    "pool_forecast_known": "1 if enough has been read to say whether the pool's room will last.",
}


class Sample(NamedTuple):
    name: str
    labels: Mapping[str, str]
    # What is not known has no sample, since a 0 would be believed.
    value: float | None


def lines(state: State) -> Iterator[str]:
    samples = [
        *_fleet(state),
        *(s for name in state.policy.accounts for s in _account(state, name)),
        *(s for pool in pools_in_use(state) for s in _pool(state, pool)),
    ]
    for name, text in (HELP | POOL_HELP if state.policy.pools else HELP).items():
        yield f"# HELP {PREFIX}{name} {text}"
        yield f"# TYPE {PREFIX}{name} gauge"
        yield from (_line(s) for s in samples if s.name == name and s.value is not None)


def _line(sample: Sample) -> str:
    labels = ",".join(f'{key}="{_escaped(value)}"' for key, value in sample.labels.items())
    return f"{PREFIX}{sample.name}{labels and f'{{{labels}}}'} {sample.value}"


def _escaped(value: str) -> str:
    """Control characters are escaped too, since people often read metrics on a terminal."""
    return printable(value).replace("\\", "\\\\").replace('"', '\\"')


def _seconds(ms: int | None) -> float | None:
    return None if ms is None else ms / SECOND


def _fleet(state: State) -> Iterator[Sample]:
    yield Sample("build_info", {"version": __version__}, 1)
    yield Sample("last_tick_timestamp_seconds", {}, _seconds(state.tick_ms))
    yield Sample("paused", {}, int(state.paused))
    yield from _forecast(state, "fleet", {}, [*state.policy.accounts])
    counts = Counter(session_status(state, session) for session in state.sessions.values())
    for status in SessionStatus:
        yield Sample("sessions", {"state": status}, counts[status])
    priorities = Counter(session.priority for session in state.sessions.values())
    for priority in Priority:
        yield Sample("priority_sessions", {"priority": priority}, priorities[priority])
    yield Sample("lost_sessions", {}, len(lost(state)))
    for kind, count in Counter(key.partition(":")[0] for key in alerts.current(state)).items():
        yield Sample("alerts", {"kind": kind}, count)


def _pool(state: State, pool: str | None) -> Iterator[Sample]:
    """The empty name, which no pool can have, stands for the sessions outside all pools."""
    own, names = {"pool": pool or ""}, pools.accounts_of(state.policy, pool)
    yield from (Sample("pool_account", own | {"account": name}, 1) for name in names)
    yield Sample("pool_sessions", own, live_in(state, pool))
    yield from _forecast(state, "pool", own, names)


def _forecast(state: State, of: str, labels: dict[str, str], names: list[str]) -> Iterator[Sample]:
    found = outlook.of_accounts(state, names)
    yield Sample(f"{of}_dry_in_seconds", labels, found["dry_in_s"])
    yield Sample(f"{of}_dry_for_seconds", labels, found["dry_for_s"])
    yield Sample(f"{of}_forecast_known", labels, int(found["basis"] is not None))


def _account(state: State, name: str) -> Iterator[Sample]:
    own, status = {"account": name}, account_status(state, name)
    for each in AccountStatus:
        yield Sample("account_state", own | {"state": each}, int(each is status))
    yield Sample("account_sessions", own, live(state, name))
    if (reading := state.account(name).reading) is None:
        return
    yield Sample("account_reading_timestamp_seconds", own, _seconds(reading.at_ms))
    rate = burn.as_shown(state, name) * SECOND / (FULL * HOUR)
    yield Sample("account_burn_ratio_per_second", own, rate)
    yield Sample("account_line_in_seconds", own, _seconds(burn.until_next_line(state, name)))
    for label, window in (("five_hour", reading.five_hour), ("weekly", reading.week)):
        if window:
            labels = own | {"window": label}
            yield Sample("account_usage_ratio", labels, used(window, state.now_ms) / FULL)
            if (window.resets_ms or 0) > state.now_ms:
                yield Sample("account_reset_timestamp_seconds", labels, _seconds(window.resets_ms))
