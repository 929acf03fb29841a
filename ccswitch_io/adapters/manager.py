"""What launchd and systemd have in common: each keeps one job, and runs it every minute."""

import shlex
import shutil
from pathlib import Path
from typing import NamedTuple, Protocol

from ccswitch_io.base import commands, files
from ccswitch_io.errors import Exit, Problem, describe

EVERY_S = 60
TIMEOUT_S = 20


class Job(NamedTuple):
    argv: list[str]
    env: dict[str, str]


class Standing(NamedTuple):
    loaded: bool
    last_exit: int | None = None


class Caveat(NamedTuple):
    """A reason why a job that is loaded may still not run."""

    text: str
    fix: str


class Manager(Protocol):
    name: str

    def paths(self) -> list[Path]: ...

    def definition(self, job: Job) -> dict[Path, bytes]: ...

    def installed_job(self) -> Job | None:
        """Read back from the definition. None if that cannot be done."""

    def absence(self) -> str | None:
        """Why this manager cannot be used here."""

    def load(self) -> None:
        """Run the definition that is on disk, in place of any older one, and confirm it."""

    def unload(self) -> None: ...

    def remove(self) -> None:
        """Delete the definition, whether or not the manager can be reached."""

    def standing(self) -> Standing: ...

    def caveats(self, job: Job) -> list[Caveat]: ...


class Reply(NamedTuple):
    ok: bool
    out: str
    complaint: str

    def require(self) -> None:
        if not self.ok:
            raise Problem(self.complaint, Exit.FAILED)


def call(program: str, *args: str) -> Reply:
    if not (path := shutil.which(program)):
        return Reply(False, "", f"{program} is not on PATH")
    command = shlex.join([program, *args])
    try:
        done = commands.run([path, *args], timeout_s=TIMEOUT_S)
    except (Problem, OSError) as error:
        return Reply(False, "", f"`{command}` failed: {describe(error)}")
    said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
    complaint = f"`{command}` failed: {said or f'status {done.returncode}'}"
    return Reply(done.returncode == 0, done.stdout.decode(errors="replace"), complaint)


def write(definition: dict[Path, bytes]) -> None:
    for path, data in definition.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        files.replace(path, data, durable=True)
        # launchd refuses a file that others can write, and systemd frowns on one they cannot read.
        path.chmod(0o644)
