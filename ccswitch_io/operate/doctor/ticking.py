"""The service, and whether ticks really come."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ccswitch_core.present.outlook import TICK_STOPPED_MS
from ccswitch_core.units import span
from ccswitch_io.adapters.manager import EVERY_S, Job, Manager
from ccswitch_io.base.clock import now_ms, rfc3339
from ccswitch_io.base.files import changed_ms
from ccswitch_io.ipc import mailbox, ticks
from ccswitch_io.operate import job, service
from ccswitch_io.operate.doctor.findings import Finding, Report, note, ok, problem, warning
from ccswitch_io.store.home import Home
from ccswitch_io.ui.output import short_path

INSTALL = "ccswitch service install"
_BY_HAND = "run `ccswitch-tick` to see why"
_NONE = problem("none is installed", f"{INSTALL} (or keep `ccswitch-tick --loop` running)")


def last_tick_ms(home: Home) -> int | None:
    return changed_ms(home.state / mailbox.TICKED)


def _is_recent(at_ms: int | None) -> bool:
    return at_ms is not None and now_ms() - at_ms <= TICK_STOPPED_MS


def _is_ticking(home: Home) -> bool:
    last_ms = last_tick_ms(home)
    return _is_recent(last_ms and last_ms + ticks.asleep_ms(str(home.state)))


def of_service(home: Home, manager: Manager) -> Iterator[Finding]:
    if service.is_installed(manager):
        yield from of_job(home, manager)
    elif _is_ticking(home):
        yield note("none is installed, so the tick runs only while you run it", INSTALL)
    else:
        yield _NONE


def of_job(home: Home, manager: Manager) -> Iterator[Finding]:
    installed, where = manager.installed_job(), short_path(str(manager.paths()[0]))
    if installed is None or not installed.argv:
        yield problem(f"{where} cannot be read", INSTALL)
        return
    if absence := manager.absence():
        fix = "run this from a login of your own, not through su or sudo"
        yield warning(f"{manager.name} cannot be asked about the job: {absence}", fix)
    elif not (standing := manager.standing()).loaded:
        yield problem(f"{manager.name} has not loaded {where}", INSTALL)
    else:
        yield ok(f"{manager.name} runs the tick every {EVERY_S} s, from {where}")
        if standing.last_exit:
            yield problem(f"the job's last run exited with status {standing.last_exit}", _BY_HAND)
        yield from (warning(*caveat) for caveat in manager.caveats(installed))
    yield from _differences(home, installed)


def _differences(home: Home, installed: Job) -> Iterator[Finding]:
    """Only those that matter: PATH, for one, differs from shell to shell."""
    served = Home.locate(installed.env)
    if list(map(os.path.realpath, served)) != list(map(os.path.realpath, home)):
        place = served.config_dir if served.state == home.state else served.state
        yield problem(f"the job serves another home, {place}", INSTALL)
    if cause := job.cannot_start(installed):
        yield problem(f"the job's command does not start: {cause}", INSTALL)
    elif not Path(installed.argv[0]).parent.samefile(Path(sys.executable).parent):
        yield warning(f"the job runs another copy of ccswitch, by {installed.argv[0]}", INSTALL)


def of_tick(home: Home, manager: Manager) -> Iterator[Finding]:
    last_ms, installed = last_tick_ms(home), service.is_installed(manager)
    age = "none has finished"
    if last_ms is not None:
        age = f"the last one finished {span(now_ms() - last_ms)} ago"
    if _is_ticking(home):
        yield ok(age)
    elif _is_recent(changed_ms(manager.paths()[0])):
        yield note(f"{age}, but the service is new", "look again in a minute")
    elif installed:
        yield problem(age, f"{_BY_HAND}; if that works: {INSTALL}")
    elif last_ms is not None:
        yield problem(age, f"{INSTALL} (or start `ccswitch-tick --loop` again)")


def report(home: Home, manager: Manager) -> Report:
    """For `service status`, where ticks that something else runs are not enough."""
    found = of_job(home, manager) if service.is_installed(manager) else [_NONE]
    return [*(("service", f) for f in found), *(("tick", f) for f in of_tick(home, manager))]


def as_json(home: Home, manager: Manager) -> dict[str, object]:
    installed, last_ms = service.is_installed(manager), last_tick_ms(home)
    return {
        "manager": manager.name,
        "installed": installed,
        "loaded": installed and manager.standing().loaded,
        "files": [str(path) for path in manager.paths()],
        "last_tick": None if last_ms is None else rfc3339(last_ms),
    }
