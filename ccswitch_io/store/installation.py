"""The script by which running sessions find ccswitch, after it has been installed elsewhere."""

import os
import shlex
import sys
from pathlib import Path

from ccswitch_io.base import files
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.store.home import Home


def python(*, only_needed: bool = False) -> list[str]:
    """This interpreter, with whatever leads it to ccswitch: the caller's variables may not.

    With `only_needed`, a PYTHONPATH that does not hold ccswitch is left out.
    """
    path = os.environ.get("PYTHONPATH") if not sys.flags.ignore_environment else None
    if only_needed and not any(map(leads_here, (path or "").split(os.pathsep))):
        path = None
    named = {"PYTHONPATH": path, "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE")}
    paths = [f"{name}={value}" for name, value in named.items() if value]
    # A project's own variables for Python would otherwise change what ccswitch imports.
    return [*(["/usr/bin/env", *paths] if paths else []), sys.executable, "-P" if path else "-EP"]


def leads_here(folder: str) -> bool:
    """True if this entry of PYTHONPATH holds ccswitch."""
    return bool(folder) and os.path.isdir(os.path.join(folder, "ccswitch_io"))


def is_there() -> str:
    """A shell's test that this installation has not been removed."""
    return f"[ -x {shlex.quote(sys.executable)} ] && [ -f {shlex.quote(spawn.command()[-1])} ]"


def hook(launch: Path) -> str:
    """A shell's call of this installation's hook, or else of the latest one's.

    With neither there it fails, prints nothing and leaves its input unread.
    """
    this = shlex.join(spawn.command(str(launch)))
    latest = spawn.installed(mailbox.state_of(str(launch)), "hook", str(launch))
    elsewhere = f"[ -f {shlex.quote(latest[1])} ] && {shlex.join(latest)}"
    return f"{{ {is_there()} && {this} || {{ {elsewhere}; }}; }}"


def publish(home: Home) -> None:
    script = (
        f"{is_there()} || exit 127\n"
        f'[ "$1" = hook ] && exec {shlex.join(spawn.command())} "$2"\n'
        f'exec {shlex.join(python())} -m "$@"\n'
    )
    files.update(home.state / mailbox.RUN, os.fsencode(script))
