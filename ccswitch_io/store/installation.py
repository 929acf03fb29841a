"""How running sessions find the latest ccswitch: each step leaves a script that runs its own."""

import json
import os
import shlex
import sys
from pathlib import Path

from ccswitch_io.base import files
from ccswitch_io.ipc import mailbox, spawn
from ccswitch_io.store.home import Home


def python(*, only_needed: bool = False) -> list[str]:
    """The command that runs this interpreter so that it finds ccswitch, in any environment.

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
    interpreter, program = map(shlex.quote, spawn.parts())
    return f"[ -x {interpreter} ] && [ -f {program} ]"


def hook(launch: Path) -> str:
    """A shell's call of the latest installation's hook, or else of this one's.

    With neither there it fails, prints nothing and leaves its input unread.
    """
    latest = spawn.latest(mailbox.state_of(launch), "hook", str(launch))
    first = f"[ -f {shlex.quote(latest[1])} ] && {shlex.join(latest)}"
    return f"{{ {first} || {{ {is_there()} && {shlex.join(spawn.command(str(launch)))}; }}; }}"


def publish(home: Home) -> None:
    """Makes this installation the latest. Only one that can read the log gets this far."""
    script = (
        f"# {json.dumps({'parts': spawn.parts()})}\n"
        f"{is_there()} || exit 127\n"
        f'[ "$1" = hook ] && exec {shlex.join(spawn.command())} "$2"\n'
        f'exec {shlex.join(python())} -m "$@"\n'
    )
    for name in (mailbox.LATEST, mailbox.RUN):
        files.update(home.state / name, os.fsencode(script))
