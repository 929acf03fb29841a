"""The one way to run another program and wait for it: under a deadline and a limit on its output.

`subprocess.run` would keep all that a program prints, and leave a shell's children running.
"""

import contextlib
import os
import selectors
import signal
import time
from collections.abc import Mapping, Sequence
from subprocess import PIPE, CompletedProcess, Popen, TimeoutExpired
from typing import Any

from ccswitch_io.errors import Exit, Problem

OUTPUT_BYTES = 16 * 1024 * 1024
_BLOCK_BYTES = 64 * 1024


class Failed(Problem):
    """A program exited with an error. The message omits what it said, which may be a secret."""

    def __init__(self, done: CompletedProcess[bytes]) -> None:
        super().__init__(f"it exited with status {done.returncode}", Exit.FAILED)
        self.said = done.stderr.decode(errors="replace").strip()


def output(argv: Sequence[str], *, timeout_s: float, **options: Any) -> str:
    """`run` a program that must succeed, and return the text that it printed."""
    if (done := run(argv, timeout_s=timeout_s, **options)).returncode:
        raise Failed(done)
    return done.stdout.decode(errors="replace")


def run(
    argv: Sequence[str],
    *,
    timeout_s: float,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    limit_bytes: int = OUTPUT_BYTES,
) -> CompletedProcess[bytes]:
    """Runs a program, and raises a Problem if it takes too long or prints too much.

    Its process group is then killed. `stdin` must fit in a pipe's buffer. Only the start of the
    program's errors is kept.
    """
    deadline, out, err = time.monotonic() + timeout_s, bytearray(), bytearray()
    with (
        selectors.DefaultSelector() as pipes,
        Popen(argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, start_new_session=True) as child,
    ):
        assert child.stdin and child.stdout and child.stderr  # noqa: PT018
        try:
            with contextlib.suppress(BrokenPipeError), child.stdin:
                child.stdin.write(stdin)
            pipes.register(child.stdout, selectors.EVENT_READ, out)
            pipes.register(child.stderr, selectors.EVENT_READ, err)
            while pipes.get_map():
                if (left_s := deadline - time.monotonic()) <= 0:
                    raise TimeoutExpired(argv, timeout_s)
                for pipe, _ in pipes.select(left_s):
                    pipe.data.extend(block := os.read(pipe.fd, _BLOCK_BYTES))
                    if not block:
                        pipes.unregister(pipe.fileobj)
                del err[_BLOCK_BYTES:]
                if len(out) > limit_bytes:
                    raise Problem(f"it printed over {limit_bytes} bytes", Exit.FAILED)
            child.wait(deadline - time.monotonic())
        except BaseException as error:
            with contextlib.suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)
            if isinstance(error, TimeoutExpired):
                raise Problem(f"it did not finish in {timeout_s:g} s", Exit.FAILED) from None
            raise
    return CompletedProcess(argv, child.returncode, bytes(out), bytes(err))
