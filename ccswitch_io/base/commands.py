"""Runs another program, under a deadline and a limit on its output."""

import contextlib
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence

from ccswitch_io.errors import Exit, Problem

OUTPUT_BYTES = 16 * 1024 * 1024
_BLOCK_BYTES = 64 * 1024


def run(
    argv: Sequence[str],
    *,
    timeout_s: float,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    limit_bytes: int = OUTPUT_BYTES,
) -> subprocess.CompletedProcess[bytes]:
    """Past either bound its whole process group is killed, so a shell's children go too."""
    pipe, deadline = subprocess.PIPE, time.monotonic() + timeout_s
    with subprocess.Popen(
        argv, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
    ) as process:
        try:
            out, err = _exchange(process, stdin, deadline, limit_bytes)
            process.wait(deadline - time.monotonic())
        except BaseException as error:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            if isinstance(error, subprocess.TimeoutExpired | TimeoutError):
                raise Problem(f"it did not finish in {timeout_s:g} s", Exit.FAILED) from None
            raise
    return subprocess.CompletedProcess(argv, process.returncode, out, err)


def _exchange(
    process: "subprocess.Popen[bytes]", stdin: bytes, deadline: float, limit_bytes: int
) -> tuple[bytes, bytes]:
    """`communicate` keeps all that a program prints. Of its errors, only the start is of use."""
    assert process.stdin
    assert process.stdout
    assert process.stderr
    # The input is one short line, which fits in a pipe's buffer.
    with contextlib.suppress(BrokenPipeError), process.stdin:
        process.stdin.write(stdin)
    out, err = bytearray(), bytearray()
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, out)
        pipes.register(process.stderr, selectors.EVENT_READ, err)
        while pipes.get_map():
            if (left_s := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            for pipe, _ in pipes.select(left_s):
                pipe.data.extend(block := os.read(pipe.fd, _BLOCK_BYTES))
                if not block:
                    pipes.unregister(pipe.fileobj)
            del err[_BLOCK_BYTES:]
            if len(out) > limit_bytes:
                raise Problem(f"it printed over {limit_bytes} bytes", Exit.FAILED)
    return bytes(out), bytes(err)
