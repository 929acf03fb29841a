"""Runs every check. One that fails becomes a finding, and the rest still run."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ccswitch_core.events import Clock
from ccswitch_core.state import State
from ccswitch_io.base.clock import now_ms
from ccswitch_io.config import config_file, tokens
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Problem, describe
from ccswitch_io.loop.step import peek
from ccswitch_io.loop.survey import Survey
from ccswitch_io.operate import service
from ccswitch_io.operate.doctor import (
    api,
    credentials,
    fleet,
    overrides,
    programs,
    storage,
    ticking,
)
from ccswitch_io.operate.doctor.findings import Finding, Report, problem
from ccswitch_io.store import snapshot
from ccswitch_io.store.home import Home

Check = Callable[[], Iterable[Finding]]


def examine(home: Home) -> Report:
    settings, state, manager = _settings(home), _state(home), service.choose(None)
    checks: dict[str, Check] = {
        "tmux": programs.of_tmux,
        "ps": programs.of_ps,
        "client": programs.of_client,
        "shim": partial(programs.of_shim, home),
        "config": partial(storage.of_config, home),
        "accounts": partial(credentials.of_accounts, home, settings, state),
        "pools": partial(storage.of_pools, settings),
        "api": partial(api.of_address, home, settings),
        "settings": partial(overrides.of_settings, home, settings, state),
        "notify": partial(programs.of_notifications, settings),
        "service": partial(ticking.of_service, home, manager),
        "tick": partial(ticking.of_tick, home, manager),
        "state": partial(storage.of_state, home),
        "log": partial(storage.of_log, home),
        "sessions": partial(fleet.of_sessions, home, state),
        "hooks": partial(fleet.of_hooks, home, state),
        "drift": partial(fleet.of_transcripts, home, state),
        "alerts": partial(fleet.of_alerts, state),
    }
    return [(name, finding) for name, check in checks.items() for finding in _guarded(check)]


def _guarded(check: Check) -> Iterator[Finding]:
    try:
        yield from check()
    except (Problem, OSError) as error:
        yield problem(f"it cannot be checked: {describe(error)}", "mend that, and run this again")
    except Exception as error:  # noqa: BLE001 (this is run when things are broken, in any way)
        yield problem(f"the check broke: {describe(error)}", "report this as a bug in ccswitch")


def _settings(home: Home) -> Config:
    """With a broken config, which has a finding of its own, stored tokens can still be checked."""
    with contextlib.suppress(Problem, OSError):
        return config_file.in_force(home)[0]
    with contextlib.suppress(Problem, OSError):
        return config_file.from_table({}, tokens.stored(home))
    return Config()


def _state(home: Home) -> State:
    """As much as can be known. A broken config or log has a finding of its own."""
    with contextlib.suppress(Problem, OSError):
        return peek(home).state
    with contextlib.suppress(Problem, OSError):
        survey = Survey(home, snapshot.salvage(home)[0])
        survey.take([Clock(now_ms=now_ms())])
        survey.look()
        return survey.state
    return State(now_ms=now_ms())
