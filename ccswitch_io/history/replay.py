"""Runs the recorded inputs through `decide` again, under the same policy or another."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from attrs import evolve as replace

from ccswitch_core import actions as do
from ccswitch_core.actions import Action
from ccswitch_core.decide import decide
from ccswitch_core.events import Event, PaneSeen, PolicySet, Probed
from ccswitch_core.evolve import fold
from ccswitch_core.facts import Pane
from ccswitch_core.policy import Policy, Pool
from ccswitch_core.state import State
from ccswitch_io.config import config_file, pools
from ccswitch_io.errors import Problem
from ccswitch_io.history import lines
from ccswitch_io.history.steps import Step
from ccswitch_io.store import codec

CAVEAT = (
    "Each step starts from what really happened, so what follows a difference is not evidence of "
    "an outcome: under another policy the later inputs would have been other ones too."
)
_VERDICTS = (do.Respawn, do.Place, do.Refuse, do.Park, do.Hold)


class Changes:
    """`--set KEY=VALUE`, with the keys and values of the config file."""

    def __init__(self, settings: Sequence[str]) -> None:
        self._general: dict[str, Any] = {}
        self._own: dict[str, dict[str, Any]] = {}
        self._pools: dict[str, dict[str, Any]] = {}
        for setting in settings:
            key, equals, value = (part.strip() for part in setting.partition("="))
            if not equals:
                raise Problem(f"--set needs KEY=VALUE, as in switch_at=0.7, not {setting!r}")
            *table, name = config_file.key_path(key)
            if name in config_file.SHELL_KEYS or name == "token_command":
                raise Problem(f"{key} plays no part in a decision")
            keys = config_file.GROUPS[table[0]] if table else config_file.POLICY_KEYS
            field, parsed = config_file.read_key(
                name, value.strip("\"'"), keys, key.removesuffix(name)
            )
            group = self._pools if table[:1] == ["pools"] else self._own
            (group.setdefault(table[1], {}) if table else self._general)[field] = parsed
        self._applied: tuple[Policy, Policy] | None = None

    def __bool__(self) -> bool:
        return bool(self._general or self._own or self._pools)

    def to(self, policy: Policy) -> Policy:
        if self._applied is None or self._applied[0] is not policy:
            accounts = dict(policy.accounts)
            for name in accounts.keys() & self._own.keys():
                new = {k: v for k, v in self._own[name].items() if k.endswith("_bp")}
                rest = {k: v for k, v in self._own[name].items() if k not in new}
                accounts[name] = replace(accounts[name], lines=accounts[name].lines | new, **rest)
            tried = {n: replace(policy.pools.get(n, Pool()), **k) for n, k in self._pools.items()}
            changed = replace(policy, accounts=accounts, **self._general)
            if tried:
                changed = replace(changed, pools=pools.checked(policy.pools | tried, Path.home()))
            config_file.check_lines(changed)
            self._applied = policy, changed
        return self._applied[1]

    def decide(self, step: Step) -> tuple[State, list[Action]]:
        """The state once the step's events are in, and what the core then does."""
        if not self:
            return step.seen, decide(step.before, step.batch.events)
        events = [
            PolicySet(policy=self.to(event.policy)) if isinstance(event, PolicySet) else event
            for event in step.batch.events
        ]
        seen = replace(step.seen, policy=self.to(step.seen.policy))
        # The empty policy before the first `policy` line decides nothing.
        had_one = step.before.policy.accounts
        before = (
            replace(step.before, policy=self.to(step.before.policy)) if had_one else step.before
        )
        return seen, decide(before, events)


class Difference(NamedTuple):
    seq: int
    at_ms: int
    recorded: Action | None
    replayed: Action | None


def describe(action: Action | None) -> str:
    if action is None:
        return "nothing"
    fields = codec.encode(action)
    rest = ", ".join(f"{key}={value}" for key, value in fields.items() if key != "event")
    return lines.text(action, detail=True) or f"{fields['event']}: {rest}"


def other_verdicts(steps: Iterable[Step], changes: Changes) -> Iterator[tuple[Step, Difference]]:
    """Where a session would have been placed, moved, held or parked otherwise.

    The real session stayed put, so the other policy would say the same at every step. It is
    reported when it first does.
    """
    reported: dict[str, object] = {}
    for step in steps:
        seen, actions = changes.decide(step)
        if actions == step.batch.actions:
            continue
        real = _verdicts(step.seen, step.batch.actions)
        other = _verdicts(seen, actions)
        reported = {name: gist for name, gist in reported.items() if name in step.seen.sessions}
        for name in sorted(real.keys() | other.keys()):
            gist = _gist(real.get(name)), _gist(other.get(name))
            if gist[0] != gist[1] and gist != reported.get(name):
                reported[name] = gist
                yield (
                    step,
                    Difference(step.batch.first_seq, step.at_ms, real.get(name), other.get(name)),
                )


def _verdicts(seen: State, actions: list[Action]) -> dict[str, Action]:
    """By session. A move waits on a look and a probe, which are taken to find nothing new."""
    state = fold(seen, actions)
    if answers := [answer for action in actions for answer in _unchanged(state, action)]:
        actions = [*actions, *decide(state, answers)]
    found = (action for action in actions if isinstance(action, _VERDICTS))
    return {lines.session_of(action) or "": action for action in found}


def _unchanged(state: State, action: Action) -> Iterator[Event]:
    if isinstance(action, do.Inspect):
        launch = state.sessions[action.session].launch
        yield PaneSeen(session=action.session, launch=launch.number, pane=Pane.READY)
    elif isinstance(action, do.Probe):
        reading = state.account(action.account).reading
        yield Probed(
            account=action.account, reading=reading and replace(reading, at_ms=state.now_ms)
        )


def _gist(action: Action | None) -> object:
    return action and (codec.tag(action), getattr(action, "to", getattr(action, "account", None)))
