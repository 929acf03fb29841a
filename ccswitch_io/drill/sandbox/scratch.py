"""A throwaway home for ccswitch and the client, and an environment that points only there."""

import os
import shutil
import site
import sys
import sysconfig
import tempfile
from pathlib import Path

from ccswitch_io.client import program

# node is for a client installed with npm. The rest bring in the system's own folders.
TOOLS = ("tmux", "node", "bash", "sh", "env", "ps")


class Scratch:
    def __init__(self) -> None:
        # A socket's path holds about 100 bytes, and macOS spends half of that on its TMPDIR.
        parent = "/tmp" if os.access("/tmp", os.W_OK) else None
        self.root = Path(tempfile.mkdtemp(prefix="ccs-", dir=parent)).resolve()
        self.home = self.root / "home"
        self.claude_dir = self.root / "claude"
        self.ccswitch_home = self.root / "ccswitch"
        self.tmp = self.root / "tmp"
        for folder in (self.home, self.claude_dir, self.ccswitch_home, self.tmp):
            folder.mkdir(mode=0o700)

    def environment(self, path: str) -> dict[str, str]:
        """An environment built from nothing, so that nothing of the caller's gets in."""
        env = {
            "PATH": path,
            "HOME": str(self.home),
            "CLAUDE_CONFIG_DIR": str(self.claude_dir),
            "CCSWITCH_HOME": str(self.ccswitch_home),
            "TMPDIR": str(self.tmp),
            "TMUX_TMPDIR": str(self.tmp),
            "XDG_RUNTIME_DIR": str(self.tmp),
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELL": "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh",
            # Each client would ask the package manager whether it is a package, which is slow.
            "DISABLE_INSTALLATION_CHECKS": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        if site.ENABLE_USER_SITE:
            # After `pip install --user`, Python would look for ccswitch under the scratch HOME.
            env["PYTHONUSERBASE"] = site.getuserbase()
        return env

    def remove(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)


def tool_folders() -> list[str]:
    """The folders for a PATH that finds this installation of ccswitch and the caller's tools."""
    paths = (program.find("claude", os.environ), *map(shutil.which, TOOLS))
    found = [os.path.abspath(path) for path in paths if path]
    folders = [os.path.dirname(path) for path in found]
    scripts = sysconfig.get_path("scripts")
    # A client that sits beside the interpreter must not shadow the one on the caller's PATH.
    folders.insert(1 if shutil.which("claude", path=scripts) else 0, scripts)
    return list(dict.fromkeys(folders))
