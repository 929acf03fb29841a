"""claude-swap's own engine, store and polling plan, with the world in place of its switcher.

It needs a newer Python than ccswitch does, so it runs in a process of its own:
`python -m simulations.baselines.swap WORLD SCENARIO SEED...` prints one result a line.
"""

import contextlib
import json
import random
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from attrs import asdict
from claude_swap import poll_policy
from claude_swap.autoswitch import AutoSwitchEngine
from claude_swap.settings import AutoSwitchSettings
from claude_swap.usage_store import FetchRecord, UsageStore

from simulations.metrics import Run, measure
from simulations.world.fleet import World
from simulations.world.manager import Manager
from simulations.world.session import Session
from simulations.world.signals import Signal
from simulations.world.timeline import MINUTE, SECOND

PERSON_MS = 2 * MINUTE

Fields = dict[str, Any]


class Switcher:
    """The part of claude-swap's switcher that its engine calls. Slots are numbered from 1."""

    def __init__(self, world: World, folder: Path) -> None:
        self.world, self.backup_dir = world, folder
        self.names = {str(n): name for n, name in enumerate(world.accounts, 1)}
        # The person starts on the account with the most points left.
        self.active = max(self.names, key=self._points_left)
        self._identities = {slot: (name, "") for slot, name in self.names.items()}
        self._store = UsageStore(folder, clock=self.clock)
        self._lines: Fields = {}
        # Its file is kept in memory, since a fortnight would rewrite it thousands of times.
        rows: Fields = {}
        self._store._read_rows, self._store._write_rows = lambda: rows, rows.update
        self._store._lock = contextlib.nullcontext
        self._entries: tuple[int, Fields] = 0, {}

    def clock(self) -> float:
        return self.world.time.now / SECOND

    def current_account_number(self) -> str:
        return self.active

    def switchable_account_numbers(self) -> list[str]:
        return list(self.names)

    def account_email(self, slot: str) -> str:
        return self.names[slot]

    def account_kind_for(self, _slot: str) -> str:
        return "oauth"

    def account_policies(self) -> Fields:
        return {}

    def live_session_pids_for(self, _slot: str, _email: str) -> list[int]:
        return []

    def read_account_credentials(self, _slot: str, _email: str) -> str:
        return '{"claudeAiOauth": {"accessToken": "made-up"}}'

    def set_poll_policy_inputs(self, line: float, weekly: float | None, models: object) -> None:
        self._lines = {"threshold": line, "weekly_threshold": weekly, "models": models}

    def usage_entries_by_account(self, fetch: set[str], *, scheduled: bool = False) -> Fields:
        claims = self._store.reserve(
            sorted(fetch), self._identities, respect_plans=False, repair_overslept=scheduled
        )
        if claims:
            before = self._known()
            records = {slot: FetchRecord(usage=self._fetch(slot)) for slot in claims}
            plans = {slot: self._plan(slot, before[slot], records[slot].usage) for slot in claims}
            self._store.record(records, self._identities, claims, plans)
            self._entries = 0, {}
        return dict(self._known())

    def switch_to(self, slot: str, **_how: object) -> Fields:
        """Every session takes up the new login at its next request, with no restart."""
        old, self.active = self.active, slot
        for session in self.world.sessions.values():
            session.rebind(self.names[slot])
        self._poll_as_active(slot)
        return {"switched": True, "from": self._reference(old), "to": self._reference(slot)}

    def _known(self) -> Fields:
        if self._entries[0] != self.world.time.now:
            self._entries = self.world.time.now, self._store.entries(self._identities)
        return self._entries[1]

    def _reference(self, slot: str) -> Fields:
        return {"number": int(slot), "email": self.names[slot]}

    def _points_left(self, slot: str) -> float:
        account = self.world.accounts[self.names[slot]]
        return account.size * (1 - max(account.five_hour, account.week))

    def _fetch(self, slot: str) -> Fields:
        """It reads the usage endpoint, which spends nothing and opens no window."""
        self.world.books.probes += 1
        figures = self.world.accounts[self.names[slot]].headers(self.world.time.now)
        usage = {"seven_day": _window(figures.week, figures.week_resets_ms)}
        if figures.five_hour is not None:
            usage["five_hour"] = _window(figures.five_hour, figures.five_hour_resets_ms)
        return usage

    def _plan(self, slot: str, before: Any, usage: Fields) -> Any:
        return poll_policy.plan_after_fetch(
            prev_interval_s=before.poll_interval_s,
            prev_usage=before.last_good,
            new_usage=usage,
            is_active=slot == self.active,
            recent_429=False,
            now=self.clock(),
            **self._lines,
        )

    def _poll_as_active(self, slot: str) -> None:
        """The real switcher brings a new active account's next poll forward in the same way."""
        entry, interval_s = self._known()[slot], poll_policy.MIN_INTERVAL_S
        due_s = max(self.clock(), (entry.fetched_at or 0) + interval_s)
        if due_s < (entry.next_poll_at or 0):
            self._store.set_poll_plan({slot: (due_s, interval_s)}, self._identities)
            self._entries = 0, {}


def _window(share: float, resets_ms: int) -> Fields:
    if not resets_ms:
        return {"pct": 0.0}
    resets_at = datetime.fromtimestamp(resets_ms / SECOND, UTC).isoformat()
    return {"pct": round(100 * share, 1), "resets_at": resets_at}


class Swap(Manager):
    def __init__(self, world: World, folder: Path) -> None:
        super().__init__(world)
        self.switcher = Switcher(world, folder)
        self.engine = AutoSwitchEngine(
            self.switcher, AutoSwitchSettings(), self._heard, clock=self.switcher.clock
        )
        self._errors: list[str] = []
        self._person = random.Random(world.script.phase)
        self.time.after(0, self._tick)

    def admit(self, session: Session) -> None:
        session.start(self.switcher.names[self.switcher.active])

    def hook(self, session: Session, signal: Signal, agent: str | None) -> None:
        """It rescues no session at the wall, so a person does, and tries again if that fails."""
        if signal is Signal.FAILURE and agent is None:
            self.time.after(round(self._person.uniform(0, PERSON_MS)), session.type_continue)

    def _heard(self, event: Any) -> None:
        if event.kind == "error":
            self._errors.append(event.human())

    def _tick(self) -> None:
        outcome = self.engine.tick()
        # The engine turns exceptions into events, so a broken stub would pass for a bad policy.
        if self._errors:
            raise RuntimeError(f"claude-swap reported: {self._errors[0]}")
        self.time.after(round(self.engine._next_delay(outcome) * SECOND), self._tick)


def main(world_name: str, scenario: str, *seeds: str) -> None:
    for seed in map(int, seeds):
        random.seed(seed)  # its polling plan takes its jitter from the global generator
        run = Run(world_name, scenario, seed)
        with tempfile.TemporaryDirectory() as folder:
            world = World(run.script())
            Swap(world, Path(folder))
            world.run()
        print(json.dumps(asdict(measure(world, run, "claude-swap"))))


if __name__ == "__main__":
    main(*sys.argv[1:])
