"""A small real file system that a test can fill, or make read-only even for root."""

import contextlib
import ctypes
import errno
import subprocess
import sys

import pytest

CLONE_NEWNS = 0x20000


@contextlib.contextmanager
def small(folder):
    """Mounted in a namespace of this thread's own, so the machine never sees it."""
    if sys.platform != "linux" or ctypes.CDLL(None).unshare(CLONE_NEWNS) != 0:
        pytest.skip("needs the right to make a mount namespace")
    _mount("--make-rprivate", "/")
    folder.mkdir(exist_ok=True)
    _mount("-t", "tmpfs", "-o", "size=2m,mode=700", "tmpfs", folder)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextlib.contextmanager
def full(folder):
    filler = folder / "filler"
    with contextlib.suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    with pytest.raises(OSError, match=str(errno.ENOSPC)):
        (folder / "more").write_bytes(b"x")
    yield
    filler.unlink()


@contextlib.contextmanager
def read_only(folder):
    # It fails while a step has a file open for writing.
    while subprocess.run(["mount", "-o", "remount,ro", folder], check=False).returncode:
        pass
    yield
    _mount("-o", "remount,rw", folder)


def _mount(*arguments):
    subprocess.run(["mount", *arguments], check=True)
