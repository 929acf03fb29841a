"""The programs that ccswitch depends on."""

import os
import re
import shutil
import sys
from collections.abc import Iterator

from ccswitch_io.adapters import notify, ps
from ccswitch_io.base import commands
from ccswitch_io.client import environment
from ccswitch_io.client.program import find
from ccswitch_io.config.config_file import Config
from ccswitch_io.errors import Problem, describe
from ccswitch_io.operate import shim
from ccswitch_io.operate.doctor.findings import Finding, note, ok, problem, warning
from ccswitch_io.store.home import Home

TIMEOUT_S = 10
# The ends of `bin/dev matrix`.
OLDEST_CLIENT, TESTED_CLIENT = (2, 1, 257), (2, 1, 358)
# From public reports, so each is approximate. No client this old has been run.
_CLIENT_LACKS = (
    ((2, 1, 119), "the PostToolBatch hook and the session registry, so moves interrupt work"),
    ((2, 1, 241), "the fields that mark a wall, so walls are known only by their wording"),
)


def _output(*argv: str) -> str:
    env = environment.without_credentials(os.environ)
    try:
        done = commands.run(argv, timeout_s=TIMEOUT_S, env=env)
    except OSError as error:
        raise Problem(describe(error)) from None
    if done.returncode:
        raise Problem(f"it exited with status {done.returncode}")
    return done.stdout.decode(errors="replace").strip().partition("\n")[0][:80]


def _version(text: str) -> tuple[int, ...] | None:
    found = re.search(r"\d+(\.\d+)+", text)
    return tuple(map(int, found[0].split("."))) if found else None


def of_tmux() -> Iterator[Finding]:
    manager = "brew" if sys.platform == "darwin" else "your package manager"
    fix = f"install tmux 3.2 or newer with {manager}"
    if not (program := shutil.which("tmux")):
        yield note("tmux is not on PATH, so no draft can be seen or saved before a move", fix)
        return
    try:
        said = _output(program, "-V")
    except Problem as cause:
        yield problem(f"{program} does not run: {cause}", fix)
        return
    # A build from source may have no number, and is then recent.
    version = _version(said)
    if version and version < (3, 0):
        yield problem(f"{said} cannot read the command that moves an adopted session", fix)
    elif version and version < (3, 2):
        yield warning(f"{said} cannot show ccswitch's notifications", fix)
    elif version and version < (3, 3):
        yield ok(f"{said}, which shows a notification only on the terminal that was used last")
    else:
        yield ok(said)


def of_ps() -> Iterator[Finding]:
    try:
        if not ps.listed("-p", str(os.getpid())):
            raise Problem("its answer is empty")
    except (Problem, OSError, ValueError) as cause:
        text = f"ps cannot tell what runs in a terminal, so no session can be moved: {cause}"
        yield problem(text, "install a full ps (the procps package, on Linux)")
    else:
        yield ok("it can tell what runs in a terminal")


def of_notifications(settings: Config) -> Iterator[Finding]:
    if not settings.notify_command and (caveat := notify.desktop_caveat()):
        yield note(*caveat)


def of_client() -> Iterator[Finding]:
    if not (program := find("claude", os.environ)):
        fix = "install Claude Code, or add its folder to PATH (an alias is not enough)"
        yield problem("claude is not on PATH", fix)
        return
    try:
        yield _judged(_output(program, "--version"))
    except Problem as cause:
        yield problem(f"`{program} --version` failed: {cause}", "install Claude Code again")


def of_shim(home: Home) -> Iterator[Finding]:
    for path in shim.installed(home):
        if not shim.is_current(path):
            yield warning(
                f"{path} is from another installation of ccswitch", "ccswitch shim install"
            )
        elif not shim.is_first(path):
            line, where = shim.path_line(path)
            yield warning(f"{path} is not the first `claude` on PATH", f"in {where}: {line}")
        else:
            yield ok(f"{path} sends `claude` through ccswitch")


def _judged(said: str) -> Finding:
    version, tested = _version(said), ".".join(map(str, TESTED_CLIENT))
    prove = "to prove that moves work with it: ccswitch fleet-e2e --switch"
    if version is None:
        return warning(f"claude gave no version, but {said!r}", prove)
    name = f"Claude Code {'.'.join(map(str, version))}"
    if OLDEST_CLIENT <= version <= TESTED_CLIENT:
        return ok(name)
    if version > TESTED_CLIENT:
        return note(f"{name} is newer than {tested}, which ccswitch was tested with", prove)
    lacks = next(
        (f"; it probably lacks {it}" for since, it in _CLIENT_LACKS if version < since), ""
    )
    oldest = ".".join(map(str, OLDEST_CLIENT))
    text = f"{name} is older than {oldest}, the oldest that ccswitch was tested with{lacks}"
    return warning(text, "claude update")
