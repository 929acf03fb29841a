"""The line that sends `claude` through the gate, for the user's own shell."""

import contextlib
import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple


class Advice(NamedTuple):
    line: str
    file: Path

    @property
    def is_followed(self) -> bool:
        with contextlib.suppress(OSError):
            lines = self.file.read_text(errors="replace").splitlines()
            return any(line.strip().startswith(self.line) for line in lines)
        return False


def advice() -> Advice:
    shell, home = Path(os.environ.get("SHELL", "")).name, Path.home()
    gate = shlex.join([*_ccswitch(), "exec", "--", "claude"])
    if shell == "fish":
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
        return Advice(f"function claude; {gate} $argv; end", folder / "fish" / "config.fish")
    if shell in ("csh", "tcsh"):
        return Advice(f"alias claude {shlex.quote(gate)}", home / f".{shell}rc")
    files = {
        "zsh": Path(os.environ.get("ZDOTDIR") or home, ".zshrc"),
        # On macOS both the terminal and tmux start login shells, which read no .bashrc.
        "bash": home / (".bash_profile" if sys.platform == "darwin" else ".bashrc"),
    }
    other = Path(os.environ.get("ENV") or home / ".profile")
    return Advice(f"alias claude={shlex.quote(gate)}", files.get(shell, other))


def _ccswitch() -> list[str]:
    """In full, unless a new shell will find it: an activated environment lasts for this one."""
    active = os.environ.get("VIRTUAL_ENV")
    if (found := shutil.which("ccswitch")) and not (active and Path(found).is_relative_to(active)):
        return ["ccswitch"]
    script = shutil.which("ccswitch", path=sysconfig.get_path("scripts"))
    return [script] if script else [sys.executable, "-P", "-m", "ccswitch_io"]
