"""Runs another program, under a deadline."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence

from ccswitch_io.errors import Exit, Problem


def run(
    argv: Sequence[str],
    *,
    timeout_s: float,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """At the deadline its whole process group is killed, so a shell's children go too."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
    ) as process:
        try:
            out, err = process.communicate(stdin, timeout=timeout_s)
        except BaseException as error:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            if isinstance(error, subprocess.TimeoutExpired):
                raise Problem(f"it did not finish in {timeout_s:g} s", Exit.FAILED) from None
            raise
    return subprocess.CompletedProcess(argv, process.returncode, out, err)
