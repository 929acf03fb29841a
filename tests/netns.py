"""Puts this process, and all that it starts, in a network namespace with only loopback.

As a script, `netns.py CMD...` runs CMD there. Where the system has no such namespaces (macOS) or
forbids them, CMD runs as it is, and only the stand-in's address keeps the client at home.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def isolated():
    return sys.platform == "linux" and [name for _, name in socket.if_nameindex()] == ["lo"]


def enter():
    """Whether the process is now cut off. Call it before any thread is started."""
    if sys.platform != "linux" or isolated():
        return isolated()
    unshare = ctypes.CDLL(None).unshare
    uid, gid = os.getuid(), os.getgid()
    if unshare(CLONE_NEWNET) != 0:
        if not _user_namespaces_work(unshare):
            return False
        unshare(CLONE_NEWUSER | CLONE_NEWNET)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    _raise_loopback()
    return True


def _raise_loopback():
    with socket.socket() as sock:
        fcntl.ioctl(sock, SIOCSIFFLAGS, struct.pack("16sh14x", b"lo", IFF_UP))


def _user_namespaces_work(unshare):
    """Tried in a child: some systems grant the namespace and then no rights in it."""
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    status = 1
    try:
        if unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0:
            _raise_loopback()
            status = 0
    finally:
        os._exit(status)


if __name__ == "__main__":
    if not enter():
        print("no network namespace is available here; running without one", file=sys.stderr)
    os.execvp(sys.argv[1], sys.argv[1:])
