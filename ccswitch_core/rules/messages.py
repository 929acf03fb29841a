"""When each channel sends a message, and for which alerts.

Alerts of one cause go as one message. It is sent again until it has arrived, for as long as the
alerts hold, and once more if a session that it warned of then stops.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from ccswitch_core.actions import Notify, Send, Severity
from ccswitch_core.fold.channels import DIGEST, OF_A_POOL, cause
from ccswitch_core.rules import alerts, probes, wording
from ccswitch_core.rules.plan import Plan
from ccswitch_core.state import Letter, State
from ccswitch_core.units import DAY


class _Message(NamedTuple):
    channel: str
    severity: Severity
    owed: dict[str, Letter]
    due_ms: int


def digest(state: State) -> list[Notify]:
    """The daily digest, once the first tick after its time of day has read the accounts."""
    if (at_ms := state.policy.digest_at_ms) is None:
        return []
    last_due_ms = state.now_ms - (state.now_ms + state.zone_ms - at_ms) % DAY
    is_reading = any(probes.in_flight(state, name) for name in state.policy.accounts)
    if is_reading or not state.digest_ms < last_due_ms <= state.tick_ms:
        return []
    message = wording.digest(state, alerts.current(state), next_ms=last_due_ms + DAY)
    return [Notify(key=DIGEST, message=message, lasts=False)]


def send(state: State) -> list[Send]:
    """The messages that are due."""
    due = [each for each in _messages(state) if each.due_ms <= state.now_ms]
    texts = state.alerts | alerts.current(state) if due else {}
    return [
        Send(
            channel=channel,
            keys=tuple(owed),
            severity=severity,
            message=wording.message(state, {k: v.news or texts[k] for k, v in owed.items()}),
        )
        for channel, severity, owed, _ in due
    ]


def await_next(state: State) -> Plan:
    """Ask for a step when the next message is due, since the tick may be what has stopped."""
    return Plan(review_ms=min((each.due_ms for each in _messages(state)), default=None))


def _messages(state: State) -> Iterator[_Message]:
    """The messages that have yet to arrive: one for each channel, cause and severity."""
    groups: dict[tuple[str, str, Severity], dict[str, Letter]] = defaultdict(dict)
    severity_of = cache(partial(wording.severity, state))
    for name, channel in state.channels.items():
        for key, letter in channel.letters.items():
            if _is_wanted(state, key, letter):
                was_critical = letter.severity is Severity.CRITICAL
                severity = Severity.CRITICAL if was_critical else severity_of(key)
                groups[name, cause(key), severity][key] = letter
    for (name, common, severity), letters in groups.items():
        tried = [each for each in letters.values() if each.severity is severity]
        if severity is Severity.WARNING and (last := state.channels[name].warned.get(common)):
            tried.append(last)
        if owed := {k: v for k, v in letters.items() if not (v.arrived and v.severity is severity)}:
            due_ms = _after(state, tried) if tried else _gathered_ms(state, owed)
            yield _Message(name, severity, owed, due_ms)


def _is_wanted(state: State, key: str, letter: Letter) -> bool:
    """News is wanted while it is fresh. An alert waits to see whether a move will end it."""
    if letter.news:
        return state.now_ms - letter.at_ms < state.tuning.news_ms
    session = wording.subject(state, key)
    return key in state.alerts and not (session and session.move)


def _after(state: State, tried: Sequence[Letter]) -> int:
    """When a message may follow these tries: after a back-off, or a quiet time if all arrived."""
    delays_ms = state.tuning.send_back_off_ms
    if unheard := [each for each in tried if not each.arrived]:
        return max(e.tried_ms + delays_ms[min(e.tries, len(delays_ms)) - 1] for e in unheard)
    return max(each.tried_ms for each in tried) + state.tuning.follow_up_ms


def _gathered_ms(state: State, owed: dict[str, Letter]) -> int:
    """When the first message of a cause is due. It waits if other sessions may yet join it."""
    names, every = {key.partition(":")[2] for key in owed}, {*state.sessions, *state.ended}
    is_of_sessions = names & every or next(iter(owed)).startswith(OF_A_POOL)
    if not is_of_sessions or len(every) <= len(names):
        return 0
    # A letter that has arrived before is owed again because its session has stopped since.
    errors = (each.run.turn.error for each in state.sessions.values() if each.id in names)
    stopped_ms = min((error.row.at_ms for error in errors if error), default=0)
    return max(min(each.at_ms for each in owed.values()), stopped_ms) + state.tuning.gather_ms
