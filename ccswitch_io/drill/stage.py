"""A rig for a command that a person runs: it always clears up, and explains a failure."""

import contextlib
import shutil
import sys
import time
from collections.abc import Iterator, Mapping

import psutil

from ccswitch_io.drill.interrupts import Interrupts
from ccswitch_io.drill.rig import CommandFailed, Rig
from ccswitch_io.drill.sandbox.tmux import TmuxError
from ccswitch_io.drill.sandbox.waiting import TimedOut
from ccswitch_io.errors import Exit, Problem, printable, without_tokens

NEEDED = {"claude": "install Claude Code", "tmux": "install tmux"}
SHOWN_DECISIONS = 8


class Failed(AssertionError):
    """The drill did not see what it must. The first line is the reason."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failed(otherwise)


class Steps:
    """Prints each step as it happens, with the time since the first."""

    def __init__(self) -> None:
        self._began = time.monotonic()

    def __call__(self, text: str) -> None:
        print(f"{time.monotonic() - self._began:5.1f}s  {printable(text)}", flush=True)


@contextlib.contextmanager
def staged(base_url: str | None = None, env: Mapping[str, str | None] = {}) -> Iterator[Rig]:
    """In `env`, None removes a variable."""
    for program, remedy in NEEDED.items():
        if not shutil.which(program):
            raise Problem(f"there is no `{program}` on PATH; {remedy} first", Exit.NOT_FOUND)
    inherited = set(psutil.Process().children())
    with Interrupts() as interrupts, Rig(base_url=base_url) as rig:
        try:
            _prepare(rig, env)
            with interrupts.allowed():
                yield rig
        except (Failed, TimedOut, CommandFailed, TmuxError) as failure:
            raise _explained(rig, failure) from None
        finally:
            # A signal may have come between the start of a command and the note of its pid.
            for child in set(psutil.Process().children()) - inherited:
                rig.reaper.track(child.pid)


def verify_log(rig: Rig) -> str:
    done = rig.ccswitch("replay", "--verify", check=False)
    require(done.returncode == 0, f"replay --verify failed: {done.stderr.strip()}")
    return done.stdout.strip()


def _prepare(rig: Rig, env: Mapping[str, str | None]) -> None:
    for name, value in env.items():
        if value is None:
            rig.env.pop(name, None)
        else:
            rig.env[name] = value
    rig.tmux.start()


def _explained(rig: Rig, failure: Exception) -> Problem:
    """Shows the evidence now, because the scratch home is about to go."""
    reason, *output = str(failure).splitlines()
    decisions = [f"{line['event']}: {line['why']}" for line in rig.log() if line.get("why")]
    sections = {
        # A time-out carries a report that is meant for a test's author.
        "its output": [] if isinstance(failure, TimedOut) else output,
        **{f"the screen of pane {pane.id}": pane.screen().splitlines() for pane in rig.panes},
        "what ccswitch last decided": decisions[-SHOWN_DECISIONS:],
    }
    for title, lines in sections.items():
        if shown := [printable(without_tokens(line.replace("\xa0", " "))) for line in lines]:
            print(f"--- {title}", *filter(None, shown), sep="\n", file=sys.stderr)
    return Problem(f"the drill failed: {reason}", Exit.FAILED)
