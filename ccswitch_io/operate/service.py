"""Installs and removes the job that runs the tick."""

import os
import sys

from ccswitch_io.adapters.launchd import Launchd
from ccswitch_io.adapters.manager import EVERY_S, Manager, write
from ccswitch_io.adapters.systemd import Systemd
from ccswitch_io.client import endpoint
from ccswitch_io.client.environment import ADDRESS
from ccswitch_io.errors import Exit, Problem, say
from ccswitch_io.ipc import mailbox
from ccswitch_io.operate import job
from ccswitch_io.store.home import Home
from ccswitch_io.ui.output import short_path, wrapped

LOOP = "keep `ccswitch-tick --loop` running instead, for example in a tmux window"
MANAGERS: dict[str, Manager] = {"launchd": Launchd(), "systemd": Systemd()}


def is_installed(manager: Manager) -> bool:
    return any(map(os.path.lexists, manager.paths()))


def choose(name: str | None) -> Manager:
    """The one that is named, or that has the job, or else this system's own. None is called."""
    own = MANAGERS[name or ("launchd" if sys.platform == "darwin" else "systemd")]
    return own if name else next(filter(is_installed, [own, *MANAGERS.values()]), own)


def definition(home: Home, manager: Manager) -> bytes:
    """One file as it is, and several with the name of each above it."""
    parts = manager.definition(job.wanted(home))
    _tell_withheld()
    if len(parts) == 1:
        return b"".join(parts.values())
    return b"\n".join(f"# {path.name}\n".encode() + data for path, data in parts.items())


def install(home: Home, manager: Manager, indent: str = "") -> None:
    wanted, old = job.wanted(home), manager.installed_job()
    if absence := manager.absence():
        raise Problem(f"{manager.name} cannot be used here ({absence}); {LOOP}", Exit.FAILED)
    if cause := job.cannot_start(wanted):
        fix = "install ccswitch with pipx or pip"
        raise Problem(f"the tick would not start outside this shell ({cause}); {fix}", Exit.FAILED)
    write(manager.definition(wanted))
    manager.load()
    address = endpoint.for_service(home)
    endpoint.replace(home, address)
    lines = [f"Installed: {manager.name} runs the tick every {EVERY_S} s."]
    lines += [f"Wrote {short_path(str(path))}" for path in manager.paths()]
    if address != endpoint.of_this_shell():
        lines.append(f"This shell's {ADDRESS} has a key of its own, so it gets no probe.")
    if old and Home.locate(old.env) != home:
        lines.append(f"It no longer serves {Home.locate(old.env).state}: a user has one such job.")
    for text, fix in manager.caveats(wanted):
        lines += [f"But {text}.", f"Fix: {fix}"]
    print("\n".join(wrapped(line, indent, indent) for line in lines), flush=True)
    _tell_withheld()


def _tell_withheld() -> None:
    if names := [name for name in job.withheld() if name != ADDRESS]:
        say(
            f"left out of the job, for seeming to hold a password: {', '.join(names)}. "
            f"If probes fail without that, {LOOP}"
        )


def uninstall(home: Home, manager: Manager) -> None:
    kept = "Tokens, config and log are kept."
    found = remove(home, manager)
    print(f"Removed the {manager.name} job. {kept}" if found else "No service is installed.")


def remove(home: Home, manager: Manager) -> bool:
    """Whether it had the job."""
    # Its definition may have been deleted by hand, which leaves a loaded job running.
    found, absence = is_installed(manager), manager.absence()
    if not absence and (found or manager.standing().loaded):
        manager.unload()
        found = True
    if found:
        manager.remove()
    # Without this file, a tick that no longer comes is not reported as stopped.
    (home.state / mailbox.TICKED).unlink(missing_ok=True)
    if found and absence:
        say(f"{manager.name} was not told ({absence}), so it may run the job until you log out")
    return found
